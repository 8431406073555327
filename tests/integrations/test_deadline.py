"""The Deadline plugin, against a stand-in for Deadline's API and a scripted nvidia-smi."""

import copy
import csv
import json
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.harness import ROOT, SHARED_DATA
from stand_ins.deadline_api import Job, LimitGroup, Report, Sandbox, SlaveInfo, SlaveSettings

PLUGIN = ROOT / "integrations" / "deadline" / "JobMeter"
FIELDS = "index,pci.bus_id,utilization.gpu,memory.used,memory.total,temperature.gpu"
OUT_OF_VRAM = "Error: CUDA_ERROR_OUT_OF_MEMORY in cuMemAlloc"
EMPTY = ["", "", "", ""]


class Farm(Sandbox):
    def __init__(self, folder, monkeypatch):
        super().__init__(PLUGIN, str(folder / "deadline temp"))
        self.bin = folder / "bin"
        self.bin.mkdir()
        self.now = 1e9
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setattr(time, "time", lambda: self.now)

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\necho >> '{self.bin}/calls'\n{script}\n")
        (self.bin / name).chmod(0o755)

    def calls(self):
        return len((self.bin / "calls").read_text())

    def cards(self, *rows, links=None, newline="\n"):
        """A row is (percent, used MiB, total MiB, degrees). `links` gives the buses that each card reaches."""
        table = [f"{i}, 00000000:{0xA0 + i:X}:00.0, {', '.join(map(str, row))}" for i, row in enumerate(rows)]
        remote = []
        for i, buses in (links or {}).items():
            remote.append(f"GPU {i}: NVIDIA RTX A6000 (UUID: GPU-{i})")
            remote += [f"\t Link {n}: Remote Device 00000000:{bus}:00.0: Link {n}" for n, bus in enumerate(buses)]
        (self.bin / "table").write_text("\n".join(table) + "\n", newline=newline)
        (self.bin / "links").write_text("\n".join(remote) + "\n", newline=newline)
        self.program(
            "nvidia-smi",
            f"""case "$*" in
            "--query-gpu={FIELDS} --format=csv,noheader,nounits") cat '{self.bin}/table';;
            "nvlink -R") cat '{self.bin}/links'; exit {0 if links else 3};;
            *) exit 2;; esac""",
        )

    def add(self, name, state="Idle", **values):
        self.repository.settings[name.lower()] = SlaveSettings(SlaveName=name, **values)
        self.repository.infos[name.lower()] = SlaveInfo(SlaveState=state)

    def update(self, name="w", job="", after=60, state=None):
        self.now += after
        info = SlaveInfo(SlaveState=state or ("Rendering" if job else "Idle"), SlaveCurrentJobId=job)
        self.fire("OnSlaveInfoUpdated", name, info)
        return self.columns(name)

    def columns(self, name="w"):
        return [getattr(self.repository.settings[name.lower()], f"SlaveExtraInfo{i}") for i in range(6, 10)]

    def pairs(self, name="w"):
        return self.repository.settings[name].SlaveExtraInfoDictionary._pairs

    def submit(self, **values):
        self.repository.jobs["j"] = Job(JobId="j", **values)

    @property
    def job(self):
        return self.repository.jobs["j"]

    def fail(self, worker="small", message=OUT_OF_VRAM):
        self.fire("OnJobError", self.job, None, Report(ReportMessage=message, ReportSlaveName=worker))
        return self.job.JobWhitelistFlag, list(self.job.JobListedSlaves)


@pytest.fixture
def farm(tmp_path, monkeypatch):
    farm = Farm(tmp_path, monkeypatch)
    farm.add("w")
    return farm


def publish_sizes(farm):
    pair = {0: ["A1"], 1: ["A0"]}
    for name, sizes, links in [
        ("small", [24564], None),
        ("twin", [24576, 24576], None),
        ("uneven", [49140, 8192], None),
        ("linked", [24564, 24564], pair),
        ("Big", [49140], None),
        ("huge", [97887], None),
    ]:
        farm.add(name, SlavePools=("gpu", name.lower()), SlaveGroups=(name.lower(),))
        farm.cards(*[(0, 1, size, 30) for size in sizes], links=links)
        farm.update(name)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        farm = Farm(tmp_path_factory.mktemp("farm"), monkeypatch)
        farm.add("w")
        publish_sizes(farm)
    return farm.repository


