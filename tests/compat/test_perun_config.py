"""jobmeter perun's configuration, beside real perun and Python's configparser."""

import configparser
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import real_perun


def parse(*texts):
    parser = configparser.ConfigParser(allow_no_value=True)
    for text in texts:
        parser.read_string(text)
    return parser


@pytest.mark.plain_only
def test_defaults_and_the_order_of_sources_are_those_of_real_perun(jobmeter):
    assert jobmeter("perun", "showconf", "--default").stdout == real_perun.perun(jobmeter, "showconf", "--default")
    (jobmeter.home / ".config").mkdir()
    (jobmeter.home / ".config/perun.ini").write_text("[post-processing]\npue=1.1\nprice_unit: $ ; kept\nprice_factor=1")
    (jobmeter.folder / ".perun.ini").write_text("[post-processing]\nPUE = 1.2\npower_overhead=7\n[mine]\nbare\n")
    (jobmeter.folder / "other.ini").write_text("[post-processing]\npower_overhead=8\n[output]\nformat=csv\nrun_id=5%%")
    arguments, env = ("-c", "other.ini", "--log_lvl", "ERROR", "showconf"), {"PERUN_FORMAT": "bench", "PERUN_BYTE": ""}
    assert jobmeter("perun", *arguments, env=env).stdout == real_perun.perun(jobmeter, *arguments, env=env)


@pytest.mark.sanitized_only
def test_showconf_reads_back_unchanged(jobmeter):
    env = {"PERUN_PRICE_UNIT": "100%", "PERUN_EXCLUDE_SENSORS": "CPU_ " * 20_000 + "RAM", "PERUN_APP_NAME": "a\nb"}
    text = jobmeter("perun", "showconf", env=env).stdout
    (jobmeter.folder / ".perun.ini").write_text(text)
    assert jobmeter("perun", "showconf").stdout == text
    assert parse(text)["post-processing"]["price_unit"] == "100%"
    assert parse(text)["monitor"]["exclude_sensors"] == env["PERUN_EXCLUDE_SENSORS"]


LINES = st.tuples(
    st.sampled_from(["", "", "", " ", "\t "]),
    st.sampled_from(
        ["[output]", "[DEFAULT]", "[a] ]x", "[]", "", "# no", "; no", "bare", "= 1", "Run_ID : a = b # c", "run_id ="]
        + ["app_name = %(RUN_ID)s-%%", "app_name=5%", "app_name = %(app_name)s", "x: é", "data_out=%(x)s/%(format)s"]
    ),
).map("".join)


@pytest.mark.plain_only
@settings(max_examples=25)
@given(st.lists(LINES, max_size=7), st.sampled_from(["\n", "\r\n"]))
def test_a_file_means_what_it_means_to_configparser(jobmeter, lines, ending):
    lines = ["[output]", *lines]
    (jobmeter.folder / ".perun.ini").write_bytes(ending.join(lines).encode())
    result = jobmeter("perun", "showconf", status=None)
    try:
        parser = parse(jobmeter("perun", "showconf", "--default").stdout, "\n".join(lines))
        for key in "run_id", "app_name", "data_out":
            parser.get("output", key)
    except (configparser.Error, AttributeError, TypeError):
        assert result.returncode == 1 and ".perun.ini" in result.stderr
    else:
        parser.write(expected := io.StringIO())
        assert result.stdout == expected.getvalue()


@pytest.mark.sanitized_only
def test_older_names_count_and_bad_values_give_the_default(jobmeter):
    (jobmeter.folder / ".perun.ini").write_text(
        "[monitor]\nsampling_rate = 5\n[benchmarking.units]\npower = k\n[post-processing]\npue = 0.5\n"
        "price_factor\u00a0=\u00a02\u00a0\n"
        "[benchmarking]\nrounds\n[debug]\nlog_lvl = WARN\n"
    )
    result = jobmeter("perun", "showconf", env={"PERUN_MONITOR_FORMAT": "csv"})
    for line in "sampling_period = 5", "watt = k", "pue = 1.0", "rounds = 1", "format = csv", "log_lvl = WARNING":
        assert line in result.stdout.splitlines()
    assert "price_factor = 2" in result.stdout.splitlines()
    assert "./.perun.ini: '0.5' is not a valid pue" in result.stderr and "valid rounds" in result.stderr
    assert jobmeter("perun", "-l", "ERROR", "showconf").stderr == ""
    assert jobmeter("perun", "--log_file", "logs/perun.log", "showconf").stderr == ""
    assert "[WARNING] ./.perun.ini: '0.5'" in (jobmeter.folder / "logs/perun.log").read_text()
    assert "no configuration file typo.ini" in jobmeter("perun", "-c=typo.ini", "showconf").stderr


@pytest.mark.sanitized_only
def test_link_help_and_wrong_usage(jobmeter):
    link = jobmeter.home / "perun"
    link.symlink_to(jobmeter.program)
    jobmeter.program = link
    assert jobmeter("--version").stdout.startswith("perun 1.0.0 ")
    assert "showconf" in jobmeter().stdout and "--default" in jobmeter("showconf", "-h").stdout
    assert "unknown subcommand 'moniter'" in jobmeter("moniter", status=2).stderr
    assert "unknown option --defaults" in jobmeter("showconf", "--defaults", status=2).stderr
    assert "'LOUD' is not a valid log_lvl" in jobmeter("-l", "LOUD", "showconf", status=2).stderr
