#include "base/text.h"
#include "command/command.h"

#include <stdio.h>
#include <string.h>

static void print_value(const char *key, const char *text)
{
    size_t length = strlen(text);
    const char *quote = "";
    if (strpbrk(text, "#;") || strchr("\"' \t", text[0]) || strchr(" \t", text[length - 1]))
        quote = strchr(text, '"') ? "'" : "\"";
    printf("%s = %s%s%s\n", key, quote, text, quote);
}

static void print_setting(const struct setting *setting, const struct setting_value *value)
{
    char *origin = xstrdup(value->origin);
    text_make_printable(origin);
    printf("\n# %s\n", setting->help);
    /* A default stays a comment, so that a saved copy does not pass it off as the user's choice. */
    if (value->source == SETTING_FROM_DEFAULT) {
        printf("# %s =%s%s\n", setting->key, value->text ? " " : "", value->text ? value->text : "");
    } else {
        printf("# (from %s)\n", origin);
        print_value(setting->key, value->text);
    }
    free(origin);
}

static int config(struct invocation *invocation)
{
    puts("# Weakest first: ~/.config/jobmeter.ini, ./.jobmeter.ini, JOBMETER_* variables, flags.\n"
         "# Defaults are shown as comments.\n"
         "[jobmeter]");
    for (int id = 0; id < SETTING_COUNT; id++)
        print_setting(&setting_table[id], &invocation->settings.values[id]);
    return 0;
}

const struct command config_command = {
    .name = "config",
    .summary = "show the settings, and where each comes from",
    .description =
        "Prints the settings in force, as a file that jobmeter reads back. Each can also be a variable, such "
        "as JOBMETER_INTERVAL, or a flag, such as --interval. Those that change how often or how long the job runs "
        "are ignored in ./.jobmeter.ini.",
    .examples = "  jobmeter config\n"
                "  jobmeter config --default > .jobmeter.ini\n",
    .flags = (const struct flag[]){{"default", 0, NULL, "ignore the files and variables"}, {NULL}},
    .setting_groups = SETTINGS_ALL,
    .run = config,
};