@pytest.fixture
def mixed(published, farm):
    """Workers of several sizes, each of which has published its own, and one with no GPU."""
    farm.repository = copy.deepcopy(published)
    farm.config["OnOutOfVram"] = "Limit Workers"
    farm.submit()
    farm.repository.writes.clear()
    return farm


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_columns_from_nvidia_smi(farm, monkeypatch, platform):
    rows = (90, 12595, 24564, 71), (7, 20480, 24564, 48), (2, 100, 8192, 35)
    farm.cards(*rows, links={0: ["A1", "A1"], 1: ["A0", "A0"]}, newline="\r\n" if platform == "win32" else "\n")
    if platform == "win32":
        folder = farm.bin / "Program Files" / "NVIDIA Corporation" / "NVSMI"
        folder.mkdir(parents=True)
        (farm.bin / "nvidia-smi").rename(folder / "nvidia-smi.exe")
        monkeypatch.setenv("PROGRAMFILES", str(folder.parent.parent))
        monkeypatch.setenv("PATHEXT", ".exe")
        monkeypatch.setattr(sys, "platform", platform)
        monkeypatch.setattr(shutil, "_win_path_needs_curdir", lambda *_: False, raising=False)
    assert farm.update() == ["033%", "020.0 of 24 GiB", "071 C", "02 linked, 48 GiB"]
    assert farm.pairs() == {"JobMeterVramMiB": "8192", "JobMeterNvlinkVramMiB": "8192"}
    assert farm.warnings == []


@pytest.mark.plain_only
def test_columns_from_jobmeter(farm, jobmeter, gpus):
    gpus.set({"gpus": 2, "0.utilization": 80, "1.utilization": 20, "0.nvlinks": "1,1", "1.nvlinks": "0,0"})
    gpus.set(used_mib=10240, total_mib=49152, temperature=66)
    variables = " ".join(f"{key}='{value}'" for key, value in jobmeter.env.items())
    farm.program("jobmeter", f'exec env {variables} {jobmeter.program} "$@"')
    farm.cards((1, 1, 1, 1))
    assert farm.update() == ["050%", "010.0 of 48 GiB", "066 C", "02 linked, 96 GiB"]
    gpus.set({"0.nvlinks": "switch", "1.nvlinks": "switch"})
    assert farm.update()[3] == "02 linked, 96 GiB"
    assert farm.warnings == []
    gpus.set({"fail.nvmlInit_v2": 18})
    (farm.bin / "nvidia-smi").unlink()
    assert farm.update() == EMPTY and len(farm.warnings) == 1
    assert farm.pairs()["JobMeterVramMiB"] == "49152"


@pytest.mark.parametrize("script", ["exit 2", "echo '{\"gpus\": [1]}'", "echo hello"])
def test_a_broken_jobmeter_gives_way_to_nvidia_smi(farm, script):
    farm.program("jobmeter", script)
    farm.cards((5, 1024, 8192, 40))
    assert farm.update() == ["005%", "001.0 of 8 GiB", "040 C", "00 linked"]


@pytest.mark.parametrize(
    ("capture", "expected"),
    [("h100-80gb-hbm3__590.48.01", ["100%", "019.4 of 80 GiB"]), ("h100-mig__590.48.01", ["", "010.9 of 80 GiB"])],
)
def test_values_of_real_cards(farm, capture, expected):
    path = SHARED_DATA / "hardware" / "nvidia-smi-text" / f"{capture}.txt"
    if not path.exists():
        pytest.skip(f"{path} is missing")
    header, row = csv.reader(path.read_text().split("# load :: query-gpu")[1].splitlines()[3:5], skipinitialspace=True)
    values = {name.split(" [")[0]: re.sub(" (%|MiB)$", "", cell) for name, cell in zip(header, row, strict=True)}
    farm.cards([values[name] for name in FIELDS.split(",")[2:]])
    assert farm.update()[:2] == expected


@pytest.mark.parametrize(
    ("affinity", "expected", "pool"),
    [
        ((0,), ["090%", "001.0 of 24 GiB", "080 C", "00 linked"], "24576"),
        ((0, 1), ["050%", "002.0 of 24 GiB", "080 C", "02 linked, 48 GiB"], "49152"),
        ((0, 2), ["045%", "003.0 of 24 GiB", "080 C", "00 linked"], "24576"),
        ((2, 3), ["000%", "003.0 of 24 GiB", "030 C", "02 linked, 48 GiB"], "49152"),
        ((7,), EMPTY, None),
    ],
)
def test_affinity(farm, affinity, expected, pool):
    rows = (90, 1024, 24576, 80), (10, 2048, 24576, 50), (0, 3072, 24576, 30), (0, 0, 24576, 30)
    farm.cards(*rows, links={0: ["A1"], 1: ["A0", "A2"], 2: ["A1", "FF"], 3: ["FF"]})
    farm.add("w", SlaveOverrideGpuAffinity=True, SlaveGpuAffinity=affinity)
    farm.add("all", SlaveGpuAffinity=affinity)
    assert farm.update() == expected
    assert farm.pairs().get("JobMeterNvlinkVramMiB") == pool
    assert farm.update("all", after=0)[3] == "04 linked, 96 GiB"


