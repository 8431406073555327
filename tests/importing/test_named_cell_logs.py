"""jobmeter report on the logs of scripts that print each reading after its name."""

import pytest

from helpers.harness import MIB
from helpers.meter_logs import read, refusal, save

ROW = "[{time}] gpu={gpu} util={use}% memory=7000MiB power={watts}W"
EXPECTED = (20, [(0, 90, 7000 * MIB, 4000), (1, 80, 7000 * MIB, 4200)])


def lines(row=ROW, samples=11):
    return [
        row.format(time=f"2026-06-13 09:00:{2 * sample:02}", gpu=gpu, use=90 - 10 * gpu, watts=200 + 10 * gpu) + "\n"
        for sample in range(samples)
        for gpu in range(2)
    ]


def figures(summary):
    keys = "index", "mean_utilization_percent", "peak_memory_bytes", "joules"
    return summary["run"]["wall_seconds"], [tuple(gpu[key] for key in keys) for gpu in summary["gpus"]]


ROWS = [
    ROW,
    "{time} GPU: {gpu} Util: {use} % Memory Used: 7000 MiB / 8192 MiB (85%) Power Draw: {watts}.00 W",
    "{time} - GPU {gpu}: Util: {use}%, Memory: 7000 MiB, Power: {watts} W",
    "{time},000 INFO gpu={gpu} name=Tesla T4 util={use} mem_used_mb=7000 power={watts}",
    "time={time} gpu={gpu} util = {use}% memory=7000MiB power={watts}W/300W",
    "node7: {time} | GPU: {gpu} | Util: {use}% | Memory: 7000 MiB | Power: {watts} W",
]


@pytest.mark.parametrize("row", ROWS)
def test_cells_stand_between_blanks_or_marks(jobmeter, row):
    summary = read(jobmeter, "".join(lines(row)))
    assert (figures(summary), summary["warnings"]) == (EXPECTED, [])


@pytest.mark.parametrize("row", [ROW, ROWS[2], ROWS[4]])
@pytest.mark.parametrize(
    "change",
    [
        "{}, throttled",
        "{}, a=1, b=2, c=3, d=4, e=5, f=6",
        "Loading... {}",
        "\r 9%|#  | 9/100 [00:12<00:40, loss=0.3]{}",
    ],
)
def test_other_words_around_a_row_lose_nothing(jobmeter, row, change):
    content = "".join(line if i % 5 == 1 else change.format(line[:-1]) + "\n" for i, line in enumerate(lines(row)))
    summary = read(jobmeter, content)
    assert (figures(summary), summary["warnings"]) == (EXPECTED, [])


def test_rows_of_words_count_as_broken(jobmeter):
    content = lines()[:4] + lines("[{time}] gpu={gpu} util=Error memory=Error power=Error")[4:]
    assert "18 of 22 rows cannot be used" in refusal(jobmeter, "".join(content))


def test_use_as_a_share_of_one_is_not_taken_for_percent(jobmeter):
    assert "use is never above 1" in refusal(jobmeter, "".join(lines("{time} gpu={gpu} gpu_load=0.{use}")))
    summary = read(jobmeter, "".join(lines("{time} gpu={gpu} gpu_util_fraction=0.{use}")))
    assert [gpu["mean_utilization_percent"] for gpu in summary["gpus"]] == [90, 80]


@pytest.mark.parametrize(("lost", "is_cut"), [(1, False), (2, True), (11, True)])
def test_last_line_without_an_ending_counts_if_it_is_whole(jobmeter, lost, is_cut):
    summary = read(jobmeter, "".join(lines(ROWS[3]))[:-lost])
    assert (summary["gpus"][1]["joules"], len(summary["warnings"])) == (4200, is_cut)


def test_rows_of_two_hosts_are_refused(jobmeter):
    assert "second host" in refusal(jobmeter, "".join(f"node0: {line}node1: {line}" for line in lines()))


def test_a_script_is_not_taken_for_nvidia_smi(jobmeter):
    summary = read(jobmeter, "".join(f"2026-06-13 09:00:00 gpu={gpu} util=90%\n" for gpu in range(3)))
    assert "single moment" in summary["warnings"][0]
    assert "nvidia-smi" not in summary["warnings"][0]


def test_the_page_says_once_that_the_log_holds_only_gpus(jobmeter):
    jobmeter("report", save(jobmeter, "".join(lines())), "--format", "html", "-o", "out.html")
    assert "the log holds only GPUs" in (jobmeter.folder / "out.html").read_text()


def test_a_jobs_own_lines_are_no_log(jobmeter):
    assert "nor any other log" in refusal(jobmeter, "".join(lines("{time} step={use} loss=0.3 lr=0.1 gpu_mem=12GB")))
