"""The stacks of Go programs, and the findings that rest on them."""

import platform
import random
import re
import subprocess

import pytest

from helpers.native_programs import SOURCES, Job, build_program, frames_at, skip_without_perf

pytestmark = pytest.mark.costly


@pytest.fixture
def chain(tmp_path):
    return build_program("go build", "chain.go", tmp_path / "chain")


def section(program, name):
    """Its address, its offset and its size."""
    headers = subprocess.check_output(["readelf", "-SW", program], text=True)
    found = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", headers)
    return found and [int(number, 16) for number in found.groups()]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel does not show a blocked thread's link register")
@pytest.mark.parametrize("options", ["", "-trimpath -ldflags=-s", "-buildmode=pie"])
def test_a_thread_in_a_system_call_has_its_whole_stack(jobmeter, tmp_path, options):
    job = Job(jobmeter, build_program(f"go build {options}", "chain.go", tmp_path / "chain"))
    (stack,) = job.wait_for(
        r"^chain;runtime.goexit;runtime.main;main.main;main.middle;main.inlined;os.\(\*File\).Read;"
    )
    lines = (SOURCES / "chain.go").read_text().splitlines()
    for frame, name in zip(stack[4:6], ["middle", "inlined"], strict=True):
        (line,) = (number for number, text in enumerate(lines, 1) if f"Line of {name}." in text)
        assert frame.endswith(f"chain.go:{line})")


@pytest.mark.parametrize("goroutines", [1, 4])
def test_the_hot_function_is_named_and_the_runtime_is_not_blamed(jobmeter, chain, goroutines):
    skip_without_perf()
    summary = jobmeter.record("--", chain, str(goroutines)).summary
    findings, profile = summary["findings"], summary["profile"]
    assert not {"polling", "lock_contended", "straggler_worker"} & {finding["id"] for finding in findings}
    assert next(row["function"] for row in profile["hotspots"] if row["own"]) == "main.count"
    if profile["queued_seconds"] > 2 * profile["running_seconds"]:
        pytest.skip("the machine is so busy that many samples have no stack")
    assert "main.count" in [finding["code"][0]["function"] for finding in findings if finding["code"]]


def test_lines_agree_with_go(build, chain):
    address, offset, size = section(chain, ".text")
    places = random.Random(1).sample(range(0, size, 4), 2000)
    text = "".join(f"{address + place:x}\n" for place in places)
    expected = subprocess.check_output(["go", "tool", "addr2line", chain], input=text, text=True).splitlines()[1::2]
    found = frames_at(build, chain, [offset + place for place in places])
    # The padding between functions has no line.
    pairs = [(frames[2], line) for frames, line in zip(found, expected, strict=True) if re.search(r":[1-9]\d*$", line)]
    assert len(pairs) > 1500
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


@pytest.mark.sanitized_only
def test_damaged_tables_do_no_harm(build, chain, tmp_path):
    generator = random.Random(1)
    _, start, size = section(chain, ".text")
    addresses = generator.sample(range(start, start + size), 500)
    whole = frames_at(build, chain, addresses)
    changes = 0
    for attempt in range(40):
        data = bytearray(chain.read_bytes())
        names = [".gopclntab"] if attempt % 2 else [".go.module", ".noptrdata"]
        _, start, size = next(filter(None, (section(chain, name) for name in names)))
        for _ in range(size // generator.choice([30, 300])):
            data[start + generator.randrange(size)] = generator.choice([0, 255, generator.randrange(256)])
        (tmp_path / "damaged").write_bytes(data)
        changes += frames_at(build, tmp_path / "damaged", addresses) != whole
    assert changes
