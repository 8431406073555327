"""Native stacks where the files are loaded late, replaced, hidden or damaged."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers.harness import wait_until
from helpers.native_programs import Job, build_program, frames_at, functions_of, marked_place

LIBRARY = "gcc -O2 -g -shared -fPIC"


@pytest.fixture
def chain(tmp_path):
    return build_program("gcc -O2 -g -pthread -Wl,--no-as-needed -ldl", "chain.c", tmp_path / "chain")


@pytest.fixture
def library(tmp_path):
    return build_program(LIBRARY, "library.c", tmp_path / "library.so")


@pytest.fixture
def impostor(tmp_path):
    """It has another name at the same address."""
    return build_program(f"{LIBRARY} -DINNER=in_impostor", "library.c", tmp_path / "impostor.so")


def held_files(jobmeter):
    (pid,) = (pid for pid in jobmeter.processes() if os.path.realpath(f"/proc/{pid}/exe").endswith("jobmeter-profile"))
    targets = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True).stdout
    return targets + Path(f"/proc/{pid}/maps").read_text()


def test_a_library_that_is_loaded_late_is_named_and_not_held(jobmeter, chain, library):
    job = Job(jobmeter, "sh", "-c", f"{chain} loaded block {library}; cat")
    job.wait_for(";main;loaded;read")
    job.send("x")
    job.wait_for(";main;loaded;enter_library;in_library;stay;read")
    job.send("x")
    wait_until(lambda: str(library) not in held_files(jobmeter) and str(chain) not in held_files(jobmeter))


@pytest.mark.parametrize("may_follow_links", [False, pytest.param(True, marks=pytest.mark.costly)])
def test_a_replaced_library_gives_no_names_of_the_new_one(jobmeter, chain, library, impostor, may_follow_links):
    is_root = os.geteuid() == 0
    if may_follow_links and not is_root:
        pytest.skip("only root may open a file that was deleted")
    prefix = ["setpriv", "--bounding-set", "-all"] if is_root and not may_follow_links else []
    job = Job(jobmeter, chain, "loaded", "block", library, impostor, prefix=prefix)
    job.send("x")
    (stack,) = job.wait_for(";stay;read")
    assert ("in_library;stay" if may_follow_links else "missing];[library.so];stay") in functions_of(stack)


@pytest.mark.costly
def test_a_deleted_program_keeps_its_names(jobmeter, chain):
    job = Job(jobmeter, "sh", "-c", f"exec 3<{chain}; rm {chain}; exec /proc/self/fd/3 plain block")
    assert marked_place("middle") in job.wait_for(";main;plain;middle;inlined;stay;read")[0]


@pytest.mark.costly
def test_a_file_is_read_as_the_job_sees_it(jobmeter, chain, library, impostor, unshare):
    script = f"mount --bind {library} {impostor} && exec {chain} loaded block {impostor}"
    job = Job(jobmeter, *unshare("--mount"), "sh", "-c", script)
    job.send("x")
    job.wait_for(";main;loaded;enter_library;in_library;stay;read")


@pytest.mark.costly
def test_a_file_that_may_be_on_a_server_is_not_held_between_samples(jobmeter, chain, tmp_path, unshare):
    """Like NFS, ramfs is not among the file systems that are known to be local."""
    folder = tmp_path / "server"
    folder.mkdir()
    jobmeter.env["JOBMETER_OUTPUT_DIR"] = str(tmp_path / "results")
    script = f'mount -t ramfs none {folder} && cp {chain} {folder} && cd {folder} && exec "$@"'
    job = Job(jobmeter, "./chain", "plain", "block", prefix=[*unshare("--mount"), "sh", "-c", script, "-"])
    job.wait_for(";main;plain;middle;inlined;stay;read")
    assert str(folder) not in held_files(jobmeter)


@pytest.mark.parametrize("mount", ["-t tmpfs none", pytest.param("--bind .", marks=pytest.mark.costly)])
def test_a_file_on_a_mount_that_the_job_may_remove_is_not_held(jobmeter, chain, tmp_path, unshare, mount):
    folder = tmp_path / "mounted"
    folder.mkdir()
    script = f"mount {mount} {folder} && cp {chain} {folder}/copy && exec {folder}/copy plain block"
    Job(jobmeter, *unshare("--mount"), "sh", "-c", script).wait_for(";main;plain;middle;inlined;stay;read")
    assert str(folder) not in held_files(jobmeter)


@pytest.mark.costly
@pytest.mark.plain_only
def test_a_large_file_is_not_charged_as_memory(jobmeter, chain):
    """The limit on data counts the same mappings as strict overcommit does."""
    os.truncate(chain, 1 << 30)
    Job(jobmeter, chain, "plain", "block").wait_for(";main;plain;middle;inlined;stay;read")
    status = Path(f"/proc/{jobmeter.pid_of('jobmeter-prof')}/status").read_text()
    assert int(re.search(r"VmData:\s*(\d+)", status)[1]) < 50_000


def test_each_problem_with_a_file_keeps_its_reason_and_shows_no_secret(jobmeter, chain, library, impostor, tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(2 << 20))
    subprocess.run(["objcopy", f"--add-section=.debug_macinfo={tmp_path}/zeros", chain], check=True)
    subprocess.run(["objcopy", "--compress-debug-sections", chain], check=True)
    jobmeter.env["API_TOKEN"] = secret = "plum-tree-harbour"
    library = library.rename(tmp_path / f"for-{secret}.so")
    prefix = ["setpriv", "--bounding-set", "-all"] if os.geteuid() == 0 else []
    job = Job(jobmeter, chain, "loaded", "block", library, impostor, prefix=prefix)
    assert "loaded (chain)" in job.wait_for(";main;loaded;read")[0]
    job.send("x")
    job.wait_for(";stay;read")
    job.end()
    native = jobmeter.report()["profile"]["layers"]["native"]
    assert "the code in chain lacks lines" in native["reason"] and "-g1" in native["fix"]
    assert "the code in for-***.so has no names" in native["reason"]


def symbols_of(path):
    lines = subprocess.check_output(["nm", "-S", "--defined-only", path], text=True).splitlines()
    return {words[3]: (int(words[0], 16), int(words[1], 16)) for words in map(str.split, lines) if len(words) == 4}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_separate_debug_information_counts_only_if_it_matches(build, tmp_path, impostor, build_id):
    library = build_program(f"{LIBRARY} -Wl,--build-id={build_id}", "library.c", tmp_path / "library.so")
    address, _ = symbols_of(library)["in_library"]
    debug = tmp_path / "library.debug"
    subprocess.run(["objcopy", "--only-keep-debug", library, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library], check=True)
    ((function, language, place),) = frames_at(build, library, [address])
    assert (function, language) == ("in_library", "c")
    assert "library.c:" in place

    subprocess.run(["objcopy", "--only-keep-debug", impostor, debug], check=True)
    assert frames_at(build, library, [address]) == [["", "native", ":0"]]
    debug.unlink()
    os.mkfifo(debug)
    assert frames_at(build, library, [address]) == [["", "native", ":0"]]


# Each of its 34 levels of templates doubles the demangled name.
EXPLODING = "_Z1fI1PI" + "S0_I" * 33 + "1A" + "".join(f"S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY") + "Evv"
NAMES = {
    EXPLODING: (EXPLODING, "native"),
    "solve.isra.0.cold": ("solve", "native"),
    "main.main.func1": ("main.main.func1", "native"),
    "__grid_MOD_relax.constprop.0": ("grid::relax", "fortran"),
    "_ZN4grid5relaxB5cxx11EPdi.part.0": ("grid::relax", "c++"),
    "_ZN4GridlsEi": ("Grid::operator<<", "c++"),
    "_ZZNK4Grid5relaxEdENKUliE_clEi": ("Grid::relax::{lambda#1}::operator()", "c++"),
    "_ZN4grid5relax17h0123456789abcdefE.llvm.123": ("grid::relax", "rust"),
    "_Zbroken": ("_Zbroken", "native"),
    "__libc_read __read read": ("read", "native"),
    "PMPI_Send MPI_Send": ("MPI_Send", "native"),
}


def test_names_are_short_and_end_with_their_symbols(build, tmp_path):
    source = tmp_path / "names.s"
    with source.open("w") as out:
        for aliases in NAMES:
            for name in aliases.split():
                print(f".globl {name}\n.type {name}, %function\n.size {name}, 8\n{name}:", file=out)
            print(".zero 16", file=out)
    library = build_program("gcc -shared -nostdlib", source, tmp_path / "names.so")
    starts = [symbols_of(library)[aliases.split()[0]][0] for aliases in NAMES]
    assert [tuple(frames[:2]) for frames in frames_at(build, library, starts)] == list(NAMES.values())
    assert {frames[0] for frames in frames_at(build, library, [start + 8 for start in starts])} == {""}


@pytest.mark.parametrize("compiler", ["gcc -gdwarf-5", "gcc -gdwarf-3", "clang -g"])
def test_lines_agree_with_addr2line(build, tmp_path, compiler):
    program = build_program(f"{compiler} -O2 -pie -fPIE -pthread -DWITHOUT_DLOPEN", "chain.c", tmp_path / "chain")
    symbols = symbols_of(program)
    addresses = [symbols[name][0] + at for name in ("main", "middle", "stay") for at in range(symbols[name][1])]
    expected = subprocess.check_output(["addr2line", "-i", "-e", program, *map(hex, addresses)], text=True)
    places = [place for frames in frames_at(build, program, addresses) for place in frames[2::3]]
    assert len(places) > len(addresses)
    assert places == [line.split()[0].replace(":?", ":0") for line in expected.splitlines()]


@pytest.mark.sanitized_only
def test_damaged_files_do_no_harm(build, chain, tmp_path):
    generator = random.Random(1)
    addresses = [start for start, _ in symbols_of(chain).values()]
    whole = frames_at(build, chain, addresses)
    changes = 0
    for _ in range(15):
        data = bytearray(chain.read_bytes())
        for _ in range(generator.choice([20, 200])):
            data[generator.randrange(len(data))] = generator.choice([0, 255, generator.randrange(256)])
        (tmp_path / "damaged").write_bytes(data)
        changes += frames_at(build, tmp_path / "damaged", addresses) != whole
    assert changes


@pytest.mark.sanitized_only
def test_a_file_that_is_cut_short_while_open_is_known_to_be_damaged(build, chain, tmp_path):
    copy = shutil.copy(chain, tmp_path / "copy")
    assert subprocess.check_output([build / "tests" / "unwind_driver", "truncate", copy], text=True) == "damaged\n"


@pytest.mark.sanitized_only
@pytest.mark.parametrize(("seed", "count"), [(1, 500), pytest.param(2, 20_000, marks=pytest.mark.costly)])
def test_garbage_stacks_do_no_harm(build, seed, count):
    output = subprocess.check_output([build / "tests" / "unwind_driver", "garbage", str(seed), str(count)], timeout=300)
    frames, named = map(int, output.split())
    assert frames > count
    assert named > count / 10
