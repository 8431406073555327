#include "cli/commands.h"

#include "base/text.h"

#include <stdio.h>

extern const struct command run_command, attach_command, mark_command, report_command, list_command, compare_command,
    sensors_command, metadata_command, config_command, viewer_command, xprofiler_command;
extern const struct command perun_command, workload_analyzer_command;
extern const struct command status_command, top_command, agent_command;
extern const struct command fleet_command, fit_command;
extern const struct command gather_command, stacks_command;

const struct command *const command_table[] = {
    &run_command,
    &attach_command,
    &report_command,
    &stacks_command,
    &list_command,
    &compare_command,
    &gather_command,
    &mark_command,
    &sensors_command,
    &metadata_command,
    &config_command,
    &status_command,
    &top_command,
    &agent_command,
    &fleet_command,
    &fit_command,
    &viewer_command,
    &perun_command,
    &workload_analyzer_command,
    &xprofiler_command,
    NULL,
};

const char help_overview_examples[] = "  jobmeter run -- python3 train.py      record a job and print its summary\n"
                                      "  jobmeter report --format json         the latest run, for scripts\n"
                                      "  jobmeter sensors                      what can be measured on this machine\n";

const struct command *command_find(const char *name)
{
    for (const struct command *const *command = command_table; *command; command++)
        if (text_equal((*command)->name, name))
            return *command;
    return NULL;
}

void help_print_overview(void)
{
    puts("jobmeter says what a job really used, what held it back, and what to change.\n\n"
         "Usage: jobmeter COMMAND [options]\n\nCommands:");
    for (const struct command *const *command = command_table; *command; command++)
        printf("  %-19s%s\n", (*command)->name, (*command)->summary);
    printf("\nExamples:\n%s\n", help_overview_examples);
    puts("'jobmeter COMMAND --help' explains a command. 'jobmeter --version' gives the\nversion.");
}
