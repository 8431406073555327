#include "base/text.h"
#include "base/words.h"
#include "cli/viewer/subcommands.h"

#include <string.h>

extern const struct command viewer_command;

/* Turns "-l a b" into "-l a --log-directory b", for the flags whose placeholder ends with dots. */
static void add_spelled_out(struct name_list *argv, const struct command *subcommand, const struct name_list *words)
{
    const struct flag *repeated = NULL;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (*word != '-' && repeated)
            words_add(argv, "--%s", repeated->name);
        words_add(argv, "%s", word);
        if (*word != '-')
            continue;
        const struct flag *flag = command_flag_awaiting_value(subcommand, word);
        if (flag && i + 1 < words->count)
            words_add(argv, "%s", words->items[++i]);
        repeated = flag && text_ends_with(flag->placeholder, "...") ? flag : NULL;
    }
}

static int run_subcommand(const struct viewer_dialect *dialect, const struct command *found, struct name_list *words)
{
    struct command subcommand = *found;
    char *name = xformat("%s %s", dialect->command->name, found->name);
    subcommand.name = name;
    subcommand.print_more_help = dialect->print_more_help;
    struct error err = {0};
    int status;
    if (dialect->translate && dialect->translate(found, words, &err) < 0) {
        status = invocation_misuse(&(struct invocation){&subcommand}, "%s", err.message);
    } else {
        struct name_list argv = {0};
        words_add(&argv, "%s", name);
        add_spelled_out(&argv, found, words);
        status = command_dispatch(&subcommand, (int)argv.count, words_argv(&argv));
        name_list_free(&argv);
    }
    free(name);
    return status;
}

int viewer_dispatch(const struct viewer_dialect *dialect, int argc, char **argv)
{
    int first = 1;
    while (text_is_one_of(argv[first], (const char *const[]){"-a", "--abbrev", "-v", "--verbose", NULL}))
        first++;
    if (text_is_one_of(argv[first], (const char *const[]){"-h", "--help", NULL})) {
        help_print_command(dialect->command);
        return 0;
    }
    for (const struct command *const *subcommand = viewer_subcommands; *subcommand; subcommand++) {
        if (!text_equal(argv[first], (*subcommand)->name))
            continue;
        struct name_list words = {0};
        for (int i = 1; i < argc; i++)
            if (i != first)
                words_add(&words, "%s", argv[i]);
        int status = run_subcommand(dialect, *subcommand, &words);
        name_list_free(&words);
        return status;
    }
    if (argv[first] && *argv[first] == '-')
        return invocation_misuse(&(struct invocation){dialect->command},
                                 "unknown option %s; all but -a and -v go after the subcommand", argv[first]);
    return command_refuse_subcommand(dialect->command, argv[first]);
}

static int viewer(int argc, char **argv)
{
    return viewer_dispatch(&(struct viewer_dialect){&viewer_command}, argc, argv);
}

const struct command viewer_command = {
    .name = "viewer",
    .operands = "SUBCOMMAND ...",
    .summary = "manage TensorBoards on logs and runs, here or in the cloud",
    .description = "Keeps a TensorBoard with the XProf plugin running on a folder, a run or a gs:// path.",
    .examples = "  jobmeter viewer create -l logs\n"
                "  jobmeter viewer -a list\n"
                "  jobmeter viewer delete -l logs\n",
    .flags = (const struct flag[]){{"abbrev", 'a', NULL, "print only names, one a line"}, {NULL}},
    .subcommand = viewer_subcommand,
    .run_words = viewer,
};
