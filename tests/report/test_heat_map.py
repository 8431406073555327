"""The reports of many nodes: the heat map's data, the page's size, the picture and the progress line."""

import io
import os
import pty
import subprocess

import pytest
from PIL import Image

from helpers.launches import Rank, cluster_recording, spread, working, write_launch
from helpers.reports import Document, html_report, long_recording


def rows_of(page, title):
    heat = page.charts()["heat"]
    (rows,) = (map["rows"] for map in heat["maps"] if map["title"] == title)
    return [(heat["hosts"][host], heat["notes"][host], cells) for host, cells in rows]


@pytest.mark.parametrize("count", [5, 20])
def test_outliers_come_first_and_a_gap_is_no_zero(jobmeter, count):
    nodes = spread([working(2)] * count, 1)
    nodes["n2"][0].signals = working([(64, 2), (100, 4)])
    nodes["n4"] = {"ranks": [Rank(3, working(2), end=None)], "seconds": 16}
    launch = {"world_size": count + 1, "nodes": count + 1, "hosts": f"n[1-{count + 1}]"}
    rows = rows_of(html_report(jobmeter, write_launch(jobmeter.folder / "run", nodes, launch)), "Job CPU")
    half, top = "P", "o"
    assert rows[:4] == [
        (f"n{count + 1}", "missing", " " * 125),
        ("n4", "interrupted", half * 20 + " " * 105),
        ("n2", "", half * 80 + top * 45),
        ("n1", "", half * 125),
    ]
    assert len(rows) == count + 1


def test_one_node_has_no_heat_map(jobmeter):
    assert "heat" not in html_report(jobmeter, long_recording(jobmeter.folder)).charts()


def test_picture_has_the_heat_map(jobmeter):
    folder = write_launch(jobmeter.folder / "run", spread([working(1), working(4), working(1)], 1))
    picture = Image.open(io.BytesIO(jobmeter("report", folder, "--format", "png", errors=None).stdout)).convert("RGB")
    column = [picture.getpixel((picture.width // 2, y)) for y in range(picture.height // 3)]
    runs = [color for color in dict.fromkeys(column) if column.count(color) >= 15 and color != (255, 255, 255)]
    assert runs[:2] == [(0xFB, 0xE5, 0x30), pytest.approx((0x3B, 0x5B, 0xA5), abs=6)]


@pytest.mark.plain_only
def test_reports_of_many_nodes_stay_small(jobmeter):
    folder = cluster_recording(jobmeter.folder, nodes=200, seconds=14, gpus=4, ranks=4)
    (folder / "node-0100.jmr").unlink()
    os.truncate(folder / "node-0101.jmr", (folder / "node-0101.jmr").stat().st_size - 500)
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    terminal, line = pty.openpty()
    # It is shown only to the terminal's foreground job, after a moment.
    command = ["setsid", "--ctty", "--wait", *one_core, jobmeter.program, "report", folder]
    text = subprocess.run(command, stdin=line, stderr=line, stdout=subprocess.PIPE, env=jobmeter.env, check=True).stdout
    os.close(line)
    progress = os.read(terminal, 1 << 16).decode()
    os.close(terminal)
    assert "\rReading recordings: " in progress and " of 199 (" in progress and progress.endswith(" \r")
    assert len(text.splitlines()) <= 23 and b"Missing: ranks 400-403" in text and b"Every rank on node-0001" in text

    result = jobmeter("report", folder, "--format", "html")
    page = Document(result.stdout)
    assert len(result.stdout) < 1e6 and "\r" not in result.stderr
    assert page.charts()["heat"]["maps"][0]["title"] == "GPU power"
    hosts = [host for host, *_ in rows_of(page, "GPU power")]
    assert hosts[0] == "node-0100" and "node-0001" in hosts[1:3] and len(hosts) == 200
