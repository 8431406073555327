"""The manual names what the product has."""

import re
import shutil
import subprocess

from helpers.harness import BUILD, ROOT
from helpers.pages import DOCS, tokens


def metric_rows():
    table = (ROOT / "src" / "model" / "metrics.def").read_text()
    pattern = r'METRIC\(\w+,\s*"(\w+)",\s*"(.*?)",\s*(\w+),\s*(\w+),\s*\S+,\s*\S+,\s*"(.*?)"\)'
    rows = re.findall(pattern, table)
    assert len(rows) == table.count("\nMETRIC(")
    return [f"| `{name}` | {kind.lower()} | {scope.lower()} | {words} |" for name, _, kind, scope, words in rows]


def test_metrics_page_matches_the_table():
    assert [line for line in (DOCS / "metrics.md").read_text().splitlines() if line.startswith("| `")] == metric_rows()


def test_every_field_of_the_job_and_its_gpus_is_described(jobmeter, gpus):
    summary = jobmeter.record("true").summary
    described = set(re.findall(r"`(\w+)(?:\[\])?`", (DOCS / "fields.md").read_text()))
    assert {*summary, *summary["run"], *summary["job"], *summary["gpus"][0], *summary["nodes"][0]} <= described


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def anchors(page):
    parts = tokens(page)
    headings = [parts[place + 1].content for place, token in enumerate(parts) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_heading():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
            assert anchor in anchors(page.parent / target if target else page), f"{page.name}: {target}#{anchor}"


def test_generated_parts_are_current(tmp_path):
    copy = shutil.copytree(DOCS, tmp_path / "docs")
    emptied = 0
    for page in copy.glob("*.md"):
        text, count = re.subn(r"(?s)(<!-- Generated: [^\n]*\n).*?(?=<!-- End)", r"\1", page.read_text())
        page.write_text(text)
        emptied += count
    subprocess.run([BUILD / "jobmeter-manual", "docs", copy], check=True)
    stale = [page.name for page in DOCS.glob("*.md") if page.read_text() != (copy / page.name).read_text()]
    assert emptied and not stale, f"{stale}: run cmake --build build --target docs"


def setting_rows(program):
    text = subprocess.run([program, "config"], env={}, cwd="/", capture_output=True, text=True, check=True).stdout
    found = re.findall(r"^\n# (.*)\n# (\w+) = ?(.*)$", text, re.M)
    return [
        f"| `{key}` | {f'`{value}`' if value else ''} | {words[0].upper()}{words[1:]} |" for words, key, value in found
    ]


def test_settings_page_matches_the_table():
    rows = [line for line in (DOCS / "settings.md").read_text().splitlines() if line.startswith("| `")]
    assert len(rows) > 20 and rows == setting_rows(BUILD / "jobmeter")


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in DOCS.glob("*.md")}


def test_every_field_has_a_meaning():
    rows = [line for line in (DOCS / "fields.md").read_text().splitlines() if line.startswith("| `")]
    assert rows and [row for row in rows if re.search(r"\| (\. One of .*)? \|$", row)] == []
