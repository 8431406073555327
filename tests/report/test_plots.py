"""The PNG and SVG formats."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from PIL import Image

from helpers import synthetic
from helpers.reports import HOSTILE, long_recording, saved_summary

PLOT_PROGRAM = "libexec/jobmeter/jobmeter-plot"
FIRST_LINE_COLOR = (0x3B, 0x82, 0xF6)


def test_png_draws_lines_and_leaves_gaps(jobmeter):
    jobmeter("report", long_recording(jobmeter.folder), "-o", "charts.png")
    picture = Image.open(jobmeter.folder / "charts.png").convert("RGB")
    left, right, top, bottom = 2 * 92, 2 * 972, 2 * 92, 2 * 198

    def heights_of_gpu_use(share):
        x = round(left + share * (right - left))
        return [
            (bottom - y) / (bottom - top) for y in range(top, bottom) if picture.getpixel((x, y)) == FIRST_LINE_COLOR
        ]

    assert min(heights_of_gpu_use(0.4)) > 0.8
    assert heights_of_gpu_use(0.625) == []
    assert max(heights_of_gpu_use(0.95)) < 0.05


def test_nested_regions_keep_their_colours_and_long_names_fit(jobmeter):
    signals = {"job_cpu_seconds": 0.1}
    for number in range(5):
        signals[f"region_seconds:0/{'é' * 10}{'W' * 30}{number}"] = [(10, 0), (90 - 10 * number, 1), (100, 0)]
    jobmeter("report", synthetic.write(jobmeter.folder / "node.jmr", signals), "-o", "charts.png")
    picture = Image.open(jobmeter.folder / "charts.png").convert("RGB")
    key_row = [picture.getpixel((x, 2 * 43)) for x in range(picture.width)]
    lanes = {picture.getpixel((2 * 300, 2 * (92 + 4 * lane) + 4)) for lane in range(5)}
    assert len(lanes) == 5 and all(key_row.count(colour) >= 20 for colour in lanes)


def test_svg_goes_to_stdout_whatever_the_names(jobmeter):
    nodes = [long_recording(jobmeter.folder, seconds=20, host=host) for host in (HOSTILE, b"\xff\n")]
    drawing = ElementTree.fromstring(jobmeter("report", "--format", "svg", *nodes).stdout)
    assert drawing.tag == "{http://www.w3.org/2000/svg}svg"
    assert len(drawing.findall(".//{*}path")) > 100 and not drawing.findall(".//{*}script")


def test_what_cannot_be_drawn_is_refused_and_leaves_no_file(jobmeter):
    summary = saved_summary(jobmeter, jobmeter.record("--", "true").summary)
    assert "needs the samples" in jobmeter("report", summary, "-o", "a.png", status=1).stderr
    short = long_recording(jobmeter.folder, seconds=0.2, interval=0.1)
    assert "too few readings" in jobmeter("report", short, "-o", "a.png", status=1).stderr
    assert not list(jobmeter.folder.glob("a.png*"))


def test_a_closed_stdin_does_not_cost_the_picture(jobmeter):
    recording = long_recording(jobmeter.folder, seconds=20)
    jobmeter("report", recording, "-o", "a.svg", prefix=["sh", "-c", 'exec "$@" <&-', "sh"])
    assert "<svg" in (jobmeter.folder / "a.svg").read_text()


def test_a_full_disk_is_reported(jobmeter):
    recording = long_recording(jobmeter.folder, seconds=20)
    assert "No space left" in jobmeter("report", recording, "-f", "svg", "-o", "/dev/full", status=1).stderr


@pytest.mark.plain_only
def test_an_installed_jobmeter_finds_the_plot_program_or_says_what_to_install(jobmeter, build, tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run([shutil.which("cmake"), "--install", build, "--prefix", prefix], check=True, capture_output=True)
    jobmeter.program = tmp_path / "link"
    jobmeter.program.symlink_to(prefix / "bin" / "jobmeter")
    arguments = "report", long_recording(jobmeter.folder, seconds=20), "--format", "svg"
    assert "<svg" in jobmeter(*arguments).stdout

    (prefix / PLOT_PROGRAM).write_text(
        "#!/bin/sh\necho 'libcairo.so.2: cannot open shared object file' >&2; exit 127\n"
    )
    complaint = jobmeter(*arguments, status=1).stderr
    assert "libcairo.so.2: cannot open" in complaint and "Install cairo" in complaint

    (prefix / PLOT_PROGRAM).unlink()
    assert "libcairo2-dev" in jobmeter(*arguments, status=1).stderr


@pytest.mark.plain_only
def test_only_the_plot_program_loads_cairo(build):
    assert "cairo" in subprocess.check_output(["ldd", build / PLOT_PROGRAM], text=True)
    assert "cairo" not in subprocess.check_output(["ldd", build / "jobmeter"], text=True)


def test_charts_that_stay_at_zero_give_way_to_a_note(jobmeter):
    def picture(signals):
        path = synthetic.write(jobmeter.folder / "node.jmr", {"job_cpu_seconds": 1} | signals)
        jobmeter("report", path, "-o", "charts.png")
        return Image.open(jobmeter.folder / "charts.png").convert("RGB")

    without, at_zero, busy = picture({}), picture({"disk_read_bytes:sda": 0}), picture({"disk_read_bytes:sda": 1e6})
    assert at_zero.height < busy.height and at_zero.tobytes() != without.tobytes()
