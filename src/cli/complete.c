#include "cli/complete.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/run_choice.h"
#include "sensors/sensor.h"
#include "store/pending.h"
#include "store/runs.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct position {
    const struct command *command; /* It is NULL until one is named. */
    struct settings settings;
    const struct command_option *awaited; /* This option's value comes next. */
    struct command_options options;
    size_t operand_count;
    bool is_past_options;
};

static void offer(const char *word, const char *meaning)
{
    printf("%s\t%s\n", word, meaning ? meaning : "");
}

/* Offers those words of "text|json" or "begin NAME | end NAME" that are typed as they stand. */
static void offer_choices(const char *choices)
{
    for (const char *choice = choices; strchr(choices, '|') && *choice; choice += strcspn(choice, "|")) {
        choice += strspn(choice, "| ");
        if (islower((unsigned char)*choice))
            printf("%.*s\t\n", (int)strcspn(choice, "| "), choice);
    }
}

static void offer_job_names(struct settings *settings, const char *meaning)
{
    struct error ignored = {0};
    struct name_list names = {0};
    settings_load(settings, &ignored);
    const char *folder = settings_text(settings, SETTING_OUTPUT_DIR);
    char *pending = pending_find(folder);
    if (!folder_list(folder, &names) && pending)
        folder_list(pending, &names);
    free(pending);
    ARRAY_EACH (name, names) {
        /* A name with control characters becomes one of no folder. */
        text_make_printable(*name);
        char *path = xformat("%s/%s", folder, *name);
        if (**name != '.' && runs_folder_exists(path))
            offer(*name, meaning);
        free(path);
    }
    name_list_free(&names);
}

/* Each key gets the sign that is already typed. */
static void offer_sort_keys(struct settings *settings, const char *typed)
{
    struct name_list keys = {0};
    settings_load(settings, &(struct error){0});
    run_choice_list_keys(&keys, settings);
    ARRAY_EACH (key, keys) {
        struct buffer quoted = {0};
        text_append_quoted(&quoted, *key);
        /* Bash would not quote it. */
        if (text_equal(quoted.data, *key))
            printf("%.*s%s\t\n", *typed == '+' || *typed == '-', typed, *key);
        buffer_free(&quoted);
    }
    name_list_free(&keys);
}

static const char *offer_values(struct position *position, const struct command_option *option, const char *typed)
{
    const char *placeholder = option->placeholder;
    offer_choices(placeholder);
    if (text_equal(placeholder, SORT_PLACEHOLDER))
        offer_sort_keys(&position->settings, typed);
    if (text_equal(position->command->name, "report") && text_equal(placeholder, "FORMAT"))
        for (const struct format *const *format = format_table; *format; format++)
            offer((*format)->name, (*format)->help);
    if (option->setting == SETTING_INCLUDE_SENSORS || option->setting == SETTING_EXCLUDE_SENSORS)
        for (const struct sensor *const *sensor = sensor_table; *sensor; sensor++)
            offer((*sensor)->name, NULL);
    if (text_equal(placeholder, "DIR"))
        return "folders";
    return text_equal(placeholder, "FILE") || text_starts_with(placeholder, "PATH") ? "files" : "nothing";
}

static const char *offer_operands(struct position *position)
{
    const struct command *command = position->command, *subcommand;
    if (command->subcommand) {
        for (size_t i = 0; (subcommand = command->subcommand(i)); i++)
            offer(command_last_word(subcommand), subcommand->summary);
        return "nothing";
    }
    if (!command->operands)
        return "nothing";
    /* A command that takes a run or a PID is offered the runs. */
    if (strstr(command->operands, " | ") && !strstr(command->operands, "RUN")) {
        if (position->operand_count)
            return "nothing";
        offer_choices(command->operands);
        return text_starts_with(command->operands, "PID") ? "pids" : "nothing";
    }
    bool may_be_both = text_equal(command->name, "compare") && !position->operand_count;
    if (command->setting_groups & SETTINGS_FOLDER)
        offer_job_names(&position->settings, may_be_both ? "its last two runs that succeeded" : "its latest run");
    return "files";
}

/* Takes "--name", "--name=value", "-n" or "-qn". Letters after one that takes a value are that value. */
static const struct command_option *find_option(const struct position *position, const char *word, const char **value)
{
    bool is_long = word[1] == '-';
    size_t length = strcspn(word, "=");
    for (const char *letter = word + 1; *letter; letter++) {
        ARRAY_EACH (option, position->options) {
            const char *name = option->name.text;
            if (!option->placeholder ||
                (is_long ? length != strlen(name) + 2 || !text_starts_with(word + 2, name) : *letter != option->letter))
                continue;
            *value = is_long ? (word[length] ? word + length + 1 : NULL) : (letter[1] ? letter + 1 : NULL);
            return option;
        }
    }
    return NULL;
}

static void enter(struct position *position, const struct command *command)
{
    position->command = command;
    free(position->options.items);
    position->options = command_list_options(command);
}

static void take_value(struct position *position, const struct command_option *option, const char *value)
{
    struct error ignored = {0};
    if (option->setting == SETTING_OUTPUT_DIR)
        settings_assign(&position->settings, SETTING_OUTPUT_DIR, value, SETTING_FROM_FLAG, "", &ignored);
    position->awaited = NULL;
}

static bool is_option(const struct position *position, const char *word)
{
    return *word == '-' && !position->is_past_options;
}

static void pass_word(struct position *position, const char *word)
{
    const struct command *subcommand;
    const char *value = NULL;
    if (position->awaited) {
        take_value(position, position->awaited, word);
    } else if (text_equal(word, "--")) {
        position->is_past_options = true;
    } else if (is_option(position, word)) {
        position->awaited = find_option(position, word, &value);
        if (value)
            take_value(position, position->awaited, value);
    } else if (position->command->subcommand) {
        for (size_t i = 0; (subcommand = position->command->subcommand(i)); i++) {
            if (text_equal(command_last_word(subcommand), word)) {
                enter(position, subcommand);
                return;
            }
        }
    } else {
        position->operand_count++;
    }
}

static const char *offer_for(struct position *position, const char *word)
{
    if (position->awaited)
        return offer_values(position, position->awaited, word);
    if (!is_option(position, word))
        return offer_operands(position);
    const char *value = NULL;
    const struct command_option *named = word[1] == '-' ? find_option(position, word, &value) : NULL;
    if (value)
        return offer_values(position, named, value);
    ARRAY_EACH (option, position->options)
        printf("--%s\t%s\n", option->name.text, option->help);
    return "nothing";
}

static void complete_command(const struct command *command, char **words, size_t count)
{
    struct position position = {0};
    settings_init(&position.settings);
    enter(&position, command);
    for (size_t i = 1; i < count; i++) {
        if (position.command->wraps_a_job && !position.awaited && !is_option(&position, words[i])) {
            printf("command %zu\n", i);
            break;
        }
        if (i + 1 < count)
            pass_word(&position, words[i]);
        else
            puts(offer_for(&position, words[i]));
    }
    free(position.options.items);
    settings_free(&position.settings);
}

void complete_words(char **words, size_t count)
{
    const struct command *command = count > 1 ? command_find(words[0]) : NULL;
    if (command) {
        complete_command(command, words, count);
        return;
    }
    if (count == 1 && *words[0] == '-') {
        offer("--help", "list the commands");
        offer("--version", "print the version");
    } else if (count == 1 || (count == 2 && text_equal(words[0], "help"))) {
        for (const struct command *const *each = command_table; *each; each++)
            offer((*each)->name, (*each)->summary);
    }
    puts("nothing");
}
