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

json_t *tags_json(const char *text)
{
    json_t *tags = json_object();
    while (text && *text) {
        const char *end = end_of_tag(text);
        char *key = xformat("%.*s", (int)(end - text), text), *value = strchrnul(key, '=');
        if (*value)
            *value++ = '\0';
        json_put_text(tags, key, value);
        free(key);
        text = end + strspn(end, ", ");
    }
    secrets_mask_tags(tags);
    return tags;
}
