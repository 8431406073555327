"""The GPUs of a log are told apart without an index, or an error says that they cannot be."""

import random
from datetime import timedelta

import pytest

from helpers.gpu_logs import HEADER, NOON, ONE, OTHER, READINGS, cells, expected, figures, read, refusal, stamp
from helpers.harness import MIB


def noisy_cells(chance, gpu):
    return cells((gpu[0] + chance.randint(-9, 9), gpu[1], gpu[2] + chance.randint(-30, 30)))


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("time,gpu0_util,gpu0_mem_mb,gpu0_power,gpu1_util,gpu1_mem_mb,gpu1_power", []),
        ("Time,GPU 0 (%),GPU 0 Memory Used,GPU 0 (W),GPU 1 (%),GPU 1 Memory Used,GPU 1 (W)", []),
        ("time,util_0,vram_used_0,power_0,util_1,vram_used_1,power_1", []),
        (f"timestamp, {READINGS}, {READINGS}", []),
        ("time,gpu_util,mem_used,power,gpu_util.1,mem_used.1,power.1", []),
        ("t,a,b,c,d,e,f", ["--columns", "timestamp" + ",utilization.gpu,memory.used,power.draw" * 2]),
    ],
)
def test_each_gpu_may_have_columns_of_its_own(jobmeter, header, flags):
    text = "".join(f"{stamp(i)}, {cells(ONE)}, {cells(OTHER)}\n" for i in range(11))
    assert figures(read(jobmeter, f"{header}\n{text}", *flags)) == expected(10, ONE, OTHER)


def test_a_total_beside_the_gpus_columns_is_not_added(jobmeter):
    summary = read(jobmeter, "time_s,gpu0_power,gpu3_power,gpu_power\n0,100,300,400\n10,100,300,400\n")
    assert [(gpu["index"], gpu["joules"]) for gpu in summary["gpus"]] == [(0, 1000), (3, 3000)]


def test_one_repeated_column_must_repeat_its_values(jobmeter):
    text = "time_s,utilization.gpu,power.draw,power.draw\n0,50,100,{0}\n10,50,100,{0}\n"
    assert [gpu["joules"] for gpu in read(jobmeter, text.format(101))["gpus"]] == [1000]
    assert "line 2: the column 'power.draw' stands more than once" in refusal(jobmeter, text.format(300))


def test_gpus_without_times_or_index_are_told_apart_by_their_memory(jobmeter):
    chance, gpus = random.Random(1), [ONE, OTHER, (90, 7100, 200), OTHER]
    text = "".join(f"{noisy_cells(chance, gpu)}\n" for _ in range(50) for gpu in gpus)
    summary = read(jobmeter, f"{READINGS}\n{text}", "--interval", "1")
    assert [gpu["peak_memory_bytes"] / MIB for gpu in summary["gpus"]] == [7000, 3000, 7100, 3000]
    assert summary["run"]["wall_seconds"] == 49
    alone = "".join(f"{noisy_cells(chance, ONE)}\n" for _ in range(200))
    assert len(read(jobmeter, f"{READINGS}\n{alone}", "--interval", "1")["gpus"]) == 1


def test_use_that_alternates_may_be_of_one_gpu_or_two(jobmeter):
    text = "utilization.gpu [%]\n" + "90 %\n0 %\n" * 20
    assert "of one GPU or of 2\njobmeter: Say how many GPUs it covers with --gpus" in refusal(
        jobmeter, text, "--interval", "1"
    )
    for count, uses in ("1", [45]), ("2", [90, 0]):
        summary = read(jobmeter, text, "--interval", "1", "--gpus", count)
        assert ([gpu["mean_utilization_percent"] for gpu in summary["gpus"]], summary["warnings"]) == (uses, [])
    assert "--gpus must be" in refusal(jobmeter, text, "--gpus", "1.5", status=2)


@pytest.mark.parametrize("index", ["", "0,"])
@pytest.mark.parametrize(("spelling", "step"), [("%Y-%m-%d %H:%M:%S", 0.1), ("%m/%d/%Y %H:%M", 5)])
def test_samples_may_come_faster_than_their_times_can_show(jobmeter, index, spelling, step):
    text = "".join(
        f"{(NOON + timedelta(seconds=(i + 3) * step)).strftime(spelling)},{index}{100 + i}\n" for i in range(120)
    )
    summary = read(jobmeter, f"time,{'index,' * bool(index)}power.draw\n{text}")
    (gpu,) = summary["gpus"]
    assert (summary["run"]["wall_seconds"], gpu["mean_watts"]) == pytest.approx((119 * step, 159.5))


