"""Well-known mistakes, each with its fix, and costly work that is no mistake.

mistakes.py SECONDS NAME...    repeats each for so long
mistakes.py gain NAME...       prints the share of the CPU time that each fix saves
"""

import copy
import datetime
import gzip
import io
import json
import logging
import lzma
import os
import pickle
import random
import re
import sqlite3
import sys
import time
from importlib import import_module as load

random.seed(1)
RECORDS = [{"id": i, "name": f"user{i}", "tags": ["a", "b"], "score": random.random()} for i in range(3000)]
LINES = [f"2024-03-{i % 28 + 1:02} 10:{i % 60:02}:07 GET /item/{random.getrandbits(40)} 200" for i in range(5000)]
TEXT = "\n".join(LINES)


def table(rows=3000):
    values = load("numpy").random.default_rng(1).random((rows, 3))
    return load("pandas").DataFrame(values, columns=["a", "b", "c"]).assign(key=lambda t: (t.c * rows / 4).astype(int))


def matrix(rows, columns):
    return load("numpy").random.default_rng(1).random((rows, columns))


def picture(side):
    return load("PIL.Image").frombytes("RGB", (side, side), random.randbytes(3 * side * side))


def iterrows():
    t = table()
    return lambda: [row["a"] * row["b"] for _, row in t.iterrows()], lambda: t.a * t.b


def apply_by_row():
    t = table()
    return lambda: t.apply(lambda row: row["a"] * row["b"], axis=1), lambda: t.a * t.b


def apply_by_group():
    t = table()
    return lambda: t.groupby("key").apply(lambda g: g["a"].sum()), lambda: t.groupby("key")["a"].sum()


def aggregate_in_python():
    groups = table().groupby("key")["a"]
    return lambda: groups.transform(lambda g: g - g.mean()), lambda: groups.obj - groups.transform("mean")


def map_by_element():
    t = table(300_000)
    return lambda: t.a.apply(lambda x: x * 2 + 1), lambda: t.a * 2 + 1


def read_cells():
    t = table()
    return lambda: [t.loc[i, "a"] * t.iloc[i]["b"] for i in range(len(t))], lambda: t.a * t.b


def write_cells():
    t = table(1000)

    def slow():
        for i in range(len(t)):
            t.loc[i, "c"] = i

    return slow, lambda: t.assign(c=range(len(t)))


def grow_by_loc():
    pandas = load("pandas")

    def slow():
        t = pandas.DataFrame(columns=["a", "b"])
        for i in range(300):
            t.loc[len(t)] = [i, 2.0]

    return slow, lambda: pandas.DataFrame([[i, 2.0] for i in range(300)], columns=["a", "b"])


def filter_by_key():
    t = table(20_000)
    t["key"] = t["key"].map(str)
    return lambda: [t[t["key"] == str(key)]["a"].sum() for key in range(500)], lambda: t.groupby("key")["a"].sum()


def growing(join, piece, count):
    def slow():
        whole = piece
        for _ in range(count):
            whole = join([whole, piece])

    return slow, lambda: join([piece] * count)


def concat():
    return growing(load("pandas").concat, table(200), 500)


def vstack():
    return growing(load("numpy").vstack, matrix(4, 100), 1000)


def torch_cat():
    return growing(load("torch").cat, load("torch").ones(4, 100), 1000)


def numpy_append():
    numpy = load("numpy")

    def slow():
        values = numpy.empty(0)
        for i in range(20_000):
            values = numpy.append(values, i * 0.5)

    return slow, lambda: numpy.array([i * 0.5 for i in range(20_000)])


def parse_each_date():
    pandas = load("pandas")
    texts = pandas.Series([line[:19] for line in LINES[:300]])
    return lambda: texts.apply(pandas.to_datetime), lambda: pandas.to_datetime(texts)


def rolling_apply():
    windows = table().a.rolling(20)
    return lambda: windows.apply(lambda w: w.mean()), windows.mean


def vectorize():
    numpy, values = load("numpy"), matrix(300, 300)
    return lambda: numpy.vectorize(lambda x: x * 2 if x > 0.5 else 0.0)(values), lambda: (values > 0.5) * values * 2


def along_axis():
    values = matrix(10_000, 8)
    return lambda: load("numpy").apply_along_axis(lambda row: row.sum(), 1, values), lambda: values.sum(axis=1)


