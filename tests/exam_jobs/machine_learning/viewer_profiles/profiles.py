import sys

import numpy as np
import pandas as pd


def load_views(count):
    rng = np.random.default_rng(2)
    columns = {"viewer": rng.integers(0, 26000, count), "title": rng.zipf(1.4, count) % 5000}
    return pd.DataFrame({**columns, "seconds": rng.exponential(600, count)})


def add_popularity(views):
    views["popularity"] = np.log1p(views.groupby("title")["viewer"].transform("size"))


def add_watch_share(views, fixed):
    groups = views.groupby("viewer")["seconds"]
    if fixed:
        views["share"] = views["seconds"] / groups.transform("sum")
    else:
        views["share"] = groups.transform(lambda seconds: seconds / seconds.sum())


def main():
    views = load_views(600000)
    add_popularity(views)
    add_watch_share(views, "--fixed" in sys.argv)
    views["taste"] = views["share"] * views["popularity"]
    print(round(views.groupby("viewer")["taste"].sum().mean(), 6))


main()
