#include "capture/job_variables.h"

#include "base/environment.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "capture/command_words.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* It has room for the UUIDs of a dozen GPUs. */
#define LONGEST_VALUE 512

/* The texts are borrowed, and are in the order of variable_names. */
struct values {
    const char *of[MAX_VARIABLES];
};

/* Returns NULL for a name that is not listed. */
static const char **place_of(struct values *values, const char *name, size_t length)
{
    for (size_t i = 0; i < variable_count; i++)
        if (*variable_names[i] == *name && strncmp(variable_names[i], name, length) == 0 && !variable_names[i][length])
            return &values->of[i];
    return NULL;
}

static void set(struct values *values, const char *name, size_t length, const char *value)
{
    const char **place = place_of(values, name, length);
    if (place)
        *place = value;
}

/* Returns false if the text is not NAME=VALUE. */
static bool assign(struct values *values, const char *text)
{
    const char *sign = strchr(text, '=');
    if (sign)
        set(values, text, (size_t)(sign - text), sign + 1);
    return sign != NULL;
}

static struct values own_values(void)
{
    struct values values = {0};
    for (char **variable = environ; variable && *variable; variable++)
        assign(&values, *variable);
    return values;
}

static struct tags as_tags(const struct values *values)
{
    struct tags tags = {0};
    ARRAY_RESERVE(tags, 0);
    for (size_t i = 0; i < variable_count; i++)
        if (values->of[i])
            tags_set(&tags, variable_names[i], values->of[i]);
    /* The mask comes first, since a secret that was cut may no longer look like one. */
    secrets_mask_tags(&tags);
    ARRAY_EACH (tag, tags) {
        char *whole = text_as_utf8(tag->value);
        int kept = text_fitting_size(whole, LONGEST_VALUE);
        if (whole[kept])
            text_setf(&tag->value, "%.*s[%zu more bytes]", kept, whole, strlen(whole + kept));
        else
            text_set(&tag->value, whole);
        free(whole);
    }
    return tags;
}

/* Does what env does with the words that follow it. Returns the first that it leaves, or NULL if that is not known. */
static char *const *follow_env(struct values *values, char *const *word)
{
    for (; *word && **word == '-' && !text_equal(word[-1], "--"); word++) {
        const char *unset = text_or(text_after_prefix(*word, "--unset="), text_after_prefix(*word, "-u"));
        if (word_is_in(*word, " -u --unset ") && word[1])
            unset = *++word;
        if (unset)
            set(values, unset, strlen(unset), NULL);
        else if (word_is_in(*word, " - -i --ignore-environment "))
            *values = (struct values){0};
        else if (word_is_in(*word, " -C --chdir ") && word[1])
            word++;
        else if (!text_equal(*word, "--") && !text_starts_with(*word, "--chdir="))
            return NULL;
    }
    while (*word && assign(values, *word))
        word++;
    return word;
}

/* A script or a launcher's option may set a variable for only some of the job's processes, or to a value that it works
 * out. `*is_named` says whether the next name follows a word such as "unset". */
static void mark_settings_in(struct values *values, const char *text, bool *is_named)
{
    static const char *const setters[] = {"unset", "setenv", "-env", "-genv", "-u"};
    while (*text) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
            length++;
        if (!length) {
            text++;
            continue;
        }
        if (*is_named || (text[length] == '=' && text[length + 1] != '='))
            set(values, text, length, VARIABLE_SET_BY_COMMAND);
        *is_named = false;
        for (size_t i = 0; i < COUNT_OF(setters); i++)
            *is_named |= strncmp(text, setters[i], length) == 0 && !setters[i][length];
        text += length;
    }
}

struct tags job_variables_of_command(char *const *command)
{
    struct values values = own_values();
    char *const *word = command, *const *program = command + command_skip_wrappers(command);
    while (word && word < program) {
        const char *wrapper = text_basename(*word++);
        /* Only its own rules say which variables sudo passes on. */
        if (text_equal(wrapper, "sudo"))
            word = NULL;
        else if (text_equal(wrapper, "env"))
            word = follow_env(&values, word);
    }
    if (!word)
        return (struct tags){0};
    for (bool is_named = false; *word; word++)
        mark_settings_in(&values, *word, &is_named);
    return as_tags(&values);
}

struct tags job_variables_of_process(pid_t pid)
{
    struct values values = {0};
    struct buffer text = {0};
    bool is_known = pid > 0;
    if (is_known && pid == getppid())
        values = own_values();
    else
        is_known = is_known && environment_read(pid, &text);
    /* A process that sets its title writes over its variables. */
    for (size_t at = 0; is_known && at < text.size; at += strlen(text.data + at) + 1)
        is_known = assign(&values, text.data + at);
    struct tags tags = is_known ? as_tags(&values) : (struct tags){0};
    buffer_free(&text);
    return tags;
}

void job_variables_sum(struct job *job, const struct tags *variables)
{
    for (size_t i = 0; variables->count && i < variable_count; i++) {
        const char *value = tags_get(variables, variable_names[i]);
        /* With its NUL, even an empty value has a sum other than 0. */
        job->variable_sums[i] = value ? (uint32_t)crc32_z(0, (const Bytef *)value, strlen(value) + 1) : 0;
    }
}

bool job_variables_mark_differing(struct tags *variables, const struct job *first, const struct job *other)
{
    bool has_changed = false;
    for (size_t i = 0; variables->items && i < variable_count; i++) {
        if (first->variable_sums[i] == other->variable_sums[i] ||
            text_equal(tags_get(variables, variable_names[i]), VARIABLE_DIFFERS))
            continue;
        tags_set(variables, variable_names[i], VARIABLE_DIFFERS);
        has_changed = true;
    }
    return has_changed;
}
