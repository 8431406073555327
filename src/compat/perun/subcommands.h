/* A subcommand of perun is one file, and one row in the table in perun.c. */
#pragma once

#include "command/command.h"
#include "compat/perun/config.h"

struct perun_subcommand {
    /* Its name is "perun NAME". Flags are declared with '-', and also answer to '_'. One that is named after a key of
     * the configuration sets that key. A placeholder that ends with "..." takes all words up to the next option. */
    struct command command;
    int (*run)(struct invocation *invocation, struct perun_config *config);
    bool ends_flags_at_operand;
    bool is_internal; /* Only the Python package calls it, so the help leaves it out. */
};

extern const struct perun_subcommand perun_export_subcommand;
extern const struct perun_subcommand perun_showconf_subcommand;
extern const struct perun_subcommand perun_monitor_subcommand, perun_sensors_subcommand, perun_metadata_subcommand,
    perun_plan_subcommand, perun_session_subcommand, perun_follow_subcommand;
