"""`fleet` and `fit` with the real Prometheus, which scrapes real agents."""

import base64
import json
import re
import socket
import urllib.request

import pytest

from helpers.agents import Agent, Prometheus
from helpers.harness import BUILD, Jobmeter, StandInGpus, wait_until
from stand_ins.workers import Workers

MOVING = ("age_seconds", "cpu_percent", "memory_used_bytes", "state", "gpus")


@pytest.fixture
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    runner = Jobmeter(BUILD / "jobmeter", folder)

    def start(name, script):
        (folder / name).mkdir()
        gpus = StandInGpus(folder / name)
        gpus.set(script, total_mib=24576)
        return Agent(runner, "--host-name", name, interval=2, env=gpus.env)

    links = {"0.nvlinks": "1", "1.nvlinks": "0", "2.mig_slots": "0,1"}
    try:
        agents = {
            "linked": start("linked", links | {"gpus": 3, "utilization": 80, "used_mib": 2048}),
            "broken": start("broken", {"fail.nvmlInit_v2": 18}),
            "dying": start("dying", {}),
        }
        with Workers() as workers:
            frozen = Agent(runner, "--host-name", "frozen").ask("/metrics").text
            frozen = re.sub(r"(?m)^(jobmeter_sample_age_seconds) .*", r"\1 300", frozen).encode()
            jobs = {
                "farm": [*(agent.address for agent in agents.values()), workers.add(frozen)],
                "again": [agents["linked"].address],
                "jobmeter-new": [workers.refusing()],
                "others": [workers.refusing(), workers.add(b"other_metric 1\n")],
            }
            scrapes = [{"job_name": job, "static_configs": [{"targets": targets}]} for job, targets in jobs.items()]
            config = {"global": {"scrape_interval": "1s"}, "scrape_configs": scrapes}
            (folder / "prometheus.yml").write_text(json.dumps(config))
            with Prometheus(folder) as prometheus:
                prometheus.wait_for("count(up) == 8 and count(jobmeter_host_info) == 5")
                agents["dying"].stop()
                prometheus.wait_for("count(up == 0) == 3 and count(jobmeter_gpu_nvlinks) == 4")
                prometheus.agents, prometheus.jobs = agents, jobs
                yield prometheus
    finally:
        runner.kill_everything()


def ask(jobmeter, *words):
    found = json.loads(jobmeter(*words, "--format", "json", "--timeout", 60).stdout)
    return {worker["host"]: worker for worker in found}


def until(jobmeter, states, *flags):
    """On a loaded machine, a scrape can miss its second."""

    def reached():
        found = ask(jobmeter, "fleet", *flags)
        return {host: worker["state"] for host, worker in found.items()} == states and found

    return wait_until(reached, 60)


def check_it_tells_what_the_agents_tell(jobmeter, farm):
    states = {"linked": "busy", "broken": "degraded", "dying": "dead", "frozen": "stale"}
    states[farm.jobs["jobmeter-new"][0]] = "dead"
    found = until(jobmeter, states, "--prometheus", f"{farm.url}/graph?g0.expr=up")
    assert found["frozen"]["cpu_count"] is found["dying"]["gpu_percent"] is found["broken"]["gpu_count"] is None

    direct = until(jobmeter, {"linked": "busy"}, "--hosts", farm.agents["linked"].address)["linked"]
    assert found["linked"] | dict.fromkeys(MOVING) == direct | dict.fromkeys(MOVING)
    assert 0 <= found["linked"]["cpu_percent"] <= 100 and found["linked"]["memory_used_bytes"] > 0
    for ours, theirs in zip(found["linked"]["gpus"], direct["gpus"], strict=True):
        slices = [{key: part[key] for key in ours["mig_slices"][0]} for part in theirs["mig_slices"] or []]
        assert ours == {key: theirs[key] for key in ours} | {"mig_slices": slices or None}

    fits = ask(jobmeter, "fit", "--prometheus", farm.url, "--vram", "40GiB", "--pool-nvlink")
    assert [card["index"] for card in fits["linked"]["gpus"]] == [0, 1]


def check_selector_and_age(jobmeter, farm):
    flags = "fleet", "--prometheus", farm.url.removeprefix("http://"), "--selector"
    assert list(ask(jobmeter, *flags, '{job=~"ag.in$"}')) == ["linked"]
    assert until(jobmeter, {"linked": "stale"}, *flags[1:], 'job="again"', "--stale-after", "1ms")
    assert "no jobmeter agent" in jobmeter(*flags, 'job="others"', status=1).stderr
    assert "parse error" in jobmeter(*flags, "job=farm", status=1).stderr


def check_the_page_starts_with_the_past(jobmeter, farm):
    farm.wait_for("count_over_time(jobmeter_gpu_utilization_ratio[1m]) > 5")
    flags = "--prometheus", farm.url, "--listen", "127.0.0.1:0", "--interval", 0.6, "--history", "1m"
    url = jobmeter.start("fleet", "--serve", *flags).stderr.readline().split()[-1]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/workers") as response:
        lines = {worker["host"]: worker["history"] for worker in json.load(response)["workers"]}
    assert lines["linked"]["gpu_percent"].count(80) >= 4 and set(lines["linked"]["gpu_percent"]) <= {80, None}
    assert all(len(line) == 60 and line.count(None) <= 56 for line in lines["linked"].values())
    assert set(lines["frozen"]["cpu_percent"]) == {None}


@pytest.mark.sanitized_only
def test_a_farm_behind_prometheus(jobmeter, farm):
    """One test, since Prometheus takes 5 s to find its targets, and would start in each of pytest's processes."""
    check_it_tells_what_the_agents_tell(jobmeter, farm)
    check_selector_and_age(jobmeter, farm)
    check_the_page_starts_with_the_past(jobmeter, farm)


def test_no_prometheus_is_a_failure(jobmeter, workers):
    garbled, proxy = workers.add(b"hello"), workers.add(b"")
    for address, cause in (workers.refusing(), "Connection refused"), (garbled, "not that of its API"):
        for flags in (), ("--serve", "--listen", "127.0.0.1:0"):
            url = f"http://me:secret@{address}"
            said = jobmeter(
                "fleet", "--prometheus", url, *flags, status=1, env={"http_proxy": f"http://{proxy}"}
            ).stderr
            assert said.count(cause) == 1 and "secret" not in said
    assert f"Basic {base64.b64encode(b'me:secret').decode()}" in dict(workers.requests)[garbled]
    assert proxy not in dict(workers.requests)
    with socket.create_server(("127.0.0.2", 0)) as other:
        url = f"127.0.0.2:{other.getsockname()[1]}"
        jobmeter("fleet", "--prometheus", url, status=1, env={"http_proxy": f"http://{proxy}"})
    assert proxy in dict(workers.requests)
