#include "model/object_key.h"

#include <string.h>

/* The length keeps a text from passing for the fields after it. */
static void append_text(struct buffer *key, const char *text)
{
    buffer_printf(key, "%zu:%s", strlen(text), text);
}

static void append_value(struct buffer *key, struct value value)
{
    const void *at = value_address(value);
    switch (value.field->kind) {
    case FIELD_TEXT:
        append_text(key, *(char *const *)at);
        break;
    case FIELD_FLAG:
        buffer_add(key, *(const bool *)at ? "1" : "");
        break;
    case FIELD_ANSWER:
    case FIELD_CHOICE:
        buffer_printf(key, "%d", *(const int *)at);
        break;
    case FIELD_TEXTS:
        ARRAY_EACH (text, *(const struct name_list *)at)
            append_text(key, *text);
        break;
    case FIELD_INTEGERS:
        ARRAY_EACH (integer, *(const struct integers *)at)
            buffer_printf(key, "%d ", *integer);
        break;
    case FIELD_TAGS:
        ARRAY_EACH (tag, *(const struct tags *)at) {
            append_text(key, tag->key);
            append_text(key, tag->value);
        }
        break;
    case FIELD_OBJECT:
        object_append_key(key, value.field->type(), at);
        break;
    case FIELD_LIST:
        for (size_t i = 0; i < ((const struct list *)at)->count; i++)
            object_append_key(key, value.field->type(), list_item(at, value.field->type(), i));
        break;
    default:
        buffer_printf(key, "%.15g", value_figure(value).value);
    }
}

void value_append_key(struct buffer *key, struct value value)
{
    if (value_is_known(value))
        append_value(key, value);
    buffer_add(key, ",");
}

void object_append_key(struct buffer *key, const struct object_type *type, const void *object)
{
    buffer_add(key, "{");
    FIELD_EACH (field, type)
        value_append_key(key, (struct value){field, (void *)object});
    buffer_add(key, "}");
}
