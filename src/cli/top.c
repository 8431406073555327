#include "base/file.h"
#include "command/command.h"
#include "fleet/options.h"
#include "store/runs.h"

#include <unistd.h>

#define DEFAULT_INTERVAL 1

/* Returns the path of a recording, or of the latest run in a folder or of a name, or else NULL. */
static char *find_run(const char *given, const struct settings *settings)
{
    char *path = NULL;
    struct found_runs runs = {0};
    runs_find_source(&runs, settings, given);
    if (runs.count)
        path = xstrdup(runs.items[runs.count - 1].path);
    else if (file_is_regular(given))
        path = xstrdup(given);
    runs_free(&runs);
    return path;
}

static int top(struct invocation *invocation)
{
    double interval = invocation_interval(invocation, DEFAULT_INTERVAL);
    if (interval < 0)
        return USAGE_STATUS;
    if (invocation->operand_count > 1)
        return invocation_misuse(invocation, "it shows one run at a time");
    struct error err = {0};
    char *run = invocation->operand_count ? find_run(invocation->operands[0], &invocation->settings) : NULL;
    if (invocation->operand_count && !run) {
        error_set(&err, "there is no run at or named '%s'", invocation->operands[0]);
        error_advise(&err, 0, "'jobmeter list' shows the runs.");
    } else if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        error_set(&err, "top needs a terminal");
        error_advise(&err, 0, "Use ssh -t or srun --pty. For a pipe or a file, there are 'status' and 'report'.");
    } else {
        options_exec("jobmeter-top", top_options_type(), &(struct top_options){interval, run}, &invocation->settings,
                     "Install libncurses-dev (Debian, Ubuntu) or ncurses-devel (Fedora, RHEL), and build jobmeter "
                     "again.",
                     &err);
    }
    free(run);
    return invocation_fail(invocation, &err);
}

const struct command top_command = {
    .name = "top",
    .operands = "[RUN]",
    .summary = "watch this machine, or a run in progress, in the terminal",
    .description = "Without RUN, it shows this machine, its GPUs and the processes on them. RUN is a run's folder, a "
                   "job's name or a recording; its nodes may be other machines. Tab chooses a table, the left and "
                   "right arrows its sorting, and r reverses that. The other arrows scroll, and q quits.",
    .examples = "  jobmeter top\n"
                "  jobmeter top train\n"
                "  jobmeter top jobmeter-results    # the latest run there\n",
    .flags = (const struct flag[]){{"interval", 'i', "SECONDS", "time between screens (default: 1)"}, {NULL}},
    .setting_groups = SETTINGS_FOLDER | SETTINGS_ROOTS,
    .run = top,
};
