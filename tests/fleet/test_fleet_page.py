"""`fleet --serve`, in Chromium."""

import http.client
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers.agents import Agent
from helpers.harness import wait_until
from helpers.reports import HOSTILE
from helpers.viewers import OTHER_USER, ask_as, needs_another_user
from stand_ins.workers import gpu, status

SOON = {"timeout": 30_000}


class Server:
    def __init__(self, jobmeter, *flags):
        quick = "--interval", 0.2, "--timeout", 0.5, "--history", 1
        self.process = jobmeter.start("fleet", "--serve", "--listen", "127.0.0.1:0", *quick, *flags)
        self.url = self.process.stderr.readline().split()[-1]

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=20)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0


@pytest.mark.plain_only
def test_the_agents_access_rules(jobmeter, workers, tmp_path):
    hosts = "--hosts", workers.add(status("a")), "--timeout", 30
    for name in "theirs", "ours":
        (tmp_path / name).write_text(f"{name}-secret")
    token = "--token-file", tmp_path / "theirs"
    for flags, admitted in [
        (token, ["theirs-secret"]),
        ((*token, "--page-token-file", tmp_path / "ours"), ["ours-secret"]),
        ((*token, "--no-auth"), ["theirs-secret", "ours-secret", "none"]),
    ]:
        server = Server(jobmeter, *hosts, *flags)
        for path in "/", "/workers":
            for given in "theirs-secret", "ours-secret", "none":
                code, body = server.ask(path, Authorization=f"Bearer {given}")
                assert code == (200 if given in admitted else 401) and b"secret" not in body
        assert b"s-secret" not in Path(f"/proc/{server.process.pid}/cmdline").read_bytes()
        server.stop()
    assert all("Authorization: Bearer theirs-secret\r\n" in request for _, request in workers.requests)

    server = Server(jobmeter, *hosts, "--filter", "host=b")
    assert json.loads(server.ask("/workers")[1])["workers"] == []
    assert (server.ask("/workers", Host="a.example")[0], server.ask("/", "POST")[0]) == (403, 405)
    server.stop()


@needs_another_user
def test_what_took_a_password_to_read_is_not_shown_to_other_users(jobmeter, workers):
    address = workers.add({"data": {"result": [{"metric": {"instance": "a", "__name__": "up"}, "value": [0, "0"]}]}})
    login = f"http://me:secret@{address}"
    for flags, others in ([login], 403), ([login, "--no-auth"], 200), ([address], 200):
        server = Server(jobmeter, "--timeout", 30, "--prometheus", *flags)
        assert [ask_as(user, f"{server.url}/workers")[0] for user in (0, OTHER_USER)] == [200, others]
        server.stop()


def test_workers_are_stale_while_prometheus_is_away(jobmeter, workers):
    def series(value, **labels):
        return {"metric": {"instance": "a"} | labels, "value": [0, str(value)]}

    result = [series(1, __name__="up"), series(0, jobmeter_part="scrape_age")]
    result += [series(1, __name__="jobmeter_host_info", host="a"), series(0, __name__="jobmeter_sample_age_seconds")]
    address = workers.add({"data": {"result": [*result, series(0.5, __name__="jobmeter_cpu_utilization_ratio")]}})
    server = Server(jobmeter, "--prometheus", address, "--timeout", 30)
    assert json.loads(server.ask("/workers")[1])["workers"][0]["cpu_percent"] == 50
    workers.answers[address] = b"HTTP/1.1 503 Away\r\n\r\n"
    reading = wait_until(lambda: (found := json.loads(server.ask("/workers")[1]))["error"] and found)
    assert [(worker["state"], worker["cpu_percent"]) for worker in reading["workers"]] == [("stale", None)]
    server.stop()


@pytest.mark.plain_only
@pytest.mark.costly
def test_a_real_agent_live(jobmeter, gpus, browser, tmp_path):
    (tmp_path / "token").write_text("s3cret")
    token = "--token-file", tmp_path / "token"
    gpus.set(utilization=20)
    agent = Agent(jobmeter, *token, "--host-name", "render1")
    server = Server(jobmeter, "--hosts", agent.address, *token)
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.goto(server.url.replace("://", "://any:s3cret@"))
    state, use = page.locator("tbody .badge"), page.locator("tbody td").nth(4)
    expect(use).to_have_text("20%", **SOON)
    # A step of the line must hold nothing but the first figure.
    expect(use.locator("path")).to_have_attribute("d", re.compile(r"80\D.* 80(h0)?$"), **SOON)
    gpus.set(utilization=90)
    expect(use).to_have_text("90%", **SOON)
    # The line runs from 20% up to 90%, and the picture counts from the top.
    expect(use.locator("path")).to_have_attribute("d", re.compile(r"\d 80\D.*\d 10(h0)?$"), **SOON)

    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("keeps trying", **SOON)
    expect(state).to_have_text("stale")
    expect(use).to_have_text("–")
    agent.stop()
    Server(jobmeter, "--hosts", agent.address, *token, "--listen", server.url.removeprefix("http://"))
    expect(state).to_have_text("dead", **SOON)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert problems == []


@pytest.mark.plain_only
@pytest.mark.costly
def test_sorting_filters_and_names_on_a_phone(jobmeter, workers, browser):
    hosts = workers.hosts(
        *[status(f"n{i}", gpu(use=i % 100)) for i in range(210)], status(HOSTILE, gpu(name=HOSTILE, use=100))
    )
    dead = workers.refusing()
    server = Server(jobmeter, "--hosts", f"{hosts},{dead}", "--sort", "gpu", "--interval", 60, "--timeout", 30)
    page, problems = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith(server.url) or problems.append(request.url))
    page.goto(server.url)
    names = page.locator("tbody th")
    expect(names).to_have_count(200, **SOON)
    assert names.all_text_contents()[:3] == [HOSTILE, "n99", "n199"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("button", has_text="Show all 212").click()
    page.locator("button", has_text="GPU use").click()
    shown = names.all_text_contents()
    assert (shown[:3], shown[-1]) == (["n0", "n100", "n200"], dead)
    page.locator("button", has_text="30 idle").click()
    page.locator("input").fill("N20 model")
    expect(names).to_have_text([f"n20{i}" for i in range(10)])
    page.locator("button", has_text="1 dead").click()
    expect(page.get_by_text("No worker matches.")).to_be_visible()
    page.close()
    assert problems == []


@pytest.mark.plain_only
@pytest.mark.costly
def test_every_column_shows_on_a_laptop(jobmeter, workers, browser):
    cards = [gpu(i, 70, 80, 100, ["switch"], name="NVIDIA H100 80GB HBM3", power_watts=700) for i in range(8)]
    sick = status("render02", problems=[{"reason": "the driver and its library do not match, as after an update"}])
    hosts = workers.hosts(status("render01", *cards, memory_total_bytes=2 << 40), sick)
    server = Server(jobmeter, "--hosts", f"{hosts},{workers.refusing()}", "--interval", 60, "--timeout", 30)
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(server.url)
    expect(page.locator("tbody th")).to_have_count(3, **SOON)
    assert page.locator(".table").evaluate("table => table.scrollWidth - table.clientWidth") == 0
    page.close()
