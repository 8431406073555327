/* The viewer command under xprofiler's name and flags. */
#include "cli/viewer/subcommands.h"
#include "compat/xprofiler/flags.h"

extern const struct command xprofiler_command;

static int xprofiler(int argc, char **argv)
{
    return viewer_dispatch(&(struct viewer_dialect){&xprofiler_command, xprofiler_translate, xprofiler_print_flags},
                           argc, argv);
}

const struct command xprofiler_command = {
    .name = "xprofiler",
    .operands = "SUBCOMMAND ...",
    .summary = "viewer, with the command line of xprofiler",
    .description =
        "Does what 'jobmeter viewer' does, with xprofiler's options and its table. A link to jobmeter that is "
        "named xprofiler does the same. xprofiler's capture and register are not part of it.",
    .examples = "  jobmeter xprofiler create -l gs://bucket/logs -z us-central1-a\n"
                "  jobmeter xprofiler -a list\n"
                "  jobmeter xprofiler delete -z us-central1-a -l gs://bucket/logs\n",
    .flags = (const struct flag[]){{"abbrev", 'a', NULL, "print only names, one a line"}, {NULL}},
    .print_more_help = xprofiler_print_flags,
    .subcommand = viewer_subcommand,
    .run_words = xprofiler,
    .answers_to_a_link = true,
};
