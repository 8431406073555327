"""The fuzzer's first inputs, most of them from our own writers. Usage: python -m helpers.fuzz_seeds FOLDER"""

import gzip
import json
import sys
import tempfile
import zlib
from pathlib import Path

from helpers import codecarbon_files, fuzz_kernel_seeds, fuzz_python_seeds, synthetic
from helpers.harness import BUILD, ROOT, Jobmeter, StandInGpus
from helpers.launches import Rank, gpu, regions, working, write_launch, write_node
from helpers.random_jobs import write_random_job
from helpers.screens import Gpu, screen

HDF5_EDITS = bytes(32)
# Together, these seeds raise the findings that name code.
RANDOM_JOBS = 3, 4, 12, 13, 24, 32, 35, 55, 66, 95
LOG = "timestamp, index, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]\n" + "".join(
    f"2025/06/13 23:59:5{second}.250, {index}, A100, 5{second} %, 1000 MiB, 4000 MiB, {'N/A' if index else '90.5 W'}\n"
    for second in range(6)
    for index in range(2)
)
DMON = "#Date Time gpu pwr gtemp sm mem pclk pviol fb\n#YYYYMMDD HH:MM:SS Idx W C % % MHz % MB\n" + "".join(
    f"20250613 10:00:0{second} 0 9{second} 40 50 - 1400 0 900\n" for second in range(6)
)
SCREENS = "".join(screen(second, [Gpu(), Gpu(index=1)], "three lines") for second in range(3))
WATCH = (
    "\x1b[?1049h\x1b[1;40r\x1b[H\x1b[2J"
    + screen(0, [Gpu()]).replace("\n", "\r\n")
    + "\x1b[1;19H1\x1b[9;62H7\x1b[2P\x1b[2@\x1b[12d\x1b[L\x1b[40;80H\x1b[?1049l"
)
PMON = (ROOT / "tests/hardware/h100/multiply-pmon.log").read_text()
TYPED = {
    "gpu_log": [
        *(LOG, DMON, LOG.encode("utf-16"), gzip.compress(LOG.encode(), mtime=0), LOG.replace(",", ";")),
        *(SCREENS, WATCH, PMON, "# gpu pid type sm fb command\n" + "0 7 C 50 900 a\n0 8 C+G - 10 b c\n" * 3),
    ],
    "settings": [
        "[jobmeter]\ninterval = 0.5 # s\nname: 'a b'\ntag = k=v\ntimeout=2h\nquiet=yes\nexclude_sensors=cpu\n"
    ],
    "perun_ini": ["[DEFAULT]\na=1\n[output]\n; note\nformat = %(a)s%%\n  more\nbare\nb: %(format)s\n"],
    "fleet_hosts": ["render[01-03]:9612, [::1]:80 https://a.example/x/status", "# farm\nhost,port\na,1\nb,2\n"],
    "slurm_hosts": ["gpu[01-03,7],login", "rack[1-2]n[1-4]"],
    "kernel_line": fuzz_kernel_seeds.LINES,
    "scontrol": fuzz_kernel_seeds.SCONTROL,
}
TYPED["gpu_log"] += [
    "#Entity   DVNAM       GPUTL  POWER    TOTEC\nID\n"
    + "".join(f"GPU 0     NVIDIA A30  9{i}     100.500  {i}0000\nGPU-I 1   N/A         N/A\n" for i in range(6)),
    "# GPU  GRACT  SMACT\n# Id\n" + "".join(f"10:00:0{i}    0  0.{i}00  0.100\n" for i in range(6)),
    "".join(
        f"03-04-2026 10:00:0{i // 2} RAM 9/39MB (lfb 4x4MB) SWAP 5/19MB CPU [1%@10,off] GR3D_FREQ {i}%@[305,0] "
        "gpu@41.5C VDD_GPU 30mW/9mW VDD_CPU_SOC_MSS 90/9 VIN_SYS_5V0 50mW/9mW VIN 520mW/9mW\n"
        for i in range(8)
    ),
]
COMMIT = "5f" * 20
JOBS_OWN_RECORDS = [
    {"record": "git", "id": "", "commit": COMMIT, "reason": "git is not installed"},
    {"record": "variables", "id": "", "values": {"OMP_NUM_THREADS": "4"}},
    {"record": "result", "id": "0/loss", "value": 0.25},
    {"record": "result", "id": "0/norm", "is_infinite": True},
    {"record": "counted_in", "id": "0/rows", "regions": ["load"]},
    {"record": "outlived", "id": "0", "count": 1, "processes": [{"pid": 7, "name": "tail", "cpu_seconds": 0.1}]},
]
GIT_CONFIG = '[core]\n\tbare = false # note\n\tfileMode\n\tattributesFile = "~/a;b"\n[extensions] objectFormat = sha1\n'
CHECKOUTS = [
    {".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": COMMIT, ".git/config": GIT_CONFIG},
    {
        ".git": "gitdir: main/worktrees/a\n",
        "main/worktrees/a/HEAD": "ref: refs/heads/a\n",
        "main/worktrees/a/commondir": "../..\n",
        "main/worktrees/a/config.worktree": GIT_CONFIG,
        "main/packed-refs": f"# pack-refs with: peeled\n{COMMIT} refs/tags/v1\n^{COMMIT}\n{COMMIT} refs/heads/a\n",
    },
]


