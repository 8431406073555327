"""Prometheus calls an answer a success even where a store behind it has failed."""

import json
import urllib.request

import pytest

from helpers.agents import Agent, Prometheus

UP = {"metric": {"instance": "a", "__name__": "up"}, "value": [0, "0"]}


@pytest.mark.plain_only
def test_a_failed_store_behind_the_real_prometheus_is_named(jobmeter, workers):
    agent = Agent(jobmeter, "--host-name", "here")
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "farm", "static_configs": [{"targets": [agent.address]}]}],
        "remote_read": [{"url": f"http://{workers.refusing()}/read", "read_recent": True}],
    }
    (jobmeter.folder / "prometheus.yml").write_text(json.dumps(config))
    with Prometheus(jobmeter.folder) as prometheus:
        prometheus.wait_for("jobmeter_host_info")
        source = "--prometheus", prometheus.url, "--timeout", 60
        for words in ("fleet",), ("fit", "--memory", "1MiB"):
            result = jobmeter(*words, *source)
            assert "here" in result.stdout
            assert "workers or figures may be missing" in result.stderr and "connection refused" in result.stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"warnings": ["no http://me:hunter2@store\x1b[2J"]}, "no http://me:***@store"),
        ({"isPartial": True}, "did not answer"),
        ({"warnings": ["PromQL info: metric might not be a counter", 7], "infos": ["x"], "isPartial": False}, None),
    ],
    ids=["warning", "victoriametrics", "remarks"],
)
def test_only_lost_data_is_warned_of(jobmeter, workers, more, cause):
    said = jobmeter("fleet", "--prometheus", workers.add({"data": {"result": [UP]}} | more)).stderr
    assert cause in said and "\x1b" not in said if cause else said == ""


def test_an_empty_part_is_not_taken_for_a_farm_without_agents(jobmeter, workers):
    address = workers.add({"data": {"result": []}, "warnings": ["no store matched"]})
    said = jobmeter("fleet", "--prometheus", address, status=1).stderr
    assert "no store matched" in said and "scrape configuration" not in said


@pytest.mark.plain_only
def test_the_page_gets_the_warning(jobmeter, workers):
    address = workers.add({"data": {"result": [UP]}, "warnings": ["store b is away"]})
    process = jobmeter.start("fleet", "--serve", "--listen", "127.0.0.1:0", "--prometheus", address)
    assert "their past: Prometheus's answer is incomplete" in process.stderr.readline()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    reading = json.load(direct.open(f"{process.stderr.readline().split()[-1]}/workers", timeout=20))
    assert (reading["error"], len(reading["workers"])) == (None, 1) and "store b is away" in reading["warning"]
