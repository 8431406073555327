/* Finds the values of secret-named environment variables, which the shell has put into the command. */
#include "base/secrets/parts.h"
#include "base/text.h"
#include "base/text_index.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define SHORTEST_PART 4
#define SHORTEST_DISTINCT_VALUE 6
#define SHORTEST_DISTINCT_WORD 12

static bool joins(char c)
{
    return c && strchr(NAME_CHARACTERS "/", c);
}

/* A value such as "test" or "postgres" is also found in paths and names, by chance. */
static bool stands_alone(const char *text, const char *found, size_t length)
{
    bool follows_option = found - text >= 2 && found[-2] == '-' && isalpha((unsigned char)found[-1]);
    return (found == text || follows_option || !joins(found[-1])) && !joins(found[length]);
}

static bool is_distinct(const char *value, size_t length)
{
    return length >= (strspn(value, SMALL_LETTERS) == length ? SHORTEST_DISTINCT_WORD : SHORTEST_DISTINCT_VALUE);
}

static void mark_occurrences(const struct secret_word *word, const char *value, size_t length, bool counts_anywhere)
{
    const char *text = word->text, *end = text + strlen(text);
    if (length < SHORTEST_PART && !text_equal(text, value))
        return;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), value, length)); at += length)
        if (counts_anywhere || stands_alone(text, at, length))
            secret_mark(word, at, length, MARK_SECRET);
}

static void mark_value_of(const char *variable, const struct secret_word *words, size_t count)
{
    const char *value = strchr(variable, '=');
    if (!value || text_starts_with(variable, "PWD="))
        return;
    enum secrecy secrecy = secret_name_rate(variable, (size_t)(value++ - variable));
    size_t length = secrecy ? strlen(value) : 0;
    /* A value that was read from a file may end in a newline, which the shell drops. */
    while (length && isspace((unsigned char)value[length - 1]))
        length--;
    if (!secret_value_needs_mask(secrecy, value, length) || (length < SHORTEST_PART && isdigit((unsigned char)*value)))
        return;
    bool counts_anywhere = is_distinct(value, length);
    for (size_t i = 0; i < count; i++)
        mark_occurrences(&words[i], value, length, counts_anywhere);
}

static const char *after_equals_sign(const char *text)
{
    const char *sign = strrchr(text, '=');
    return sign && sign[1] ? sign + 1 : text;
}

/* The command can set a variable itself, as in "env TOKEN=VALUE tool VALUE". */
static void mark_repeated_values(const struct secret_word *words, size_t count)
{
    struct text_index values = {0};
    for (const struct secret_word *word = words; word < words + count; word++) {
        const char *value = after_equals_sign(word->text);
        const unsigned char *marks = word->marks + (value - word->text);
        if (is_distinct(value, strlen(value)) && *marks == MARK_SECRET && !memchr(marks, MARK_NONE, strlen(value)))
            text_index_add(&values, value, 0);
    }
    for (const struct secret_word *word = words; word < words + count; word++) {
        const char *value = after_equals_sign(word->text);
        if (text_index_find(&values, value, NULL))
            secret_mark(word, value, strlen(value), MARK_SECRET);
    }
    text_index_free(&values);
}

void secrets_mark_variable_values(const struct secret_word *words, size_t count, const struct buffer *others)
{
    mark_repeated_values(words, count);
    for (char **variable = environ; variable && *variable; variable++)
        mark_value_of(*variable, words, count);
    for (size_t at = 0; at < others->size; at += strlen(others->data + at) + 1)
        mark_value_of(others->data + at, words, count);
}