def as_bytes(content):
    return content if isinstance(content, bytes) else str(content).encode()


def parts(files):
    """As next_part in fuzz/scratch.c reads them."""
    return b"".join(f"\n--- {name}\n".encode() + as_bytes(content) for name, content in files.items())


def inflated(recording):
    """A mutation could only break a deflated block."""
    return b"".join(
        synthetic.block(1, sequence, zlib.decompress(payload))
        if kind == 2
        else synthetic.block(4, sequence, b"\0" + zlib.decompress(payload[1:]))
        if (kind, payload[:1]) == (4, b"\1")
        else synthetic.block(kind, sequence, payload)
        for kind, sequence, payload in synthetic.blocks_of(recording)
    )


def write_runs(folder):
    marked = working(0.3, total_read_bytes=10**6) | regions(load=0.6) | {"work_count:rows": 5}
    meters = {"cpu_energy_joules:0": 80, "cpu_busy_seconds": 2} | gpu(0, use=[(6, 0), (12, 90)])
    slurm = {"scheduler": {"name": "slurm", "job_id": "7"}}
    asked = {
        "record": "slurm",
        "state": "TIMEOUT",
        "cpus": 8,
        "memory_bytes": 1e10,
        "time_limit_seconds": 60,
        "gpus": 1,
    }
    nodes = {"n1": {"ranks": [Rank(0, marked), Rank(1, working())], "signals": meters}, "n2": [Rank(2, marked, 5)]}
    write_launch(folder / "ranks", nodes, {"world_size": 4, "nodes": 3, "hosts": "n[1-3]"}, seconds=12)
    write_node(folder / "slurm", "n1", [Rank(0, marked)], meters, 12, about=slurm, records=[asked, *JOBS_OWN_RECORDS])
    for number in 1, 2:
        write_node(
            folder / "rounds", "n1", [Rank(0, marked)], seconds=3, about={"round": number}, records=JOBS_OWN_RECORDS
        )
    return [folder / name for name in ("ranks", "slurm", "rounds")]


def prometheus_answer():
    def series(name, value, /, **labels):
        metric = {"__name__": name, "instance": "a:1", "job": "j"} | labels
        return {"metric": metric, "value": [1.7e9, str(value)], "values": [[1.7e9 - 20, "5"], [1.7e9, "7"]]}

    figures = "utilization_ratio", "memory_bytes", "memory_total_bytes", "power_watts", "slice_memory_total_bytes"
    result = [
        series("up", 1),
        series("scrape_age", 1),
        series("jobmeter_host_info", 1, host="a"),
        series("jobmeter_sample_age_seconds", 1),
        series("jobmeter_sample_stale_after_seconds", 9),
        series("jobmeter_memory_total_bytes", 8e9),
        series("jobmeter_gpu_info", 1, uuid="g", gpu="0", name="A100", vendor="NVIDIA"),
        series("jobmeter_gpu_state", 1, uuid="g", state="ok"),
        series("jobmeter_gpu_nvlinks", 4, uuid="g", peer_kind="gpu", peer_uuid="h"),
        *(series(f"jobmeter_gpu_{name}", 0.5, uuid="g", slice="s") for name in figures),
    ]
    return json.dumps({"status": "success", "data": {"result": result}})


