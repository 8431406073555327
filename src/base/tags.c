#include "base/tags.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/secrets.h"

#include <string.h>

bool tags_are_valid(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    return length > 0 && text[length] == '=';
}

static const char *end_of_tag(const char *tag)
{
    const char *end = strchrnul(tag, ',');
    while (*end && !tags_are_valid(end + 1 + strspn(end + 1, " ")))
        end = strchrnul(end + 1, ',');
    return end;
}

static void put_masked(json_t *tags, const char *tag)
{
    char *key = secrets_mask_tag(tag), *value = strchrnul(key, '=');
    if (*value)
        *value++ = '\0';
    json_put_text(tags, key, value);
    free(key);
}

json_t *tags_json(const char *text)
{
    json_t *tags = json_object();
    while (text && *text) {
        const char *end = end_of_tag(text);
        char *tag = xformat("%.*s", (int)(end - text), text);
        put_masked(tags, tag);
        free(tag);
        text = end + strspn(end, ", ");
    }
    return tags;
}