def load_text():
    numpy, text = load("numpy"), "\n".join(",".join(map(str, row)) for row in matrix(5000, 8))
    return tuple(lambda f=f: f(io.StringIO(text), delimiter=",") for f in (numpy.genfromtxt, numpy.loadtxt))


def sparse_cells():
    sparse, cells = load("scipy.sparse"), [(i, i * 7 % 900) for i in range(900)]

    def slow():
        m = sparse.csr_matrix((900, 900))
        for cell in cells:
            m[cell] = 1

    return slow, lambda: sparse.coo_matrix(([1] * 900, tuple(zip(*cells, strict=True)))).tocsr()


def distance_by_pair():
    distance, points = load("scipy.spatial.distance"), matrix(100, 8)
    return lambda: [distance.euclidean(a, b) for a in points for b in points], lambda: distance.cdist(points, points)


def predict_by_row():
    x = matrix(1000, 8)
    model = load("sklearn.linear_model").LinearRegression().fit(x, x[:, 0])
    return lambda: [model.predict(row[None]) for row in x], lambda: model.predict(x)


def forest():
    x = matrix(1500, 8)
    return (lambda: load("sklearn.ensemble").RandomForestRegressor(20).fit(x, x[:, 0]),)


def tensor_from_arrays():
    torch, rows = load("torch"), list(matrix(500, 200))
    return lambda: torch.tensor(rows), lambda: torch.from_numpy(load("numpy").stack(rows))


def pixels():
    image = picture(150)

    def slow():
        for x in range(150):
            for y in range(150):
                r, g, b = image.getpixel((x, y))
                image.putpixel((x, y), (255 - r, 255 - g, 255 - b))

    return slow, lambda: image.point(lambda value: 255 - value)


def save_png():
    image = picture(40).resize((600, 600))
    return lambda: image.save(io.BytesIO(), "png"), lambda: image.save(io.BytesIO(), "png", compress_level=1)


def backtracking():
    slow, fixed = re.compile(r"(\w+\s?)+$"), re.compile(r"[\w\s]+$")
    return lambda: slow.match("a" * 20 + "!"), lambda: fixed.match("a" * 20 + "!")


def compile_each_time():
    texts = [rf"\bitem/{i}\d+" for i in range(600)]
    patterns = list(map(re.compile, texts))
    return lambda: [re.search(text, LINES[0]) for text in texts], lambda: [p.search(LINES[0]) for p in patterns]


def search_list():
    items = list(range(5000))
    members = set(items)
    return lambda: [i in items for i in range(0, 9000, 9)], lambda: [i in members for i in range(0, 9000, 9)]


def index_list():
    places = {line: i for i, line in enumerate(LINES)}
    return lambda: [LINES.index(line) for line in LINES[::9]], lambda: [places[line] for line in LINES[::9]]


def pop_front():
    def slow():
        queue = list(range(100_000))
        while queue:
            queue.pop(0)

    def fixed():
        queue = load("collections").deque(range(100_000))
        while queue:
            queue.popleft()

    return slow, fixed


def deepcopy():
    return lambda: copy.deepcopy(RECORDS), lambda: [{**r, "tags": list(r["tags"])} for r in RECORDS]


def strptime():
    parse, fast = datetime.datetime.strptime, datetime.datetime.fromisoformat
    return lambda: [parse(s[:19], "%Y-%m-%d %H:%M:%S") for s in LINES], lambda: [fast(s[:19]) for s in LINES]


def guess_dates():
    parse, fast = load("dateutil.parser").parse, datetime.datetime.fromisoformat
    return lambda: [parse(s[:19]) for s in LINES[:999]], lambda: [fast(s[:19]) for s in LINES[:999]]


def json_dump():
    return lambda: json.dump(RECORDS, io.StringIO()), lambda: io.StringIO().write(json.dumps(RECORDS))


def log_each():
    logging.basicConfig(filename="log", level=logging.DEBUG)
    return tuple(lambda n=n: [logging.log(n, "item %s", line) for line in LINES] for n in (logging.DEBUG, 1))


def database(name):
    db = sqlite3.connect(name)
    db.execute("create table if not exists t(id, name)")
    with db:
        db.executemany("insert into t values (?, ?)", enumerate(LINES * 8))
    return db


