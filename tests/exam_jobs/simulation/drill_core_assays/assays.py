import sys

import numpy as np
import pandas as pd

UNITS = ["basalt", "breccia", "diorite", "skarn", "tuff"]


def load_campaign(rng, samples):
    holes = np.array([f"DDH{n:03d}" for n in range(150)])
    logged = pd.DataFrame({"hole": holes.repeat(40), "top": np.tile(np.arange(40) * 10.0, 150)})
    logged["unit"] = rng.choice(UNITS, len(logged))
    assays = pd.DataFrame({"hole": rng.choice(holes, samples), "depth": rng.uniform(0, 400, samples)})
    assays["copper"] = rng.lognormal(-1, 0.8, samples)
    return assays, logged


def cap_outliers(assays):
    return assays.assign(copper=assays.copper.clip(upper=assays.copper.quantile(0.99)))


def attach_lithology(assays, logged):
    if "--fixed" in sys.argv:
        return pd.merge_asof(
            assays.sort_values("depth"), logged.sort_values("top"), left_on="depth", right_on="top", by="hole"
        )
    units = []
    for row in assays.itertuples():
        above = logged[(logged.hole == row.hole) & (logged.top <= row.depth)]
        units.append(above.unit.iloc[-1])
    return assays.assign(unit=units)


def main():
    assays, logged = load_campaign(np.random.default_rng(8), 5000)
    table = attach_lithology(cap_outliers(assays), logged)
    print(table.groupby("unit").copper.mean().round(4).to_string())


if __name__ == "__main__":
    main()
