"""Files that jobmeter knows but does not read are named for what they are."""

import bz2
import io
import lzma
import zipfile

import pytest

APPS = "timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]\n" + "".join(
    f"2026/03/17 09:00:0{n}.000, GPU-1, 4242, python, 9000 MiB\n" for n in range(9)
)
SACCT = """\
       JobID    JobName  Partition    Account  AllocCPUS      State ExitCode
------------ ---------- ---------- ---------- ---------- ---------- --------
4242              train        gpu        lab          8  COMPLETED      0:0
4242.batch        batch                   lab          8  COMPLETED      0:0
"""
GPU_LOG = "timestamp, utilization.gpu [%], power.draw [W]\n" + "".join(
    f"2026/03/17 09:00:0{n}.000, 80 %, 100 W\n" for n in range(9)
)


def sheet():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return out.getvalue()


FILES = [
    ("sacct", SACCT),
    ("sacct", "$ sacct -P\nJobID|Elapsed|MaxRSS|State\n4242|00:10:00||COMPLETED\n4242.0|00:10:00|900K|COMPLETED\n"),
    ("sacct", "JobID,Start,End,ConsumedEnergyRaw\n4242,2026-03-17T09:00:00,2026-03-17T09:10:00,5000\n"),
    ("sacct", "4242|train|00:10:00|COMPLETED\n4242.batch|batch|00:10:00|COMPLETED\n"),
    (
        "sacct",
        "JobID|Start|Elapsed|MaxRSS|AveCPUFreq|ReqMem|AllocTRES\n42|2026-03-17T09:00:00|00:10:00|9K|2G|4G|gres/gpu=1\n",
    ),
    ("seff", "Job ID: 4242\nState: COMPLETED (exit code 0)\nCPU Efficiency: 12.50% of 01:20:00 core-walltime\n"),
    ("scontrol", "JobId=4242 JobName=train\n   UserId=me(1000) GroupId=me(1000)\n"),
    ("squeue", " JOBID PARTITION     NAME     USER ST       TIME\n  4242       gpu    train       me  R       1:00\n"),
    ("LSF", "Resource usage summary:\n\n    CPU time :    12.00 sec.\n"),
    ("PBS", "Job Id: 42.server\n    resources_used.cput = 00:10:00\n"),
    ("batch script", "#!/bin/sh\n#SBATCH --gpus=1\nnvidia-smi --query-gpu=timestamp,power.draw --format=csv -l 1\n"),
    ("--query-compute-apps", APPS),
    ("--query-compute-apps", "pid, name, used_memory [MiB]\n4242, python, 9000 MiB\n"),
    ("--query-accounted-apps", "pid, gpu_utilization [%], mem_utilization [%], time [ms]\n42, 67 %, 33 %, 4115 ms\n"),
    ("nvidia-smi -q,", "\n==============NVSMI LOG==============\n\nTimestamp : Tue Mar 17 09:00:00 2026\n"),
    ("nvidia-smi -q -x", '<?xml version="1.0" ?>\n<nvidia_smi_log>\n\t<attached_gpus>1</attached_gpus>\n'),
    ("(-L)", "GPU 0: NVIDIA T4 (UUID: GPU-00000000-0000-0000-0000-000000000000)\n"),
    ("topo -m", "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV12\t0-23\n"),
    ("nvidia-smi stats", "0, pwrDraw , 1773738000000000, 61\n0, gpuUtil , 1773738000000000, 80\n"),
    ("gpustat", "node  Tue Mar 17 09:00:00 2026  550.54\n[0] NVIDIA T4 | 45°C,  80 % |  9000 / 15360 MB | me(9000M)\n"),
    ("gpustat", '{\n "hostname": "node",\n "query_time": "2026-03-17T09:00:00",\n "gpus": []\n}\n'),
    ("nvitop", "│ NVITOP 1.3.2      Driver Version: 550.54 │\n"),
    ("rocm-smi", "======= ROCm System Management Interface =======\nGPU  Temp  AvgPwr  GPU%\n0  33.0c  37.0W  0%\n"),
    ("rocm-smi", "device,Average Graphics Package Power (W),GPU use (%)\ncard0,37.0,80\n"),
    ("rocm-smi", '{"card0": {"GPU use (%)": "80"}}\n{"card0": {"GPU use (%)": "81"}}\n'),
    ("amd-smi", "GPU  POWER  GPU_TEMP  MEM_TEMP  VRAM_USED\n  0  248 W     55 °C     48 °C     283 MB\n"),
    ("intel_gpu_top", " Freq MHz      IRQ RC6 Power     RCS/0\n req  act       /s   %     W       %\n"),
    ("carbontracker", "2026-03-17 09:00:00 - Epoch 1:\n2026-03-17 09:00:00 - Average power usage (W) for gpu: 99.5\n"),
    ("eco2AI", "id,project_name,start_time,duration(s),power_consumption(kWh),CO2_emissions(kg)\n1,a,b,6,0.1,0.04\n"),
    ("CodeCarbon's messages", "[codecarbon INFO @ 09:00:00] Energy consumed for RAM : 0.000042 kWh.\n"),
    ("Prometheus", '# HELP gpu_watts Power, in W.\n# TYPE gpu_watts gauge\ngpu_watts{gpu="0",uuid="a"} 61\n'),
    ("output of time", '\tCommand being timed: "a, b"\n\tMaximum resident set size (kbytes): 1800\n'),
    ("output of time", "0.10user 0.02system 0:00.12elapsed 99%CPU (0avgtext+0avgdata 1800maxresident)k\n"),
    ("output of time", "\nreal\t0m1.002s\nuser\t0m0.001s\nsys\t0m0.000s\n"),
    ("perf stat", " Performance counter stats for 'system wide':\n\n  1,234.56 Joules power/energy-pkg/\n"),
    ("output of top", "top - 09:00:00 up 1 day,  1 user,  load average: 0.00, 0.01, 0.05\n"),
    ("output of ps", "USER   PID %CPU %MEM    VSZ   RSS\nme    4242 99.0  1.0  10000  5000\n"),
    ("vmstat", "procs -----------memory---------- ---swap--\n r  b   swpd   free\n 1  0      0  12345\n"),
    ("mpstat", "Linux 6.1.0 (node) \t03/17/26 \t_x86_64_\t(8 CPU)\n"),
    ("turbostat", "Core\tCPU\tAvg_MHz\tBusy%\tBzy_MHz\n-\t-\t30\t1.00\t3000\n"),
    ("powermetrics", "*** Sampled system activity (Tue Mar 17 09:00:00 2026 +0000) (1002.1ms elapsed) ***\n"),
    ("PyTorch's profiler", "  Name    Self CPU %      Self CPU   CPU total %\n  aten::mm  50.00%  1.0ms  50.00%\n"),
    ("trace", '{"traceEvents": []}\n'),
    ("spreadsheet", sheet()),
    ("xz", lzma.compress(GPU_LOG.encode())),
    ("bzip2", bz2.compress(GPU_LOG.encode())),
]


