#include "base/tags.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static size_t key_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
}

bool tags_are_valid(const char *text)
{
    size_t length = key_length(text);
    return length > 0 && text[length] == '=';
}

static const char *end_of_tag(const char *tag)
{
    const char *end = strchrnul(tag, ',');
    while (*end && !tags_are_valid(end + 1 + strspn(end + 1, " ")))
        end = strchrnul(end + 1, ',');
    return end;
}

/* ",KEY\=" is how a value holds what would otherwise start the next tag. */
static void unescape(char *value)
{
    for (char *key = value; (key = strchr(key, ','));) {
        key += 1 + strspn(key + 1, " ");
        char *after = key + key_length(key);
        if (after > key && after[0] == '\\' && after[1] == '=')
            memmove(after, after + 1, strlen(after));
    }
}

void tags_parse(struct tags *tags, const char *text)
{
    while (text && *text) {
        const char *end = end_of_tag(text);
        char *key = xformat("%.*s", (int)(end - text), text), *value = strchrnul(key, '=');
        if (*value)
            *value++ = '\0';
        unescape(value);
        value = text_as_utf8(value);
        tags_set(tags, key, value);
        free(value);
        free(key);
        text = end + strspn(end, ", ");
    }
}

int tag_values_compare(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    struct decimal x, y;
    bool a_is_number = decimal_parse(a, &x), b_is_number = decimal_parse(b, &y);
    if (a_is_number != b_is_number)
        return b_is_number - a_is_number;
    return a_is_number ? decimal_compare(&x, &y) : strverscmp(a, b);
}

bool tag_values_equal(const char *a, const char *b)
{
    return tag_values_compare(a, b) == 0;
}

void tag_value_append_identity(struct buffer *out, const char *value)
{
    struct decimal number;
    if (decimal_parse(value, &number))
        decimal_append(out, &number);
    else
        buffer_add(out, value);
}
