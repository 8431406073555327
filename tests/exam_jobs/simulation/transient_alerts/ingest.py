import math
import random
import sqlite3
import sys
from pathlib import Path


def read_night(count):
    rng = random.Random(60310)
    return [(rng.uniform(0, 360), rng.uniform(-60, 5), rng.lognormvariate(6, 1)) for _ in range(count)]


def calibrate(detections, zero_point=27.5):
    return [(ra, dec, zero_point - 2.5 * math.log10(flux)) for ra, dec, flux in detections]


def store_detections(db, rows):
    for row in rows:
        db.execute("INSERT INTO alert VALUES (?, ?, ?)", row)
        if "--fixed" not in sys.argv:
            db.commit()
    db.commit()


def main():
    Path("alerts.db").unlink(missing_ok=True)
    db = sqlite3.connect("alerts.db")
    db.execute("CREATE TABLE alert (ra REAL, dec REAL, mag REAL)")
    store_detections(db, calibrate(read_night(5500)))
    bright = db.execute("SELECT count(*) FROM alert WHERE mag < 19").fetchone()[0]
    print(bright, "bright alerts")
    db.close()


if __name__ == "__main__":
    main()
