#include "base/lists.h"

#include "base/memory.h"
#include "base/text.h"

void name_list_add(struct name_list *names, const char *name)
{
    *ARRAY_PUSH(*names) = xstrdup(name);
}

void name_list_add_once(struct name_list *names, const char *name)
{
    if (!name_list_has(names, name))
        name_list_add(names, name);
}

void name_list_extend(struct name_list *names, const struct name_list *more)
{
    ARRAY_EACH (name, *more)
        name_list_add(names, *name);
}

bool name_list_has(const struct name_list *names, const char *name)
{
    ARRAY_EACH (listed, *names)
        if (text_equal(*listed, name))
            return true;
    return false;
}

void name_list_free(struct name_list *names)
{
    ARRAY_EACH (name, *names)
        free(*name);
    free((void *)names->items);
    *names = (struct name_list){0};
}

static struct tag *find_tag(const struct tags *tags, const char *key)
{
    ARRAY_EACH (tag, *tags)
        if (text_equal(tag->key, key))
            return tag;
    return NULL;
}

const char *tags_get(const struct tags *tags, const char *key)
{
    const struct tag *tag = find_tag(tags, key);
    return tag ? tag->value : NULL;
}

void tags_set(struct tags *tags, const char *key, const char *value)
{
    struct tag *tag = find_tag(tags, key);
    if (tag)
        text_set(&tag->value, value);
    else
        *ARRAY_PUSH(*tags) = (struct tag){xstrdup(key), xstrdup(value)};
}

void tags_free(struct tags *tags)
{
    ARRAY_EACH (tag, *tags) {
        free(tag->key);
        free(tag->value);
    }
    free(tags->items);
    *tags = (struct tags){0};
}