@settings(max_examples=2)
@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 294912), st.integers(0, 120)), min_size=6, max_size=6))
def test_columns_sort_as_numbers(farm, readings):
    readings = [*readings, (9, 9216, 9), (10, 10240, 10), (100, 102400, 100)]
    shown = []
    for percent, used, celsius in readings:
        farm.cards((percent, used, 294912, celsius))
        shown.append(farm.update())
    for column in range(3):
        by_number = [
            cells[column] for _, cells in sorted(zip(readings, shown, strict=True), key=lambda p: p[0][column])
        ]
        assert all(by_number) and by_number == sorted(by_number)


def test_throttled_and_saved_only_on_change(farm):
    farm.cards((5, 1024, 8192, 40))
    farm.update()
    farm.update(after=29)
    assert farm.calls() == 1
    farm.update(after=2)
    assert (farm.calls(), farm.repository.writes) == (2, ["SaveSlaveSettings"])
    farm.cards((6, 1024, 8192, 40))
    assert farm.update(after=-3600)[0] == "006%"


@pytest.mark.parametrize("event", ["OnSlaveStopped", "OnSlaveStalled", "Offline"])
def test_columns_clear_when_the_worker_stops(farm, event):
    farm.cards((5, 1024, 8192, 40))
    farm.update()
    if event == "Offline":
        farm.update(after=0, state=event)
    else:
        farm.fire(event, "w")
    assert (farm.columns(), farm.pairs()["JobMeterVramMiB"]) == (EMPTY, "8192")
    assert farm.update(after=0)[0] == "005%"


def test_a_hung_driver_is_given_up_and_left_in_peace(farm):
    farm.cards((5, 1024, 8192, 40))
    farm.update()
    farm.program("nvidia-smi", "exec sleep 600")
    farm.config["TimeoutSeconds"] = "1"
    assert farm.update() == EMPTY
    farm.update(after=299)
    assert farm.calls() == 2 and "did not answer in time" in farm.warnings[0]
    farm.cards((5, 1024, 8192, 40))
    farm.config["TimeoutSeconds"] = "30"
    assert farm.update(after=2)[0] == "005%"


def test_faults_become_warnings(farm):
    assert (farm.update(), farm.warnings, farm.repository.writes) == (EMPTY, [], [])
    farm.program("nvidia-smi", "echo Failed to initialize NVML; exit 9")
    assert farm.update() == farm.update() == EMPTY
    assert len(farm.warnings) == 1 and "status 9: Failed to initialize NVML" in farm.warnings[0]
    farm.cards(("[N/A]", 1024, 8192, "[Unknown Error]"))
    farm.repository.broken = {"SaveSlaveSettings"}
    farm.update()
    assert "the database is away" in farm.warnings[-1]
    farm.repository.broken = set()
    assert farm.update() == ["", "001.0 of 8 GiB", "", "00 linked"]


def test_a_disk_that_cannot_be_written_leaves_no_old_figures(farm, monkeypatch):
    Path(farm.temp_folder).touch()
    farm.cards((5, 1024, 8192, 40))
    assert farm.update()[0] == "005%"
    monkeypatch.setattr(tempfile, "tempdir", farm.temp_folder)
    assert farm.update() == EMPTY and "the GPU columns are empty" in farm.warnings[0]


def test_a_processors_graphics_never_pass_for_the_card(farm):
    def card(vendor, gib, shares):
        figures = {"utilization_percent": gib, "memory_used_bytes": 0, "memory_total_bytes": gib << 30}
        rest = {"index": 0, "pci_bus_id": vendor, "temperature_celsius": None, "nvlink_peers": None}
        return {"vendor": vendor, "shares_system_memory": shares} | figures | rest

    def show(cards, *problems):
        farm.program("jobmeter", f"echo '{json.dumps({'gpus': cards, 'problems': problems})}'")
        return farm.update()

    own = card("Intel", 1, True)
    assert show([card("AMD", 32, False), own])[:2] == ["032%", "000.0 of 32 GiB"]
    assert show([own], {"sensor": "nvidia", "reason": "mismatch"}) == EMPTY
    assert farm.pairs()["JobMeterVramMiB"] == "32768" and "mismatch" in farm.warnings[0]


