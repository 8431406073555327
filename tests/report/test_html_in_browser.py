"""The HTML report in Chromium. Every test also fails on a console error or a request for anything but the page."""

import html
import io
import re
import subprocess

import pytest
from PIL import Image
from playwright.sync_api import expect

from helpers.launches import cluster_recording
from helpers.reports import HOSTILE, long_recording

pytestmark = pytest.mark.plain_only

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def open_report(browser, jobmeter):
    path = jobmeter.folder / "report.html"
    pages, problems = [], []

    def open_it(*sources, **options):
        jobmeter("report", *(sources or [long_recording(jobmeter.folder)]), "-o", path)
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    open_it.problems = problems
    yield open_it
    for page in pages:
        page.close()
    assert problems == []


def views(page):
    """The stretches of time that the charts show, without repeats."""
    return {tuple(view) for view in page.evaluate("timeline.charts.map((chart) => chart.graph.xAxisRange())")}


def place_of(page, title, seconds):
    plot = page.locator(".chart", has=page.get_by_role("heading", name=title, exact=True)).locator(".plot")
    plot.evaluate("(plot) => plot.scrollIntoView({block: 'center'})")
    box = plot.bounding_box()
    return box["x"] + page.evaluate(f"timeline.charts[0].graph.toDomXCoord({seconds})"), box["y"] + 50


def painted_heights(page, chart, seconds):
    """The values at which a chart's lines and bands cover the canvas."""
    return page.evaluate(
        """([index, seconds]) => {
          const { graph } = timeline.charts[index];
          const strip = new OffscreenCanvas(5, graph.hidden_.height).getContext("2d");
          strip.drawImage(graph.hidden_, 2 - Math.round(graph.toDomXCoord(seconds)), 0);
          const pixels = strip.getImageData(0, 0, 5, strip.canvas.height).data;
          const isBlue = (i) => pixels[i + 3] > 40 && pixels[i + 2] > pixels[i] + 120;
          const rows = [...Array(pixels.length / 4).keys()].filter((i) => isBlue(4 * i)).map((i) => Math.floor(i / 5));
          return rows.map((y) => graph.toDataYCoord(y));
        }""",
        [chart, seconds],
    )


def brightness(page):
    return Image.open(io.BytesIO(page.screenshot())).convert("L").resize((1, 1)).getpixel((0, 0))


def test_dragging_on_one_chart_zooms_all(open_report):
    page = open_report()
    assert page.locator(".chart").count() == 12 and views(page) == {(0, 600)}
    page.mouse.move(*place_of(page, "Job CPU", 300))
    page.mouse.down()
    page.mouse.move(*place_of(page, "Job CPU", 120))
    page.mouse.up()
    (view,) = views(page)
    assert view == pytest.approx((120, 300), abs=1)

    page.get_by_role("button", name="Later").click()
    page.get_by_role("button", name="Zoom in").click()
    (view,) = views(page)
    assert view == pytest.approx((255, 345), abs=2)

    page.mouse.dblclick(*place_of(page, "GPU use", 300))
    assert views(page) == {(0, 600)}
    expect(page.get_by_role("button", name="Zoom out")).to_be_disabled()


@pytest.mark.costly
def test_a_finding_links_to_its_span_which_is_shaded(open_report):
    page = open_report()
    page.locator(".finding", has_text="gpu_idle_phase").get_by_role("link", name="to 10m 00s").click()
    ((start, end),) = views(page)
    assert 530 <= start <= 535 and end == 600
    expect(page.locator(".chart").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".toolbar")).to_contain_text("Idle tail")

    def color_at(seconds):
        x, y = place_of(page, "GPU use", seconds)
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB").getpixel((x, y - 10))

    assert color_at(536) == (255, 255, 255) != color_at(570)
    page.get_by_role("button", name="Show the whole run").click()
    assert views(page) == {(0, 600)}


@pytest.mark.costly
def test_peaks_and_gaps_are_drawn_and_can_be_read_off(open_report, jobmeter):
    page = open_report(long_recording(jobmeter.folder, seconds=90_000, interval=10))
    assert max(painted_heights(page, 1, 27_000)) > 70 * 2**30 > max(painted_heights(page, 1, 40_000))
    assert painted_heights(page, 1, 56_000) == []

    page.get_by_role("button", name="GPU 1").nth(1).click()
    page.mouse.move(*place_of(page, "GPU memory", 56_000))
    expect(page.locator(".tooltip:visible > :not(.muted)")).to_have_text(["GPU 0: no reading"])
    expect(page.locator(".cursor:visible")).to_have_count(12)
    page.mouse.move(*place_of(page, "GPU memory", 40_000))
    expect(page.locator(".tooltip:visible")).to_contain_text("GPU 0: 40.")


