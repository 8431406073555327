/* perun's command line: the options before the subcommand, the spellings of flags, and the way to a subcommand. */
#include "base/file_server.h"
#include "base/text.h"
#include "base/words.h"
#include "compat/perun/log.h"
#include "compat/perun/subcommands.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

extern const struct command perun_command;

static const struct perun_subcommand *const subcommands[] = {
    &perun_monitor_subcommand,  &perun_export_subcommand,   &perun_sensors_subcommand,
    &perun_showconf_subcommand, &perun_metadata_subcommand, &perun_plan_subcommand,
    &perun_session_subcommand,  &perun_follow_subcommand,   NULL,
};

static const struct perun_subcommand *find_subcommand(const char *name)
{
    for (const struct perun_subcommand *const *subcommand = subcommands; *subcommand; subcommand++)
        if (text_equal(command_last_word(&(*subcommand)->command), name))
            return *subcommand;
    return NULL;
}

static const struct flag *find_flag(const struct command *command, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const struct flag *flag = command->flags; flag && flag->name; flag++) {
        if (word[1] != '-' ? word[1] == flag->letter
                           : length == strlen(flag->name) + 2 && text_starts_with(word + 2, flag->name))
            return flag;
    }
    return NULL;
}

/* Adds the option at `argv`, as getopt wants it, with its values. Returns how many words that took. */
static int respell_option(const struct command *command, char **argv, struct name_list *out)
{
    char *word = xstrdup(*argv), *equals = word + strcspn(word, "=");
    for (char *c = word; word[1] == '-' && c < equals; c++)
        *c = (char)(*c == '_' ? '-' : *c);
    /* Python reads -n=NAME as -n NAME. */
    if (word[1] != '-' && equals == word + 2 && *equals && equals[1])
        memmove(equals, equals + 1, strlen(equals));
    const struct flag *flag = find_flag(command, word);
    bool takes_next = flag && flag->placeholder && argv[1] && (word[1] == '-' ? !*equals : !word[2]);
    int used = 1;
    do {
        words_add(out, "%s", word);
        if (takes_next)
            words_add(out, "%s", argv[used++]);
    } while (takes_next && text_ends_with(flag->placeholder, "...") && argv[used] && *argv[used] != '-');
    free(word);
    return used;
}

/* `words` must outlive the invocation. */
static int parse(struct invocation *invocation, const struct command *command, bool ends_at_operand, char **argv,
                 struct name_list *words, struct error *err)
{
    words_add(words, "%s", *argv++);
    while (*argv && !text_equal(*argv, "--")) {
        if (**argv == '-' && (*argv)[1])
            argv += respell_option(command, argv, words);
        else if (ends_at_operand)
            break;
        else
            words_add(words, "%s", *argv++);
    }
    words_add_all(words, (const char *const *)argv);
    struct command for_parsing = *command;
    for_parsing.wraps_a_job = ends_at_operand;
    optind = 0;
    int status = invocation_parse(invocation, &for_parsing, (int)words->count, words_argv(words), err);
    invocation->command = command;
    return status;
}

static int assign_flags(struct perun_config *config, const struct invocation *invocation, struct error *err)
{
    ARRAY_EACH (given, invocation->flags) {
        const char *name = given->flag->name;
        bool is_keyword = text_equal(name, "set");
        const char *value = is_keyword ? given->value + strcspn(given->value, "=") : given->value;
        char *key = is_keyword ? xformat("%.*s", (int)(value - given->value), given->value) : xstrdup(name);
        char *origin = xformat("%s%s", is_keyword ? "" : "--", key);
        int status = is_keyword || perun_config_has_key(key)
                         ? perun_config_assign(config, key, value + (is_keyword && *value), origin, err)
                         : 0;
        free(key);
        free(origin);
        if (status < 0)
            return -1;
    }
    return 0;
}

static int configure_and_run(const struct perun_subcommand *subcommand, const struct invocation *global,
                             struct invocation *invocation)
{
    struct perun_config config;
    struct error err = {0};
    int status;
    perun_config_init(&config);
    if (subcommand == &perun_monitor_subcommand || subcommand->is_internal) {
        perun_log_expect_job();
        file_server_limit_waits();
    }
    /* The defaults must stay readable when a file is broken. */
    bool reads = !invocation_flag(invocation, "default") && !subcommand->command.ignores_settings;
    if (reads && perun_config_load(&config, invocation_flag(global, "configuration"), &err) < 0)
        status = invocation_fail(invocation, &err);
    else if (reads && (assign_flags(&config, global, &err) < 0 || assign_flags(&config, invocation, &err) < 0))
        status = invocation_misuse(invocation, "%s", err.message);
    else
        status = perun_config_settle(&config, &err) < 0 ? invocation_fail(invocation, &err)
                                                        : subcommand->run(invocation, &config);
    perun_config_free(&config);
    return status;
}

static int dispatch(const struct invocation *global)
{
    const struct perun_subcommand *subcommand = find_subcommand(global->operands[0]);
    if (!subcommand)
        return command_refuse_subcommand(&perun_command, global->operands[0]);
    struct invocation invocation;
    struct name_list words = {0};
    struct error err = {0};
    int status = 0;
    if (parse(&invocation, &subcommand->command, subcommand->ends_flags_at_operand, global->operands, &words, &err) < 0)
        status = invocation_misuse(&invocation, "%s", err.message);
    else if (invocation.wants_help)
        help_print_command(&subcommand->command);
    else
        status = configure_and_run(subcommand, global, &invocation);
    invocation_free(&invocation);
    name_list_free(&words);
    return status;
}

static int perun(int argc, char **argv)
{
    (void)argc;
    struct invocation global;
    struct name_list words = {0};
    struct error err = {0};
    int status = 0;
    if (parse(&global, &perun_command, true, argv, &words, &err) < 0)
        status = invocation_misuse(&global, "%s", err.message);
    else if (invocation_flag(&global, "version"))
        puts("perun " PERUN_VERSION " (jobmeter " JOBMETER_VERSION ")");
    else if (global.wants_help || !global.operand_count)
        help_print_command(&perun_command);
    else
        status = dispatch(&global);
    invocation_free(&global);
    name_list_free(&words);
    return status;
}

static const struct command *public_subcommand(size_t index)
{
    for (const struct perun_subcommand *const *subcommand = subcommands; *subcommand; subcommand++)
        if (!(*subcommand)->is_internal && index-- == 0)
            return &(*subcommand)->command;
    return NULL;
}

const struct command perun_command = {
    .name = "perun",
    .operands = "SUBCOMMAND ...",
    .summary = "run, with perun's command line, settings and files",
    .description = "Does what perun " PERUN_VERSION " does, with its options, its .perun.ini and its output folder. "
                   "Options may have _ in place of -. A link to jobmeter that is named perun does the same.",
    .examples = "  jobmeter perun monitor train.py --epochs 10\n"
                "  mpirun -n 8 jobmeter perun monitor --rounds 3 simulate.py\n"
                "  jobmeter perun export perun_results/train.hdf5 csv\n",
    .flags =
        (const struct flag[]){
            {"configuration", 'c', "FILE", "read this file after ~/.config/perun.ini and ./.perun.ini"},
            {"log-lvl", 'l', "LEVEL", "DEBUG, INFO, WARNING, ERROR or CRITICAL; INFO adds jobmeter's summary"},
            {"log-file", 0, "PATH", "write messages to this file, and not to stderr"},
            {"version", 0, NULL, "print the version"},
            {NULL},
        },
    .subcommand = public_subcommand,
    .run_words = perun,
    .answers_to_a_link = true,
};