def test_columns_can_be_chosen_and_other_text_stays(farm):
    farm.add("w", SlaveExtraInfo0="rack 4")
    farm.cards((5, 1024, 8192, 40))
    farm.update()
    farm.config |= {"GpuUseColumn": "0", "VramColumn": "6", "TemperatureColumn": "Off", "NvlinkColumn": "6"}
    farm.config["IntervalSeconds"] = "soon"
    assert farm.update() == ["001.0 of 8 GiB", "", "", ""]
    assert [text.split()[1] for text in farm.warnings] == ["IntervalSeconds", "NvlinkColumn", "Extra"]
    farm.fire("OnSlaveStopped", "w")
    assert farm.repository.settings["w"].SlaveExtraInfo0 == "rack 4"


def test_defaults_in_the_code_match_the_param_file(farm):
    farm.config.clear()
    farm.submit()
    farm.cards((5, 7900, 8192, 40))
    assert farm.update(job="j") == ["005%", "007.7 of 8 GiB", "040 C", "00 linked"]
    assert farm.job.JobExtraInfo9 == "007.7 of 8 GiB, nearly full"
    manual = (ROOT / "docs" / "deadline.md").read_text()
    for key in farm.param.sections():
        option = farm.param[key]
        assert option["Label"] in manual
        assert option["Type"] != "Enum" or option["Default"] in option["Items"].split(";")


def test_peak_vram_of_a_job_over_several_workers(farm):
    farm.submit()
    farm.add("other")
    for worker, used, total, shown, saves in [
        ("w", 10240, 49152, "010.0 of 48 GiB", 1),
        ("w", 30720, 49152, "030.0 of 48 GiB", 2),
        ("w", 30730, 49152, "030.0 of 48 GiB", 2),
        ("other", 20480, 24576, "030.0 of 48 GiB", 2),
        ("other", 24000, 24576, "030.0 of 48 GiB, nearly full", 3),
        ("w", 100, 49152, "030.0 of 48 GiB, nearly full", 3),
    ]:
        farm.cards((99, used, total, 70))
        farm.update(worker, job="j")
        assert (farm.job.JobExtraInfo9, farm.repository.writes.count("SaveJob")) == (shown, saves)
    assert farm.job._pairs["JobMeterPeakVramMiB"] == "30720" and farm.job._pairs["JobMeterVramNearlyFull"] == "True"
    assert len(farm.warnings) == 1 and "nearly filled a card of other" in farm.warnings[0]

    farm.submit()  # As if another Worker had saved an older copy.
    farm.update(job="j")
    assert farm.job.JobExtraInfo9 == "030.0 of 48 GiB"
    farm.repository.jobs["next"] = Job(JobId="next")
    farm.update(job="next", state="Idle")
    assert farm.repository.jobs["next"]._pairs == {}
    farm.update(job="next")
    farm.update(job="deleted")
    assert farm.repository.jobs["next"]._pairs["JobMeterPeakVramMiB"] == "100" and len(farm.warnings) == 1


def test_a_job_is_moved_once(mixed):
    assert mixed.fail() == (True, ["Big", "huge", "linked"])
    assert "on small ('CUDA_ERROR_OUT_OF_MEM'), and is now limited" in mixed.infos[0]
    assert mixed.fail("big") == (True, ["Big", "huge", "linked"])
    assert "moved once already" in mixed.infos[1] and "24564 MiB" in mixed.job._pairs["JobMeterMoved"]


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"JobWhitelistFlag": True, "JobListedSlaves": ("small", "BIG")}, (True, ["Big"])),
        ({"JobListedSlaves": ("HUGE", "retired")}, (False, ["HUGE", "retired", "w", "small", "twin", "uneven"])),
        ({"JobPool": "small", "JobSecondaryPool": "huge"}, (True, ["huge"])),
        ({"JobPool": "gpu", "JobGroup": "big"}, (True, ["Big"])),
        ({"JobPlugin": "Redshift"}, (True, ["huge", "linked"])),
        ({"JobLimitGroups": ("redshift", "deleted")}, (True, ["huge", "linked"])),
    ],
)
def test_moving_respects_where_the_job_may_run(mixed, job, expected):
    mixed.repository.limits["redshift"] = LimitGroup(LimitGroupListedSlaves=("big",))
    mixed.repository.plugin_limits["Redshift"] = ("redshift",)
    mixed.submit(**job)
    assert mixed.fail() == expected


