#include "command/command.h"

#include "base/file_server.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/supervisor.h"
#include "sensors/selection.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_OPTIONS 64
/* getopt_long returns this plus an option's position, clear of every letter. */
#define FIRST_CODE 256

struct parser {
    struct command_option known[MAX_OPTIONS];
    struct option options[MAX_OPTIONS + 1];
    char letters[3 * MAX_OPTIONS];
    int count;
};

const char *command_last_word(const struct command *command)
{
    const char *space = strrchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

const struct flag *command_flag_awaiting_value(const struct command *command, const char *word)
{
    bool is_long = text_starts_with(word, "--");
    for (const char *letter = word + 1; *word == '-' && *letter; letter++)
        for (const struct flag *flag = command->flags; flag->name; flag++)
            if (flag->placeholder && (is_long ? text_equal(word + 2, flag->name) : *letter == flag->letter))
                return is_long || !letter[1] ? flag : NULL;
    return NULL;
}

struct flag_name setting_flag_name(const struct setting *setting)
{
    struct flag_name name;
    text_copy(name.text, sizeof(name.text), setting->key);
    for (char *underscore; (underscore = strchr(name.text, '_'));)
        *underscore = '-';
    return name;
}

static const char *placeholder_of(const struct flag *flag)
{
    return flag->list_choices ? flag->list_choices() : flag->placeholder;
}

struct command_options command_list_options(const struct command *command)
{
    struct command_options options = {0};
    for (const struct flag *flag = command->flags; flag && flag->name; flag++) {
        struct command_option option = {{""}, flag->letter, placeholder_of(flag), flag->help, NULL, flag, -1};
        text_copy(option.name.text, sizeof(option.name.text), flag->name);
        *ARRAY_PUSH(options) = option;
    }
    for (int id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        if (setting->group & command->setting_groups)
            *ARRAY_PUSH(options) = (struct command_option){setting_flag_name(setting),
                                                           setting->letter,
                                                           setting->placeholder,
                                                           setting->help,
                                                           .fallback = setting->placeholder ? setting->fallback : NULL,
                                                           .setting = id};
    }
    *ARRAY_PUSH(options) = (struct command_option){{"help"}, 'h', NULL, "show the command's help", .setting = -1};
    return options;
}

static void add_option(struct parser *parser, struct command_option option)
{
    bool takes_value = option.placeholder != NULL;
    parser->known[parser->count] = option;
    parser->options[parser->count] =
        (struct option){parser->known[parser->count].name.text, takes_value ? required_argument : no_argument, NULL,
                        FIRST_CODE + parser->count};
    parser->count++;
    size_t used = strlen(parser->letters);
    if (option.letter)
        snprintf(parser->letters + used, sizeof(parser->letters) - used, "%c%s", option.letter, takes_value ? ":" : "");
}

static void list_options(struct parser *parser, const struct command *command)
{
    text_copy(parser->letters, sizeof(parser->letters), command->wraps_a_job ? "+:" : ":");
    struct command_options options = command_list_options(command);
    ARRAY_EACH (option, options)
        add_option(parser, *option);
    free(options.items);
}

static int refuse_unknown(const struct parser *parser, const char *word, struct error *err)
{
    char typed[64];
    text_copy(typed, sizeof(typed), word);
    typed[strcspn(typed, "=")] = '\0';
    const char *name = typed + strspn(typed, "-");
    for (int i = 0; i < parser->count; i++) {
        const char *known = parser->known[i].name.text;
        if (text_equal(name, known) && text_starts_with(typed, "--") && !parser->options[i].has_arg)
            return error_set(err, "%s takes no value", typed);
        if (strlen(name) > 1 && (text_resembles(name, known) || text_starts_with(known, name)))
            return error_set(err, "unknown option %s; did you mean --%s?", typed, known);
    }
    return error_set(err, "unknown option %s", typed);
}

/* getopt_long takes abbreviations, which a later flag would break. */
static bool is_spelled_out(const char *word, const char *name)
{
    return strcspn(word + 2, "=") == strlen(name);
}

static int take_option(struct invocation *invocation, const struct command_option *option, struct error *err)
{
    if (option->flag) {
        *ARRAY_PUSH(invocation->flags) = (struct given_flag){option->flag, optarg ? optarg : ""};
    } else if (option->setting >= 0) {
        char origin[40];
        snprintf(origin, sizeof(origin), "--%s", option->name.text);
        return settings_assign(&invocation->settings, (enum setting_id)option->setting, optarg ? optarg : "true",
                               SETTING_FROM_FLAG, origin, err);
    } else {
        invocation->wants_help = true;
    }
    return 0;
}

static const struct command_option *option_for(const struct parser *parser, int code)
{
    for (int i = 0; i < parser->count; i++)
        if (code == FIRST_CODE + i || code == parser->known[i].letter)
            return &parser->known[i];
    return NULL;
}

static bool is_any_number(const char *word)
{
    double unused;
    return parse_any_number(word, &unused);
}

int invocation_parse(struct invocation *invocation, const struct command *command, int argc, char **argv,
                     struct error *err)
{
    struct parser parser = {0};
    *invocation = (struct invocation){.command = command};
    settings_init(&invocation->settings);
    list_options(&parser, command);
    int parsed = argc - (command->ends_in_a_number && argc > 1 && is_any_number(argv[argc - 1]));
    for (int code; (code = getopt_long(parsed, argv, parser.letters, parser.options, NULL)) != -1;) {
        const char *word = argv[optind - 1 - (optarg && optarg == argv[optind - 1])];
        const struct command_option *option = option_for(&parser, code);
        if (code == ':')
            return error_set(err, "%s needs a value", word);
        if (!option && optopt > 0 && optopt < FIRST_CODE)
            return error_set(err, "unknown option -%c", optopt);
        if (!option || (code >= FIRST_CODE && !is_spelled_out(word, option->name.text)))
            return refuse_unknown(&parser, word, err);
        if (take_option(invocation, option, err) < 0)
            return -1;
    }
    invocation->operands = argv + optind;
    invocation->operand_count = (size_t)(argc - optind);
    if (!command->operands && invocation->operand_count && !invocation->wants_help)
        return error_set(err, "%s takes no argument, but got '%s'", command->name, invocation->operands[0]);
    return 0;
}

const char *invocation_flag(const struct invocation *invocation, const char *name)
{
    const char *value = NULL;
    ARRAY_EACH (given, invocation->flags)
        if (text_equal(given->flag->name, name))
            value = given->value;
    return value;
}

void invocation_free(struct invocation *invocation)
{
    settings_free(&invocation->settings);
    free(invocation->flags.items);
}

int invocation_fail(const struct invocation *invocation, const struct error *err)
{
    say("%s", err->message);
    if (err->fix)
        say("%s", err->fix);
    return invocation->command->wraps_a_job ? OWN_FAILURE_STATUS : FAILURE_STATUS;
}

int invocation_misuse(const struct invocation *invocation, const char *format, ...)
{
    char message[1024];
    va_list args;
    va_start(args, format);
    text_vformat(message, sizeof(message), format, args);
    va_end(args);
    say("%s", message);
    say("See 'jobmeter %s --help'.", invocation->command->name);
    return invocation->command->wraps_a_job ? OWN_FAILURE_STATUS : USAGE_STATUS;
}

int command_refuse_subcommand(const struct command *command, const char *word)
{
    const struct invocation invocation = {command};
    const struct command *subcommand;
    for (size_t i = 0; word && (subcommand = command->subcommand(i)); i++)
        if (text_resembles(word, command_last_word(subcommand)))
            return invocation_misuse(&invocation, "unknown subcommand '%s'; did you mean '%s'?", word,
                                     command_last_word(subcommand));
    struct buffer names = {0};
    for (size_t i = 0; (subcommand = command->subcommand(i)); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", command_last_word(subcommand));
    int status = word ? invocation_misuse(&invocation, "%s has no subcommand '%s'; it has %s", command->name, word,
                                          buffer_text(&names))
                      : invocation_misuse(&invocation, "%s needs a subcommand: %s", command->name, buffer_text(&names));
    buffer_free(&names);
    return status;
}

bool invocation_wants_json(const struct invocation *invocation)
{
    return text_equal(invocation_flag(invocation, "format"), "json");
}

double invocation_interval(const struct invocation *invocation, double fallback)
{
    const char *text = invocation_flag(invocation, "interval");
    double seconds = fallback;
    if (!text || (parse_duration(text, &seconds) && seconds >= 0.1 && seconds <= 60))
        return seconds;
    invocation_misuse(invocation, "--interval: '%s' is not a time from 0.1 to 60 seconds", text);
    return -1;
}

static int check_choice(const struct given_flag *given, struct error *err)
{
    const char *choices = placeholder_of(given->flag);
    if (!choices || !strchr(choices, '|') || choices[strspn(choices, "abcdefghijklmnopqrstuvwxyz|")])
        return 0;
    struct buffer words = {0};
    bool is_known = false;
    char *copy = xstrdup(choices), *rest = copy;
    for (char *choice; (choice = strsep(&rest, "|"));) {
        is_known |= text_equal(choice, given->value);
        buffer_printf(&words, "%s%s", !words.size ? "" : rest ? ", " : " or ", choice);
    }
    if (!is_known)
        error_set(err, "unknown %s '%s'; it must be %s", given->flag->name, given->value, buffer_text(&words));
    free(copy);
    buffer_free(&words);
    return is_known ? 0 : -1;
}

static int check_choices(const struct invocation *invocation, struct error *err)
{
    ARRAY_EACH (given, invocation->flags)
        if (check_choice(given, err) < 0)
            return -1;
    return 0;
}

static int load_settings(struct invocation *invocation, struct error *err)
{
    unsigned groups = invocation->command->setting_groups;
    if (settings_load(&invocation->settings, err) < 0)
        return -1;
    settings_print_warnings(&invocation->settings, groups);
    return groups & SETTINGS_ROOTS ? selection_check(&invocation->settings, err) : 0;
}

int command_dispatch(const struct command *command, int argc, char **argv)
{
    if (command->run_words)
        return command->run_words(argc, argv);
    struct invocation invocation;
    struct error err = {0};
    int status = 0;
    if (command->wraps_a_job || command->records)
        file_server_limit_waits();
    if (command->wraps_a_job) {
        supervisor_hold_standard_descriptors();
        memory_set_failure_status(OWN_FAILURE_STATUS);
    }
    if (invocation_parse(&invocation, command, argc, argv, &err) < 0 || check_choices(&invocation, &err) < 0)
        status = invocation_misuse(&invocation, "%s", err.message);
    else if (invocation.wants_help)
        help_print_command(command);
    /* The defaults must stay readable when a settings file is broken. */
    else if (!command->ignores_settings && !invocation_flag(&invocation, "default") &&
             load_settings(&invocation, &err) < 0)
        status = invocation_fail(&invocation, &err);
    else
        status = command->run(&invocation);
    invocation_free(&invocation);
    return status;
}