@pytest.mark.costly
def test_a_report_that_loads_in_a_hidden_tab_draws_once_it_is_shown(browser, jobmeter):
    report = jobmeter("report", long_recording(jobmeter.folder), "--format", "html").stdout
    with browser.new_page() as page:
        page.set_content(
            f'<iframe hidden sandbox="allow-scripts" width="1200" srcdoc="{html.escape(report)}"></iframe>'
        )
        page.evaluate("document.querySelector('iframe').hidden = false")
        frame = page.frames[1]
        expect(frame.locator("canvas").first).to_be_visible()
        assert max(painted_heights(frame, 1, 180)) > 70 * 2**30


@pytest.mark.costly
def test_dark_mode_follows_the_system_but_not_onto_paper(open_report, jobmeter):
    page = open_report(color_scheme="dark")
    assert brightness(page) < 70
    page.pdf(path=jobmeter.folder / "report.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", jobmeter.folder / "report.pdf", "-"], text=True)
    assert "What could not be measured" in text and "Drag across" not in text
    # The end of each chart's axis is on the paper, and so are the lines: nothing else has the second line's orange.
    assert text.split().count("8m") >= page.locator(".chart").count()
    second_sheet = subprocess.check_output(["pdftoppm", "-f", "2", "-l", "2", jobmeter.folder / "report.pdf"])
    colors = Image.open(io.BytesIO(second_sheet)).getcolors(1 << 24)
    assert sum(count for count, (red, _, blue) in colors if red > blue + 120) > 3000
    page.emulate_media(media="print")
    assert brightness(page) > 200
    page.emulate_media(media="screen", color_scheme="light")
    assert brightness(page) > 200


@pytest.mark.costly
def test_a_phone_need_not_scroll_sideways(open_report, jobmeter):
    jobmeter("run", "--name", "n" * 60, "--", "sh", "-c", "sleep 0.7", "x" * 3000)
    for source in jobmeter.recording(), long_recording(jobmeter.folder, gpus=8):
        page = open_report(source, **PHONE)
        page.get_by_text("More figures").click()
        page.touchscreen.tap(*place_of(page, "Job memory", 0.5))
        expect(page.locator(".tooltip:visible")).to_contain_text("Resident")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.costly
def test_the_table_of_gpus_fits_a_laptop(open_report, jobmeter, gpus):
    gpus.set(gpus=2, gpm=1, gpm_2=50, utilization=90, used_mib=30000, power=300)
    jobmeter.record("sleep", "0.6")
    table = open_report(jobmeter.recording(), viewport={"width": 1024, "height": 768}).locator("#gpus .table")
    expect(table).to_contain_text("SM activity")
    assert table.evaluate("(table) => table.scrollWidth - table.clientWidth") == 0


@pytest.mark.costly
def test_a_host_name_stays_text_in_the_charts(open_report, jobmeter):
    page = open_report(*(long_recording(jobmeter.folder, host=host) for host in ("a", HOSTILE)))
    page.mouse.move(*place_of(page, "Job memory", 100))
    expect(page.locator(".tooltip:visible")).to_contain_text(f"Resident on {HOSTILE}")
    expect(page.locator("img")).to_have_count(0)


def test_no_other_script_may_run(open_report):
    page = open_report()
    with page.expect_console_message():
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'self.ran = 1'}))")
    assert page.evaluate("self.ran") is None
    assert "Content Security Policy" in open_report.problems.pop()


@pytest.mark.costly
def test_without_javascript_only_the_charts_are_missing(open_report):
    page = open_report(java_script_enabled=False)
    text = page.inner_text("main")
    assert "The charts need JavaScript" in text and "77 GiB" in text


@pytest.mark.costly
def test_heat_map_names_outliers_finds_any_node_and_follows_the_zoom(open_report, jobmeter):
    page = open_report(cluster_recording(jobmeter.folder, nodes=40, seconds=100, gpus=1, ranks=1))
    names, field = page.locator(".heat .names div"), page.locator(".heat .field")
    page.get_by_role("button", name="GPU power").click()
    assert (names.first.inner_text(), names.last.inner_text(), names.count()) == ("node-0001", "28 more", 13)
    field.hover(position={"x": 200, "y": 8})
    expect(field.locator(".tooltip")).to_contain_text(re.compile(r"node-0001: about 6\d\d W"))
    page.get_by_label("Find a node").fill("0037")
    assert names.all_inner_texts() == ["node-0037"]
    whole = field.locator("canvas").bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert field.locator("canvas").bounding_box()["width"] == pytest.approx(2 * whole, rel=0.01)


@pytest.mark.costly
def test_charts_that_were_drawn_without_room_appear_once_they_have_it(open_report):
    page = open_report()
    page.evaluate("document.body.style.display = 'none'; timeline.charts.forEach((chart) => chart.graph.resize())")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.evaluate("document.body.style.display = ''")
    expect(page.locator(".chart canvas").first).to_be_visible()