@pytest.mark.parametrize(
    ("job", "expected"),
    [({}, ["linked"]), ({"JobUserName": "BOB"}, ["Big", "linked"]), ({"JobSubmitMachine": "HUGE"}, ["huge", "linked"])],
)
def test_a_workstation_counts_only_for_the_jobs_that_it_takes(mixed, job, expected):
    mixed.repository.settings["big"].__dict__.update(SlaveSchedulingMode="UserJobs", SlaveUserJobsModeNames=("bob",))
    mixed.repository.settings["huge"].__dict__.update(SlaveSchedulingMode=1)
    mixed.submit(**job)
    assert mixed.fail() == (True, expected)


@pytest.mark.parametrize(("machine", "expected"), [("DESK", ["Big", "huge", "linked"]), ("other", ["linked"])])
def test_all_workers_of_a_machine_take_the_jobs_that_it_submits(mixed, machine, expected):
    for name in "big", "huge":
        mixed.repository.settings[name].__dict__.update(SlaveSchedulingMode="MachineJobs")
        mixed.repository.infos[name] = SlaveInfo(MachineRealName="desk")
    mixed.submit(JobSubmitMachine=machine)
    assert mixed.fail() == (True, expected)


def test_a_job_is_not_left_to_a_worker_whose_gpus_fail(mixed):
    mixed.program("nvidia-smi", "exit 9")
    mixed.update("huge")
    assert mixed.fail("Big") == (False, [])
    mixed.cards(("[GPU is lost]", "[GPU is lost]", 97887, "[GPU is lost]"))
    mixed.update("huge")
    assert mixed.fail("Big") == (False, [])
    mixed.cards((0, 1, 97887, 30))
    mixed.update("huge")
    assert mixed.fail("Big") == (True, ["huge"])


def test_nvlink_need_not_count(mixed):
    mixed.config["CountNvlink"] = "False"
    assert mixed.fail() == (True, ["Big", "huge"])


def test_a_job_is_never_left_without_a_worker(mixed):
    mixed.fail("huge")
    mixed.fail("w")
    mixed.submit(JobWhitelistFlag=True, JobListedSlaves=("small", "twin"))
    mixed.fail()
    mixed.submit()
    mixed.repository.infos |= {"huge": SlaveInfo(SlaveState="Offline"), "big": SlaveInfo(SlaveState="Stalled")}
    mixed.repository.settings["linked"].__dict__["SlaveEnabled"] = False
    mixed.fail()
    causes = ["exists", "has not published its VRAM", "may render it", "with working GPUs"]
    assert all(text.endswith(cause) for text, cause in zip(mixed.warnings, causes, strict=True))
    assert mixed.repository.writes == []

    mixed.repository.infos["big"] = SlaveInfo(SlaveState="Rendering")
    mixed.repository.broken = {"SetMachineLimitListedSlaves"}
    assert mixed.fail() == (False, [])
    mixed.repository.broken = set()
    assert mixed.fail() == (True, ["Big", "huge", "linked"])


def test_moving_is_opt_in_and_has_a_dry_run(mixed):
    mixed.config["OnOutOfVram"] = mixed.param["OnOutOfVram"]["Default"]
    mixed.fail()
    assert mixed.infos == []
    mixed.config["OnOutOfVram"] = "Dry Run"
    mixed.fail()
    assert "dry run" in mixed.infos[0] and mixed.infos[0].endswith("Big, huge, linked")
    assert mixed.repository.writes == []


@pytest.mark.parametrize(
    ("patterns", "message", "moves"),
    [
        (None, "CUDA error: unable to allocate enough memory to perform the requested operation (out-of-mem)", True),
        (None, "Could not allocate texture buffer on device", True),
        (None, "System is out of GPU memory", True),
        (None, "hipErrorOutOfMemory", True),
        (None, "std::bad_alloc: out of memory", False),
        (None, "spaceship_v2.ma: out of memory", False),
        (None, "CUDA_ERROR_ILLEGAL_ADDRESS", False),
        ("(broken;;too big\n", "Scene TOO BIG", True),
        ("", OUT_OF_VRAM, False),
    ],
)
def test_patterns(mixed, patterns, message, moves):
    if patterns is not None:
        mixed.config["OutOfVramPatterns"] = patterns
    assert mixed.fail(message=message)[0] == moves
