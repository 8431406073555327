#include "base/secrets.h"

#include "base/memory.h"
#include "base/secrets/parts.h"
#include "base/text.h"

#include <string.h>

static struct buffer other_variables;

void secrets_add_environment(const struct buffer *variables)
{
    buffer_append(&other_variables, buffer_text(variables), variables->size + 1);
}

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
    secrets_mark_variable_values(words, count, &other_variables);
}

static struct name_list mask_command(char *const *command, size_t count, marker *mark, enum secret_mark least)
{
    struct secret_word *words = xcalloc(count, sizeof(*words));
    for (size_t i = 0; i < count; i++)
        words[i] = word_of(command[i]);
    mark(words, count);
    struct name_list masked = {0};
    for (size_t i = 0; i < count; i++) {
        char *text = masked_text(&words[i], least);
        *ARRAY_PUSH(masked) = text_as_utf8(text);
        free(text);
    }
    free(words);
    return masked;
}

static size_t count_words(char *const *command)
{
    size_t count = 0;
    while (command[count])
        count++;
    return count;
}

struct name_list secrets_mask_command(char *const *command)
{
    return mask_command(command, count_words(command), mark_with_environment, MARK_RANDOM);
}

struct name_list secrets_mask_command_keeping_random(char *const *command)
{
    return mask_command(command, count_words(command), mark_with_environment, MARK_SECRET);
}

char *secrets_mask_text(const char *text)
{
    struct secret_word word = word_of(text);
    mark_with_environment(&word, 1);
    return masked_text(&word, MARK_RANDOM);
}

static void mask_tags(struct tags *tags, marker *mark)
{
    ARRAY_EACH (item, *tags) {
        char *tag = xformat("%s=%s", item->key, item->value);
        size_t length = strlen(item->key);
        struct secret_word word = word_of(tag);
        mark(&word, 1);
        /* The value may be a command, whose program the key would hide. */
        mark(&(struct secret_word){tag + length + 1, word.marks + length + 1}, 1);
        memset(word.marks, MARK_NONE, length + 1);
        char *masked = masked_text(&word, MARK_SECRET);
        text_set(&item->value, masked + length + 1);
        free(masked);
        free(tag);
    }
}

void secrets_mask_tags(struct tags *tags)
{
    mask_tags(tags, mark_with_environment);
}

bool secrets_may_hide(const char *masked, const char *text)
{
    const char *first = strstr(masked, MASK);
    return first && strncmp(masked, text, (size_t)(first - masked)) == 0 &&
           text_ends_with(text, strrchr(masked, *MASK) + 1);
}

void secrets_mask_run(struct name_list *command, struct tags *tags, struct tags *tag_setting)
{
    if (command->count) {
        struct name_list masked = mask_command(command->items, command->count, secrets_mark_command, MARK_RANDOM);
        name_list_free(command);
        *command = masked;
    }
    mask_tags(tags, secrets_mark_command);
    mask_tags(tag_setting, secrets_mark_command);
}