@pytest.mark.parametrize("step", [1, 5])
def test_rows_with_one_time_and_one_index_are_refused(jobmeter, step):
    text = "".join(f"{1700000000 + i * step},{gpu},0,{100 + gpu}\n" for i in range(21) for gpu in range(4))
    assert "line 3: 4 rows have the same time" in refusal(jobmeter, f"time,gpu,index,power.draw\n{text}")
    assert "line 2: 4 rows have the same time" in refusal(jobmeter, text, "--columns", "time,-,index,power.draw")
    assert len(read(jobmeter, text, "--columns", "time,index,-,power.draw")["gpus"]) == 4


def test_one_row_of_each_gpu_gives_no_energy(jobmeter):
    summary = read(jobmeter, HEADER + "".join(f"{stamp(gpu / 2)}, {gpu}, {cells(ONE)}\n" for gpu in range(3)))
    assert figures(summary) == (0, [[None, 7000 * MIB, None]] * 3)


def test_a_column_that_numbers_the_rows_is_no_index(jobmeter):
    text = "index,time_s,gpu_util\n" + "".join(f"{i},{i},50\n" for i in range(20))
    assert "may only number the rows" in refusal(jobmeter, text)


@pytest.mark.parametrize("others", ["load1,load5,load15", "temp1,temp2,x", "temp0,temp1,x", "gpu_power_2,a,b"])
def test_not_every_number_in_a_name_is_a_gpu(jobmeter, others):
    summary = read(jobmeter, f"time_s,gpu_util,gpu_power,{others}\n0,50,300,4,3,2\n10,50,300,4,3,2\n")
    assert figures(summary) == (10, [[50, None, 3000]])


def test_a_turn_that_lacks_a_row_goes_to_no_gpu(jobmeter):
    lines = [f"{stamp(i)}, {cells([ONE, OTHER][gpu])}\n" for i in range(700) for gpu in (0, 1)]
    del lines[1200], lines[40]
    assert figures(read(jobmeter, f"timestamp, {READINGS}\n" + "".join(lines))) == expected(699, ONE, OTHER)
    turns = f"{cells(ONE)}\n{cells(OTHER)}\n" * 20
    assert "rows are lost at line 42" in refusal(jobmeter, f"{READINGS}\n{turns}\0\0\0\0\n{turns}", "--interval", "1")


def test_headers_and_blank_lines_show_the_turns(jobmeter):
    alone = "".join(f"{READINGS}\n{cells(gpu)}\n" for gpu in [ONE, OTHER] * 10)
    assert len(read(jobmeter, alone, "--interval", "1")["gpus"]) == 1
    pairs = f"{READINGS}\n" + f"{cells(ONE)}\n{cells(ONE)}\n\n" * 11
    assert figures(read(jobmeter, pairs, "--interval", "1")) == expected(10, ONE, ONE)


def test_gpus_that_are_idle_at_first_are_not_taken_for_one(jobmeter):
    text = f"{READINGS}\n" + f"{cells((0, 0, 30))}\n" * 1200 + f"{cells(ONE)}\n{cells(OTHER)}\n" * 600
    assert "its later readings repeat every 2 rows" in refusal(jobmeter, text, "--interval", "1")


def test_two_hosts_in_one_file_are_not_one_gpu(jobmeter):
    text = "".join(f"{stamp(i)}, 0, {cells(ONE)}\n{stamp(i + 0.02)}, 0, {cells(OTHER)}\n" for i in range(20))
    assert "may be of several GPUs or hosts" in refusal(jobmeter, HEADER + text)


def test_gpus_that_are_asked_one_after_the_other_are_told_apart(jobmeter):
    text = "".join(f"{stamp(i)}, {cells(ONE)}\n{stamp(i + 0.4)}, {cells(OTHER)}\n" for i in range(50))
    assert [gpu["mean_watts"] for gpu in read(jobmeter, f"timestamp, {READINGS}\n{text}")["gpus"]] == [200, 80]


def test_memory_alone_does_not_show_how_many_gpus_there_are(jobmeter):
    text = "".join(f"{cells((90, 4000 + i % 2 * 400, 200))}\n" for i in range(20))
    assert "--gpus" in refusal(jobmeter, f"{READINGS}\n{text}", "--interval", "1")


def test_a_job_whose_readings_repeat_is_one_gpu(jobmeter):
    times = [*range(30), *range(34, 60)]
    text = "".join(f"{stamp(time)}, {cells([ONE, OTHER][i % 2])}\n" for i, time in enumerate(times))
    summary = read(jobmeter, f"timestamp, {READINGS}\n{text}")
    assert (len(summary["gpus"]), summary["warnings"]) == (1, [])
