"""The files in integrations/prometheus and integrations/systemd, with the real Prometheus and real agents."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from helpers.agents import Agent, Prometheus, make_certificate, server_program
from helpers.harness import BUILD, MIB, ROOT, StandInGpus, wait_until

FILES = ROOT / "integrations" / "prometheus"
UNITS = ROOT / "integrations" / "systemd"
pytestmark = pytest.mark.plain_only


def test_configuration_and_rules_pass_promtool():
    for words in "check config prometheus.yml", "test rules alerts_test.yml":
        subprocess.run([server_program("promtool"), *words.split()], cwd=FILES, check=True)
    fired = re.findall(r"alertname: (\w+)\n", (FILES / "alerts_test.yml").read_text())
    assert set(fired) == set(re.findall(r"alert: (\w+)", (FILES / "alerts.yml").read_text()))


def configure(folder, addresses):
    """The shipped files, with their optional lines in force and their waits cut short."""
    text = (FILES / "prometheus.yml").read_text()
    (folder / "prometheus.yml").write_text(re.sub(r"#(?=\w)", "", text).replace("15s", "500ms"))
    (folder / "alerts.yml").write_text(re.sub(r"for: \d+m", "for: 0s", (FILES / "alerts.yml").read_text()))
    (folder / "workers.yml").write_text(json.dumps([{"targets": addresses}]))


@pytest.mark.costly
def test_dashboard_and_alerts_on_a_farm(jobmeter, tmp_path):
    cert, key = make_certificate(tmp_path, "ca")
    (tmp_path / "token").write_text("s3cret\n")

    def worker(name, script):
        (tmp_path / name).mkdir()
        gpus = StandInGpus(tmp_path / name)
        gpus.set(script, total_mib=40000)
        flags = "--token-file", tmp_path / "token", "--cert", cert, "--key", key
        return Agent(jobmeter, *flags, interval=0.5, env=gpus.env).address, gpus

    links = {"0.nvlinks": "1", "1.nvlinks": "0", "rising_138": 1e6, "rising_139": 1e6}
    busy, _ = worker("busy", links | {"gpus": 2, "utilization": 90, "used_mib": 10000, "power": 300})
    sick, sick_gpus = worker("sick", {"gpus": 2, "0.used_mib": 39000, "0.temperature": 91})
    broken, _ = worker("broken", {"fail.nvmlInit_v2": 18})
    gone = Agent(jobmeter)
    gone.stop()
    configure(tmp_path, [busy, sick, broken, gone.address])
    dashboard = json.loads((FILES / "grafana-dashboard.json").read_text())

    with Prometheus(tmp_path) as prometheus:
        prometheus.wait_for("count(count_over_time(jobmeter_gpu_xid_errors_total[1m]) > 1) == 4")
        sick_gpus.set({"1.xids": 79, "1.fail": 15})
        expected = dict.fromkeys(
            ["GpuIdleButHeld", "GpuHot", "GpuNearlyOutOfMemory", "GpuXidError", "GpuNotRead"], sick
        )
        expected |= {"GpuDriverFailing": broken, "JobmeterAgentDown": gone.address}

        def settled():
            """A past moment, so that a scrape that times out on a loaded machine cannot change what is seen."""
            moment = time.time() - 1
            alerts = {(alert["alertname"], alert["instance"]) for alert, _ in prometheus.query("ALERTS", time=moment)}
            whole = "sum(up) == 3 and sum(jobmeter_gpu_up) == 3 and count(jobmeter_gpu_nvlink_sent_bytes_per_second)"
            return alerts == set(expected.items()) and prometheus.query(whole, time=moment) and moment

        moment = wait_until(settled, 60)

        def run(target):
            expression = target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
            rows = prometheus.query(expression, time=moment)
            assert rows, expression
            return {labels.get("instance"): value for labels, value in rows}

        shown = {(panel["type"], panel["title"]): list(map(run, panel["targets"])) for panel in dashboard["panels"]}
        choices = re.fullmatch(r"label_values\((.*), (\w+)\)", dashboard["templating"]["list"][1]["query"])
        assert len(prometheus.api(f"label/{choices[2]}/values", **{"match[]": choices[1]})) == 4

    assert [values[0][None] for (kind, _), values in shown.items() if kind == "stat"] == [3, 1, 3, 1, 0.6, 670]
    state, cpu, memory, *gpu_columns = shown["table", "Workers"]
    assert state == {busy: 1, sick: 2, broken: 1, gone.address: 0}
    assert 0 <= cpu[busy] <= 1 and 0 < memory[busy] < 1 and gone.address not in cpu
    assert [column[busy] for column in gpu_columns] == [2, 0.9, 20000 * MIB, 80000 * MIB, 40, 600, 2]
    assert shown["timeseries", "VRAM in use"] == [{busy: 0.25, sick: 0.975}]


@pytest.fixture
def installed():
    """An installation that every user can reach."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for source, target in ("jobmeter", "bin"), ("libexec/jobmeter/jobmeter-agent", "libexec/jobmeter"):
            (folder / target).mkdir(parents=True)
            shutil.copy(BUILD / source, folder / target)
        yield folder


def test_systemd_accepts_the_unit(installed):
    unit = installed / "jobmeter-agent.service"
    (installed / "jobmeter-agent.service.d").mkdir()
    for name, target in (unit.name, unit), ("network.conf", installed / "jobmeter-agent.service.d" / "network.conf"):
        target.write_text((UNITS / name).read_text().replace("=jobmeter agent", f"={installed}/bin/jobmeter agent"))
        result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert result.returncode == 0 and "jobmeter" not in result.stdout + result.stderr


def test_the_command_of_the_unit_needs_no_privileges(jobmeter, installed):
    assert "\nDynamicUser=yes\n" in (UNITS / "jobmeter-agent.service").read_text()
    command = re.findall(r"ExecStart=(.+)", (UNITS / "network.conf").read_text())[0]
    flags = shlex.split(
        command.replace("${CREDENTIALS_DIRECTORY}", str(installed)).replace("0.0.0.0:9612", "127.0.0.1:0")
    )
    (installed / "token").write_text("s3cret")
    shutil.copytree(BUILD / "tests" / "nvml", installed / "nvml")
    StandInGpus(installed).set(utilization=33, processes=f"{os.getpid()}:5")
    jobmeter.program = installed / "bin" / "jobmeter"
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs", "--bounding-set=-all"]
    env = {"LD_LIBRARY_PATH": f"{installed}/nvml", "STAND_IN_NVML": f"{installed}/gpus.txt"}
    jobmeter.env["XDG_CONFIG_HOME"] = str(installed)
    agent = Agent(jobmeter, *flags[2:], prefix=nobody if os.geteuid() == 0 else [], env=env, cwd="/")
    (gpu,) = json.loads(agent.ask("/status", headers={"Authorization": "Bearer s3cret"}).text)["gpus"]
    assert (gpu["utilization_percent"], gpu["processes"][0]["pid"]) == (33, os.getpid())
    agent.stop()
