#include "base/secrets.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/secrets/parts.h"

#include <string.h>

#define MASK "***"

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

static void mark_all(struct secret_word *words, size_t count)
{
    secrets_mark_command(words, count);
    secrets_mark_variable_values(words, count);
}

json_t *secrets_mask_command(char *const *command)
{
    ARRAY(struct secret_word) words = {0};
    for (; *command; command++)
        *ARRAY_PUSH(words) = word_of(*command);
    mark_all(words.items, words.count);
    json_t *masked = json_array();
    ARRAY_EACH (word, words) {
        char *text = masked_text(word, MARK_RANDOM);
        json_array_append_new(masked, json_text(text));
        free(text);
    }
    free(words.items);
    return masked;
}

char *secrets_mask_text(const char *text)
{
    struct secret_word word = word_of(text);
    mark_all(&word, 1);
    return masked_text(&word, MARK_RANDOM);
}

char *secrets_mask_tag(const char *tag)
{
    struct secret_word word = word_of(tag);
    size_t key_length = strcspn(tag, "=");
    mark_all(&word, 1);
    memset(word.marks, MARK_NONE, key_length + 1);
    return masked_text(&word, secret_name_is_of_identifier(tag, key_length) ? MARK_SECRET : MARK_RANDOM);
}
