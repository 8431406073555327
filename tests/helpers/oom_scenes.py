"""Jobs under a limit of 200 MiB, for the tests on this machine's cgroups and for those in tests/kernel."""

VICTIM = "known_use spike 400 0"
WAIT = "sleep 2; touch ready; until [ -e over ]; do sleep 0.1; done"

# A shell script and its status. Once it has made the file "ready", a neighbour is killed, and then "over" is made.
JOBS_BESIDE_A_VICTIM = {
    "holds a third of the limit": (f"known_use separate 70 1 600 & {WAIT}; kill $!; wait", 0),
    "holds most of the limit": (f"known_use separate 40 3 600 >&- 2>&- & {WAIT}; sleep 4", 0),
    "is killed later for another cause": (f"{WAIT}; sleep 6; kill -9 $$", 137),
}

# The arguments of `jobmeter run`, its status, and the label of its count of kills. While a victim's memory is being
# freed, the kernel may also kill the next process that asks for some. So no child's fate decides a script's status.
JOBS_WITH_A_VICTIM = {
    "the command": (VICTIM, 137, "measured"),
    "a child between two samples": (f"--interval 30s sh -c '{VICTIM}; true'", 0, "estimated"),
    "a child that samples saw": (
        "sh -c 'known_use separate 130 1 600 & sleep 3; known_use separate 100 1 3; true'",
        0,
        "estimated",
    ),
    "a child, after which files in memory are removed": (
        "sh -c 'head -c 130M /dev/zero > /dev/shm/oom-$$; known_use spike 100 0; rm /dev/shm/oom-$$; exit 1'",
        1,
        "estimated",
    ),
    "a child beside such files that samples saw": (
        "sh -c 'fallocate -l 170M /dev/shm/oom-$$; sleep 2; known_use spike 100 0; rm /dev/shm/oom-$$'",
        0,
        "estimated",
    ),
    "one of many workers": ("sh -c 'for i in 1 2 3 4 5 6; do known_use separate 40 1 5 & done; wait'", 0, "estimated"),
}