def no_index():
    plain, indexed = database(":memory:"), database(":memory:")
    indexed.execute("create index i on t(id)")
    query = "select name from t where id = ?"
    return tuple(lambda db=db: [db.execute(query, (i,)).fetchall() for i in range(30)] for db in (plain, indexed))


def commit_each():
    db = database("rows.db")

    def insert(batch):
        for i in range(100):
            db.execute("insert into t values (?, '')", (i,))
            if i % batch == batch - 1:
                db.commit()

    return lambda: insert(1), lambda: insert(100)


def writing(buffering, after):
    with open("records", "wb", buffering=buffering) as file:
        for _ in range(20_000):
            file.write(b"a short record\n")
            after(file)


def tiny_writes():
    return lambda: writing(0, id), lambda: writing(-1, id)


def flush_each():
    return lambda: writing(-1, lambda file: file.flush()), lambda: writing(-1, id)


def fsync_each():
    def write(batch):
        with open("records", "wb", buffering=0) as file:
            for i in range(100):
                file.write(b"a short record\n")
                if i % batch == batch - 1:
                    os.fsync(file)

    return lambda: write(1), lambda: write(100)


def small_files():
    def write(name, lines):
        with open(name, "w") as file:
            file.writelines(lines)

    def read(name):
        with open(name) as file:
            return file.readlines()

    write("all", TEXT)
    for i in range(500):
        write(f"item{i}", LINES[i])
    return lambda: [read(f"item{i % 500}") for i in range(5000)], lambda: read("all")


def small_arrays():
    numpy = load("numpy")
    numpy.save("all", matrix(500, 16))
    for i in range(500):
        numpy.save(f"item{i}", matrix(1, 16))
    return lambda: [numpy.load(f"item{i}.npy") for i in range(500)], lambda: list(numpy.load("all.npy"))


def small_images():
    picture(8).save("item.png")
    return (lambda: [load("PIL.Image").open("item.png").load() for _ in range(200)],)


def stat_each():
    return (lambda: [os.path.getsize(__file__) for _ in range(5000)],)


def gzip_level():
    data = json.dumps(RECORDS).encode() + TEXT.encode()
    return lambda: gzip.compress(data), lambda: gzip.compress(data, 1)


def lzma_preset():
    return lambda: lzma.compress(TEXT.encode()), lambda: lzma.compress(TEXT.encode(), preset=1)


def regex_scan():
    text = TEXT * 10
    return (lambda: re.findall(r"(\d+):(\d+):\d+ (\w+)", text),)


def regex_by_line():
    pattern = re.compile(r"(\S+) (\S+) (\w+) (\S+) (\d+)")
    return (lambda: [pattern.match(line).groups() for line in LINES],)


def read_csv():
    table(50_000).to_csv("table.csv")
    return (lambda: load("pandas").read_csv("table.csv"),)


def groupby():
    t = table(500_000)
    return (lambda: t.groupby("key").agg({"a": "mean", "b": "max"}).merge(t, on="key").sort_values("c"),)


def big_selection():
    t = table(1_000_000)
    return (lambda: (t.loc[t.a > 0.5, ["a", "b"]], t[t.b > 0.5], t.iloc[::2].copy()),)


def matmul():
    m = matrix(500, 500)
    return (lambda: m @ m,)


def sort():
    return (lambda: sorted(LINES * 20),)


def big_query():
    db = database(":memory:")
    return (lambda: db.execute("select name, count(*) from t group by name order by 2").fetchall(),)


def load_json():
    text = json.dumps(RECORDS * 10)
    return (lambda: pickle.dumps(json.loads(text)),)


def resize():
    image = picture(800)
    return (lambda: image.resize((500, 500)),)


def cpu_seconds_a_call(function):
    start, calls = time.process_time(), 0
    while time.process_time() - start < 0.1:
        function()
        calls += 1
    return (time.process_time() - start) / calls


def main(mode, *names):
    for name in names:
        slow, *fixed = globals()[name]()
        slow()
        if mode == "gain":
            print(name, *(f"{1 - cpu_seconds_a_call(fix) / cpu_seconds_a_call(slow):.2f}" for fix in fixed))
            continue
        end = time.monotonic() + float(mode)
        while time.monotonic() < end:
            slow()


main(*sys.argv[1:])
