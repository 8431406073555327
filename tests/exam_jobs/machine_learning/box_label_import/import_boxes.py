import random
import sqlite3
import sys
from pathlib import Path


def read_boxes(count):
    rng = random.Random(7)
    for n in range(count):
        x, y = rng.randrange(600), rng.randrange(400)
        label = rng.choice(["car", "bike", "person"])
        yield n // 5, label, x, y, min(640, x + rng.randrange(9, 90)), min(480, y + 50)


def store_boxes(db, boxes, fixed):
    for box in boxes:
        db.execute("insert into boxes values (?, ?, ?, ?, ?, ?)", box)
        if not fixed:
            db.commit()
    db.commit()


def main():
    Path("labels.db").unlink(missing_ok=True)
    db = sqlite3.connect("labels.db")
    db.execute("create table boxes (image, label, x0, y0, x1, y1)")
    store_boxes(db, read_boxes(3000), "--fixed" in sys.argv)
    print(db.execute("select label, count(*) from boxes group by label").fetchall())
    db.close()


main()
