#include "command/command.h"
#include "command/recording.h"

static int run(struct invocation *invocation)
{
    if (!invocation->operand_count)
        return invocation_misuse(invocation, "run needs a command, as in: jobmeter run -- python3 train.py");
    return recording_run(invocation, invocation->operands, NULL);
}

const struct command run_command = {
    .name = "run",
    .operands = "[--] COMMAND...",
    .summary = "record a command, and say what it used",
    .description =
        "Runs the command as if jobmeter were not there, records it in DIR/NAME/RUN_ID, and prints a summary "
        "on stderr. It ends as the command did; with 124 after --timeout or --on-hang stop, 125 if it could not start "
        "the "
        "command, and 126 or 127 as a shell does.",
    .examples = "  jobmeter run -- python3 train.py --epochs 10\n"
                "  jobmeter run --name baseline --interval 0.1 -- make -j8\n"
                "  jobmeter run --timeout 2h --summary json -- ./simulate\n"
                "  jobmeter run --rounds 5 --warmup-rounds 1 -- ./benchmark\n"
                "  jobmeter run -- sh -c 'zcat big.gz | sort > sorted'\n",
    .setting_groups = SETTINGS_ALL,
    .wraps_a_job = true,
    .run = run,
};