def refusal(jobmeter, contents, *flags):
    (jobmeter.folder / "file").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    error = " ".join(jobmeter("report", "file", *flags, status=1).stderr.split())
    assert "which jobmeter does not read" in error and "--columns" not in error and "--encoding" not in error
    return error.partition(" which jobmeter")[0]


def test_other_programs_files_are_named(jobmeter):
    for words, contents in FILES:
        assert words in refusal(jobmeter, contents)
    assert "stdin is output of Slurm's sacct" in jobmeter("report", "-", input=SACCT, status=1).stderr
    assert "sacct" in refusal(jobmeter, SACCT.encode("utf-16"))


def test_our_own_reports_are_named(jobmeter):
    for _ in range(2):
        at_the_end = jobmeter("run", "true").stderr
    assert "own text report" in refusal(jobmeter, at_the_end)
    reports = {"text": "text report", "csv": "own table of samples", "markdown": "Markdown", "html": "HTML"}
    reports |= {"perun-text": "perun's text report", "perun-csv": "perun's table", "bench": "perun's list"}
    for form, words in reports.items():
        assert words in refusal(jobmeter, jobmeter("report", "-f", form).stdout)
    for form in "text", "csv", "markdown", "latex", "json":
        assert "table of many runs" in refusal(jobmeter, jobmeter("report", "jobmeter-results", "-f", form).stdout)
    for form in "text", "markdown", "json":
        assert "comparison" in refusal(jobmeter, jobmeter("compare", "true", "true", "-f", form).stdout)


def test_a_log_may_have_columns_that_sacct_has_too(jobmeter):
    (jobmeter.folder / "log.csv").write_text(
        "JobID,Elapsed,gpu_util,power\n" + "".join(f"7,{n},50,100\n" for n in range(9))
    )
    assert jobmeter.report("log.csv")["gpus"][0]["mean_watts"] == 100


@pytest.mark.parametrize("other", [SACCT, "pid, used_gpu_memory [MiB]\n", "real\t0m1.002s\n"], ids=range(3))
def test_a_log_is_read_though_it_holds_such_output_too(jobmeter, other):
    (jobmeter.folder / "job.out").write_text(other + GPU_LOG)
    assert jobmeter.report("job.out")["gpus"][0]["mean_watts"] == 100
