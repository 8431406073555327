#include "compat/perun/files/perun.h"
#include "compat/perun/subcommands.h"

static int export(struct invocation *invocation, struct perun_config *config)
{
    (void)config;
    if (invocation->operand_count != 2)
        return invocation_misuse(invocation, "export takes a file and a format");
    const char *format = invocation->operands[1], *id = invocation_flag(invocation, "id");
    if (!perun_is_format(format))
        return invocation_misuse(invocation, "unknown format '%s'; the formats are " PERUN_FORMAT_NAMES, format);
    struct error err = {0};
    return perun_export(invocation->operands[0], format, id && *id ? id : NULL, &err) < 0
               ? invocation_fail(invocation, &err)
               : 0;
}

const struct perun_subcommand perun_export_subcommand = {
    {
        .name = "perun export",
        .operands = "FILE FORMAT",
        .summary = "convert one of perun's files to another format",
        .description = "Reads the HDF5, JSON or pickle of perun 0.4 to 1.0, and writes beside it a file that is named "
                       "after the application. FORMAT is one of " PERUN_FORMAT_NAMES ". Text, csv and bench hold one "
                       "run, and the others all.",
        .examples = "  jobmeter perun export perun_results/train.hdf5 csv\n"
                    "  jobmeter perun export --id baseline perun_results/train.json bench\n",
        .flags = (const struct flag[]){{"id", 'i', "RUN_ID", "the run to write; by default the latest"}, {NULL}},
        .ignores_settings = true,
    },
    export,
};
