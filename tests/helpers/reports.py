"""What the tests of the HTML, Markdown, PNG and SVG reports share."""

import json
import re
import subprocess
from html.parser import HTMLParser

from helpers.harness import BUILD

GIB = 1 << 30
WEEK = 7 * 86400
HOSTILE = "</script><!-- <img src=x onerror=alert(1)> \"' &amp; | *a* _b_ `c` [d](http://e) \\"


def long_recording(folder, seconds=600, interval=1, gpus=2, host="gpu-07"):
    """tests/helpers/long_recording.c says what it holds."""
    path = folder / f"{len(list(folder.glob('*.jmr')))}.jmr"
    subprocess.run([BUILD / "tests" / "long_recording", path, host, str(seconds), str(interval), str(gpus)], check=True)
    return path


def finding(**fields):
    return {
        "id": "gpu_idle_phase",
        "severity": "warning",
        "summary": "The GPU idles at the end.",
        "evidence": {"cause": "upload", "paused_seconds": 90, "peak_memory_bytes": 3 * GIB, "seconds_until_limit": 75},
        "advice": "Upload from a job without a GPU.",
        "start_seconds": 510,
        "end_seconds": 600,
        "hosts": ["gpu-07"],
        "max_gain_seconds": 90,
        "max_gain_joules": 7200,
        "max_gain_cost": None,
    } | fields


def saved_summary(jobmeter, summary):
    path = jobmeter.folder / "summary.json"
    path.write_text(json.dumps(summary))
    return path


def with_every_string(value, text):
    """The same tree, with `text` in place of each string."""
    if isinstance(value, dict):
        return {key: with_every_string(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [with_every_string(item, text) for item in value]
    return text if isinstance(value, str) else value


class Document(HTMLParser):
    """HTML as a reader without JavaScript has it."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.pieces = html, [], set(), []
        self.feed(html)
        self.text = " ".join(self.pieces)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        if data.strip() and self.lasttag not in ("script", "style"):
            self.pieces.append(data.strip())

    def charts(self):
        return json.loads(re.search(r'<script id="chart-data"[^>]*>(.*?)</script>', self.html, re.DOTALL)[1])

    def panel(self, title):
        return next(panel for panel in self.charts()["panels"] if panel["title"] == title)


def html_report(jobmeter, *sources):
    return Document(jobmeter("report", "--format", "html", *sources, errors="strict").stdout)
