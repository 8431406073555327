"""Runs and fleets whose pages have long names, many columns and many rows."""

from helpers.launches import Rank, gpu, working, write_launch
from helpers.reports import saved_summary
from helpers.sweeps import Sweep
from helpers.synthetic import GIB, Activity, Frame, Profile, Thread
from stand_ins import workers

# Only the first has spaces at which a line could break.
REGIONS = [
    "load the shards of the training set from the file server and decode them",
    *(f"{stage}_{'of_the_transformer_block_' * 5}end" for stage in ("forward", "backward", "optimizer", "checkpoint")),
]
TAG_KEY = "experiment." + "hyperparameters." * 8 + "rate"
FUNCTION = "Trainer." + "run_one_more_step_" * 8 + "now"
PATH = "/home/me/" + "a_folder_with_a_long_name/" * 6 + "train.py"
HOST = "render-node-in-the-second-hall.building-seven.campus.example.org"


def crowded_node(number, gpus):
    """The GPUs idle through the last 20 of 100 s. The job reads far more than it writes."""
    signals = working(cores=2, memory=[(50, GIB // 4), (100, 1.5 * GIB)], read_bytes=1.5 * GIB, written_bytes=GIB / 100)
    for place, name in enumerate(REGIONS):
        is_open = [(90 - 5 * place, 1), (100, 0)]
        signals |= {
            f"region_seconds:{name}": is_open,
            f"region_calls:{name}": 1,
            f"region_never_closed_calls:{name}": 0,
        }
    machine = {"cpu_busy_seconds": 2, "cpu_energy_joules:package-0": 100}
    for index in range(gpus):
        machine |= gpu(index, use=[(80, 90 - index - number), (100, 0)], temperature_celsius=70, sm_activity_percent=60)
    stack = (Frame(FUNCTION, PATH, 7),)
    activities = {Activity(stack): 60, Activity(stack, "storage", PATH + ".data"): 40}
    profile = Profile().add_slice(0, 100, {Thread(rank=number): activities})
    return {"ranks": [Rank(number, signals)], "signals": machine, "profile": profile}


def crowded_run(folder, nodes=2, gpus=8):
    hosts = {f"n{number}.{HOST}": crowded_node(number, gpus) for number in range(nodes)}
    about = {"settings": {"tag": {TAG_KEY: "0.001"}}, "command": ["python3", PATH, *["--option=value"] * 40]}
    return write_launch(folder / "crowded", hosts, about=about)


def crowded_fleet(count):
    cards = [workers.gpu(i, 70, 80, 100, ["switch"], name="NVIDIA H100 80GB HBM3", power_watts=700) for i in range(8)]
    sick = workers.status("sick", problems=[{"reason": "the driver and its library do not match, as after an update"}])
    others = [workers.status(f"worker{number}") for number in range(count - 2)]
    return [workers.status(HOST, *cards, memory_total_bytes=2 << 40), sick, *others]


def page_of(jobmeter, *arguments, command="report"):
    """Writes a page, and gives its address."""
    path = jobmeter.folder / f"{len(list(jobmeter.folder.glob('*.html')))}.html"
    jobmeter(command, *arguments, "-o", path)
    return path.as_uri()


def crowded_report(jobmeter, **sizes):
    return page_of(jobmeter, crowded_run(jobmeter.folder, **sizes))


def summary_with_every_column(jobmeter):
    """Its 16 GPUs have the traffic of their links, which is shown where their use is unknown."""
    summary = jobmeter.report(crowded_run(jobmeter.folder))
    links = {f"{link}_{way}_bytes_per_second": 123 * GIB for link in ("pcie", "nvlink") for way in ("sent", "received")}
    for card in summary["gpus"]:
        card |= links | {
            "name": "NVIDIA H100 80GB HBM3",
            "memory_total_bytes": 80 * GIB,
            "mean_utilization_percent": None,
        }
    return saved_summary(jobmeter, summary)


def crowded_comparison(jobmeter):
    runs = [crowded_run(jobmeter.folder / side, nodes=1, gpus=gpus) for side, gpus in (("a", 1), ("b", 2))]
    return page_of(jobmeter, *runs, command="compare")


def crowded_sweep(jobmeter):
    """The page of 30 runs, of which each has its own value for five tags and five results."""
    sweep, names = Sweep(jobmeter), ("accuracy", "loss", "f1", "perplexity", REGIONS[1])
    for number in range(30):
        tags = {TAG_KEY: f"{number}e-5", "data": f"{PATH}.{number}"}
        tags |= dict.fromkeys(("seed", "batch", "warmup"), str(1000 * number))
        sweep.add(tags, {name: (number + 1) / (7 + place) for place, name in enumerate(names)})
    return page_of(jobmeter, "jobmeter-results")


def served_fleet(jobmeter, simulated, count):
    """Gives the page's address. The `jobmeter` fixture ends the server."""
    flags = "--hosts", simulated.hosts(*crowded_fleet(count)), "--interval", 60, "--timeout", 30
    return jobmeter.start("fleet", "--serve", "--listen", "127.0.0.1:0", *flags).stderr.readline().split()[-1]
