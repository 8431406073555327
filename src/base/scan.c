#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

static const char *skip_blanks(const char *text)
{
    while (text_is_blank(*text))
        text++;
    return text;
}

static const char *word_end(const char *text)
{
    while (*text && *text != '\n' && !text_is_blank(*text))
        text++;
    return text;
}

bool scan_u64(const char **cursor, uint64_t *value)
{
    const char *digit = skip_blanks(*cursor);
    if (*digit < '0' || *digit > '9')
        return false;
    uint64_t number = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        if (__builtin_mul_overflow(number, 10, &number) || __builtin_add_overflow(number, *digit - '0', &number))
            return false;
    *cursor = digit;
    *value = number;
    return true;
}

size_t scan_u64s(const char **cursor, uint64_t *values, size_t count)
{
    size_t found = 0;
    while (found < count && scan_u64(cursor, &values[found]))
        found++;
    return found;
}

bool scan_word(const char **cursor, char *word, size_t size)
{
    const char *start = skip_blanks(*cursor);
    *cursor = word_end(start);
    size_t length = (size_t)(*cursor - start);
    if (length >= size)
        length = size - 1;
    memcpy(word, start, length);
    word[length] = '\0';
    return length > 0;
}

void scan_skip_words(const char **cursor, int count)
{
    while (count-- > 0)
        *cursor = word_end(skip_blanks(*cursor));
}

const char *scan_next_line(const char *text)
{
    const char *newline = strchr(text, '\n');
    return newline && newline[1] ? newline + 1 : NULL;
}

const char *scan_after_key(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = scan_next_line(line))
        if (*line == *key && strncmp(line, key, length) == 0)
            return line + length;
    return NULL;
}

bool scan_keyed_u64(const char *text, const char *key, uint64_t *value)
{
    const char *cursor = scan_after_key(text, key);
    return cursor && scan_u64(&cursor, value);
}

double scan_keyed_kib(const char *text, const char *key, double fallback)
{
    uint64_t kibibytes;
    return scan_keyed_u64(text, key, &kibibytes) ? (double)kibibytes * KIB : fallback;
}

int scan_whole_count(const char *text, int fallback)
{
    uint64_t count;
    return text && scan_u64(&text, &count) && !*text && count <= INT32_MAX ? (int)count : fallback;
}
