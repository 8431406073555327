#include "base/words.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void words_add(struct name_list *words, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *word = xmalloc(size);
    va_start(args, format);
    vsnprintf(word, size, format, args);
    va_end(args);
    *ARRAY_PUSH(*words) = word;
}

void words_add_all(struct name_list *words, const char *const *more)
{
    for (; *more; more++)
        name_list_add(words, *more);
}

char **words_argv(struct name_list *words)
{
    ARRAY_RESERVE(*words, words->count + 1);
    words->items[words->count] = NULL;
    return words->items;
}

void words_print(const struct name_list *words)
{
    struct buffer line = {0};
    ARRAY_EACH (word, *words) {
        buffer_add(&line, " ");
        text_append_quoted(&line, *word);
    }
    say("running%s", buffer_text(&line));
    buffer_free(&line);
}
