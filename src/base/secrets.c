#include "base/secrets.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/secrets/parts.h"
#include "base/text.h"

#include <string.h>

static struct secret_word word_of(const char *text)
{
    return (struct secret_word){text, xcalloc(strlen(text) + 1, 1)};
}

/* Frees the word's marks. */
static char *masked_text(struct secret_word *word, enum secret_mark least)
{
    struct buffer out = {0};
    for (size_t start = 0, end = 0; word->text[start]; start = end) {
        bool is_hidden = word->marks[start] >= least;
        while (word->text[end] && (word->marks[end] >= least) == is_hidden)
            end++;
        buffer_append(&out, is_hidden ? MASK : word->text + start, is_hidden ? strlen(MASK) : end - start);
    }
    free(word->marks);
    return buffer_take(&out);
}

typedef void marker(const struct secret_word *words, size_t count);

static void mark_with_environment(const struct secret_word *words, size_t count)
{
    secrets_mark_command(words, count);
    secrets_mark_variable_values(words, count);
}

static json_t *mask_command(char *const *command, marker *mark, enum secret_mark least)
{
    ARRAY(struct secret_word) words = {0};
    for (; *command; command++)
        *ARRAY_PUSH(words) = word_of(*command);
    mark(words.items, words.count);
    json_t *masked = json_array();
    ARRAY_EACH (word, words) {
        char *text = masked_text(word, least);
        json_array_append_new(masked, json_text(text));
        free(text);
    }
    free(words.items);
    return masked;
}

json_t *secrets_mask_command(char *const *command)
{
    return mask_command(command, mark_with_environment, MARK_RANDOM);
}

json_t *secrets_mask_command_keeping_random(char *const *command)
{
    return mask_command(command, mark_with_environment, MARK_SECRET);
}

char *secrets_mask_text(const char *text)
{
    struct secret_word word = word_of(text);
    mark_with_environment(&word, 1);
    return masked_text(&word, MARK_RANDOM);
}

static void mask_tags(json_t *tags, marker *mark)
{
    const char *key;
    json_t *value;
    json_object_foreach (tags, key, value) {
        if (!json_is_string(value))
            continue;
        char *tag = xformat("%s=%s", key, json_string_value(value));
        size_t length = strlen(key);
        struct secret_word word = word_of(tag);
        mark(&word, 1);
        /* The value may be a command, whose program the key would hide. */
        mark(&(struct secret_word){tag + length + 1, word.marks + length + 1}, 1);
        memset(word.marks, MARK_NONE, length + 1);
        char *masked = masked_text(&word, MARK_SECRET);
        json_put_text(tags, key, masked + length + 1);
        free(masked);
        free(tag);
    }
}

void secrets_mask_tags(json_t *tags)
{
    mask_tags(tags, mark_with_environment);
}

bool secrets_may_hide(const char *masked, const char *text)
{
    const char *first = strstr(masked, MASK);
    return first && strncmp(masked, text, (size_t)(first - masked)) == 0 &&
           text_ends_with(text, strrchr(masked, *MASK) + 1);
}

void secrets_mask_run(json_t *run)
{
    const json_t *command = json_object_get(run, "command");
    size_t count = json_array_size(command);
    const char **words = xcalloc(count + 1, sizeof(*words));
    for (size_t i = 0; i < count; i++)
        words[i] = json_text_at(json_array_get(command, i), "", "");
    if (count)
        json_put(run, "command", mask_command((char *const *)words, secrets_mark_command, MARK_RANDOM));
    free((void *)words);
    mask_tags(json_object_get(run, "tags"), secrets_mark_command);
    mask_tags(json_object_get(json_object_get(run, "settings"), "tag"), secrets_mark_command);
}
