#include "compat/perun/ini.h"
#include "compat/perun/subcommands.h"

#include <stdio.h>

static int showconf(struct invocation *invocation, struct perun_config *config)
{
    (void)invocation;
    struct buffer text = {0};
    ini_append(&text, &config->document);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return 0;
}

const struct perun_subcommand perun_showconf_subcommand = {
    {
        .name = "perun showconf",
        .summary = "print the configuration, as an INI file",
        .description = "Prints the configuration that comes of perun's defaults, ~/.config/perun.ini, ./.perun.ini, "
                       "the file after -c and the PERUN_ variables, of which the later counts.",
        .examples = "  jobmeter perun showconf --default > .perun.ini\n",
        .flags = (const struct flag[]){{"default", 0, NULL, "print perun's defaults"}, {NULL}},
    },
    showconf,
};