def profile_payloads():
    """They are plain, since a mutation could only break a deflated one."""
    main, worker = synthetic.Thread(), synthetic.Thread(101, name="loader", rank=1)
    stack = synthetic.Frame("main", "train.py", 3), synthetic.native("gemm", "libblas.so")
    busy, waiting = synthetic.Activity(stack), synthetic.Activity(stack[:1], "pipe", "loader", worker, 1)
    profile = synthetic.Profile()
    for start in 0, 5, 10:
        profile.add_slice(start, start + 5, {main: {busy: 3, waiting: 2}}, queued={main: 0.1}, idle={worker: (busy, 0)})
        if start == 5:
            profile.new_generation()
    return profile.payloads


def plain_random_job(folder, seed):
    return inflated(write_random_job(folder / "random", seed).read_bytes())


def written_by_the_product(jobmeter):
    def report(source, kind):
        jobmeter("report", source, "--format", kind, "-o", "seed")
        return (jobmeter.folder / "seed").read_bytes()

    runs = write_runs(jobmeter.folder)
    real = (ROOT / "tests/recordings/format-1.jmr").read_bytes()
    profiled = (ROOT / "tests/recordings/format-1-profile.jmr").read_bytes()
    gpus = StandInGpus(jobmeter.folder)
    gpus.set(count=2)
    jobmeter("workload-analyzer", "sleep 1.1", "--interval", "1", env=gpus.env)
    pickles = [report(run, "pickle") for run in runs[1:]]
    return {
        "recording": [parts({path.name: path.read_bytes() for path in sorted(run.iterdir())}) for run in runs]
        + [parts({"a.jmr": real}), parts({"a.jmr": inflated(real)}), parts({"a.jmr": inflated(profiled)})]
        + [parts({"a.jmr": plain_random_job(jobmeter.folder, seed)}) for seed in RANDOM_JOBS],
        "blocks": [real, inflated(real), next(runs[1].iterdir()).read_bytes()],
        "summary": [json.dumps(json.loads(report(run, "json"))) for run in runs],
        "stats": [(jobmeter.folder / "workload_results/stats.json").read_bytes()],
        "pickle": pickles,
        "perun_json": [report(run, "perun-json") for run in runs[1:]],
        "hdf5": [HDF5_EDITS + pickles[0]],
        "agent": [jobmeter("status", "--format", "json", env=gpus.env).stdout],
    }


def write_seeds(folder):
    with tempfile.TemporaryDirectory() as scratch:
        seeds = TYPED | written_by_the_product(Jobmeter(BUILD / "jobmeter", Path(scratch)))
    seeds["gpu_log_rows"] = seeds["gpu_log"]
    rows = [codecarbon_files.row(0, 5), codecarbon_files.row(0, 9, task_name="a"), codecarbon_files.row(1, pue=1.5)]
    seeds["gpu_log"] = [*seeds["gpu_log"], *(codecarbon_files.text(rows, version) for version in ("3.2", "tasks"))]
    seeds["profile"] = [b"\xf7JMR".join(profile_payloads())]
    seeds["git"] = [parts(files) for files in CHECKOUTS]
    seeds["python"] = fuzz_python_seeds.images()
    seeds["prometheus"] = [prometheus_answer()]
    seeds["kernel"] = [b"".join(parts(tree(n) | {"sample": ""}) for n in (1, 2)) for tree in fuzz_kernel_seeds.TREES]
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(as_bytes(content))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
