#include "model/object_json.h"

#include "base/json.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* This is the place in the document, which is kept only where qualities are wanted. */
struct cursor {
    json_t *quality;
    struct buffer pointer;
    /* Thousands of GPUs lack the same readings for the same reasons, and can share their entries. */
    json_t *entries[QUALITY_UNAVAILABLE + 1];
};

/* Returns what `leave` needs. */
static size_t enter(struct cursor *cursor, const char *name)
{
    size_t size = cursor->pointer.size;
    if (cursor->quality) {
        buffer_add(&cursor->pointer, "/");
        buffer_add(&cursor->pointer, name);
    }
    return size;
}

static size_t enter_item(struct cursor *cursor, size_t index)
{
    size_t size = cursor->pointer.size;
    if (cursor->quality)
        buffer_printf(&cursor->pointer, "/%zu", index);
    return size;
}

static void leave(struct cursor *cursor, size_t size)
{
    if (cursor->quality)
        cursor->pointer.data[cursor->pointer.size = size] = '\0';
}

json_t *quality_to_json(struct figure figure)
{
    return json_pack("{ssso}", "label", quality_name(figure.quality), "reason", json_text(figure_reason(figure)));
}

static void write_quality(struct cursor *cursor, struct figure figure)
{
    if (!cursor->quality || figure.quality == QUALITY_MEASURED || figure.is_unset)
        return;
    json_t **entries = &cursor->entries[figure.quality];
    *entries = *entries ? *entries : json_object();
    const char *reason = figure_reason(figure);
    json_t *entry = json_object_get(*entries, reason);
    if (!entry) {
        entry = quality_to_json(figure);
        json_object_set_new_nocheck(*entries, reason, entry);
    }
    json_object_set_nocheck(cursor->quality, cursor->pointer.data, entry);
}

static json_t *write_value(struct cursor *cursor, struct value value);

/* A key is text from outside too, which jansson would refuse if its UTF-8 were broken. */
static void put_under_any_key(json_t *object, const char *key, json_t *value)
{
    json_t *clean = json_text(key ? key : "");
    json_put(object, json_string_value(clean), value);
    json_decref(clean);
}

static bool is_empty(struct value value)
{
    const void *at = value_address(value);
    if (value.field->is_stated_offset && *(const bool *)((const char *)value.object + value.field->is_stated_offset))
        return false;
    switch (value.field->kind) {
    case FIELD_FIGURE:
        return ((const struct figure *)at)->is_unset;
    case FIELD_FLAG:
        return !*(const bool *)at;
    case FIELD_TEXTS:
        return !((const struct name_list *)at)->items;
    case FIELD_INTEGERS:
        return !((const struct integers *)at)->count;
    case FIELD_TAGS:
        return !((const struct tags *)at)->count;
    case FIELD_LIST:
        return !((const struct list *)at)->count && !((const struct list *)at)->exists;
    default:
        return !value_is_known(value);
    }
}

/* A keyed item's first field is its key, and is not repeated in it. */
static json_t *write_object(struct cursor *cursor, const struct object_type *type, const void *object, bool is_keyed)
{
    json_t *json = json_object();
    FIELD_EACH (field, type) {
        struct value value = {field, (void *)object};
        if ((is_keyed && field == type->fields) || ((field->is_omitted || type->is_sparse) && is_empty(value)))
            continue;
        if (field->is_inlined) {
            json_t *members = write_value(cursor, value);
            json_object_update(json, members);
            json_decref(members);
            continue;
        }
        size_t outside = enter(cursor, field->name);
        write_quality(cursor, value_figure(value));
        json_object_set_new_nocheck(json, field->name, write_value(cursor, value));
        leave(cursor, outside);
    }
    return json;
}

static json_t *write_list(struct cursor *cursor, const struct field *field, const struct list *list)
{
    const struct object_type *type = field->type();
    json_t *json = field->is_keyed ? json_object() : json_array();
    for (size_t i = 0; i < list->count; i++) {
        void *item = list_item(list, type, i);
        size_t outside = enter_item(cursor, i);
        if (field->is_keyed) {
            char *const *key = value_address((struct value){type->fields, item});
            put_under_any_key(json, *key, write_object(cursor, type, item, true));
        } else if (field->has_array_items) {
            json_t *values = json_array();
            FIELD_EACH (part, type)
                json_array_append_new(values, write_value(cursor, (struct value){part, item}));
            json_array_append_new(json, values);
        } else {
            json_array_append_new(json, write_object(cursor, type, item, false));
        }
        leave(cursor, outside);
    }
    return json;
}

static json_t *write_value(struct cursor *cursor, struct value value)
{
    const struct field *field = value.field;
    const void *at = value_address(value);
    json_t *json;
    if (!value_is_known(value))
        return field->is_never_null ? json_object() : json_null();
    switch (field->kind) {
    case FIELD_TEXT:
        return json_text(*(char *const *)at);
    case FIELD_FLAG:
        return json_boolean(*(const bool *)at);
    case FIELD_ANSWER:
        return json_boolean(*(const enum answer *)at == ANSWER_YES);
    case FIELD_CHOICE:
        return json_string(field->choices()->items[*(const int *)at].name);
    case FIELD_TEXTS:
        json = json_array();
        ARRAY_EACH (text, *(const struct name_list *)at)
            json_array_append_new(json, json_text(*text));
        return json;
    case FIELD_INTEGERS:
        json = json_array();
        ARRAY_EACH (integer, *(const struct integers *)at)
            json_array_append_new(json, json_figure(number_of(*integer)));
        return json;
    case FIELD_TAGS:
        json = json_object();
        ARRAY_EACH (tag, *(const struct tags *)at)
            put_under_any_key(json, tag->key, json_text(tag->value));
        return json;
    case FIELD_OBJECT:
        return write_object(cursor, field->type(), at, false);
    case FIELD_LIST:
        return write_list(cursor, field, at);
    default:
        return (field->is_exact ? json_exact : json_figure)(value_figure(value).value);
    }
}

json_t *object_to_json_under(const char *pointer, const struct object_type *type, const void *object, json_t *quality)
{
    struct cursor cursor = {quality};
    if (quality)
        buffer_add(&cursor.pointer, pointer);
    json_t *json = write_object(&cursor, type, object, false);
    buffer_free(&cursor.pointer);
    for (size_t i = 0; i < COUNT_OF(cursor.entries); i++)
        json_decref(cursor.entries[i]);
    return json;
}

json_t *object_to_json(const struct object_type *type, const void *object, json_t *quality)
{
    return object_to_json_under("", type, object, quality);
}

json_t *value_to_json(struct value value)
{
    return write_value(&(struct cursor){0}, value);
}

static double number_in(const json_t *json)
{
    return json_is_number(json) ? json_number_value(json) : NAN;
}

static struct caveat read_quality(const struct cursor *cursor)
{
    const json_t *entry = cursor->quality ? json_object_get(cursor->quality, cursor->pointer.data) : NULL;
    const char *label = json_string_value(json_object_get(entry, "label"));
    for (enum quality quality = QUALITY_ESTIMATED; label && quality <= QUALITY_UNAVAILABLE; quality++)
        if (text_equal(label, quality_name(quality)))
            return caveat_new(quality, json_text_at(entry, "reason", ""));
    return (struct caveat){0};
}

static void read_value(struct cursor *cursor, struct value value, const json_t *json);

static void read_object(struct cursor *cursor, const struct object_type *type, void *object, const json_t *json)
{
    if (!json_is_object(json))
        return;
    if (type->is_optional)
        *(bool *)object = true;
    FIELD_EACH (field, type) {
        size_t outside = enter(cursor, field->name);
        const json_t *member = json_object_get(json, field->name);
        read_value(cursor, (struct value){field, object}, member);
        if (field->is_stated_offset)
            *(bool *)((char *)object + field->is_stated_offset) = member != NULL;
        if (field[1].kind == FIELD_CAVEAT)
            *(struct caveat *)value_address((struct value){field + 1, object}) = read_quality(cursor);
        leave(cursor, outside);
    }
}

static void read_list(struct cursor *cursor, const struct field *field, struct list *list, const json_t *json)
{
    const struct object_type *type = field->type();
    const char *key;
    size_t index;
    json_t *item;
    list->exists = field->is_keyed ? json_is_object(json) : json_is_array(json);
    json_object_foreach (field->is_keyed ? (json_t *)json : NULL, key, item) {
        void *object = list_add(list, type);
        read_object(&(struct cursor){0}, type, object, item);
        text_set(value_address((struct value){type->fields, object}), key);
    }
    json_array_foreach (field->is_keyed ? NULL : json, index, item) {
        void *object = list_add(list, type);
        size_t outside = enter_item(cursor, index);
        if (field->has_array_items) {
            FIELD_EACH (part, type)
                read_value(cursor, (struct value){part, object}, json_array_get(item, (size_t)(part - type->fields)));
        } else {
            read_object(cursor, type, object, item);
        }
        leave(cursor, outside);
    }
}

static void read_figure(const struct cursor *cursor, struct figure *figure, const json_t *json)
{
    struct caveat caveat = read_quality(cursor);
    if (caveat.quality != QUALITY_MEASURED)
        *figure = (struct figure){number_in(json), caveat.quality, .why = caveat.reason};
    else if (json_is_number(json))
        *figure = figure_measured(json_number_value(json));
}

static void read_value(struct cursor *cursor, struct value value, const json_t *json)
{
    const struct field *field = value.field;
    void *at = value_address(value);
    const char *key;
    size_t index;
    json_t *item;
    switch (field->kind) {
    case FIELD_FIGURE:
        read_figure(cursor, at, json);
        break;
    case FIELD_NUMBER:
        *(double *)at = number_in(json);
        break;
    case FIELD_INTEGER:
        *(int *)at = integer_of(number_in(json));
        break;
    case FIELD_TEXT:
        text_set(at, json_string_value(json));
        break;
    case FIELD_FLAG:
        *(bool *)at = json_is_true(json);
        break;
    case FIELD_ANSWER:
        *(enum answer *)at = json_is_boolean(json) ? answer_of(json_is_true(json)) : ANSWER_UNKNOWN;
        break;
    case FIELD_CHOICE:
        *(int *)at = choice_find(field->choices(), json_string_value(json));
        break;
    case FIELD_TEXTS:
        if (json_is_array(json))
            ARRAY_RESERVE(*(struct name_list *)at, json_array_size(json));
        json_array_foreach (json, index, item)
            name_list_add(at, json_text_at(item, "", ""));
        break;
    case FIELD_INTEGERS:
        json_array_foreach (json, index, item)
            *ARRAY_PUSH(*(struct integers *)at) = integer_of(number_in(item));
        break;
    case FIELD_TAGS:
        if (json_is_object(json))
            ARRAY_RESERVE(*(struct tags *)at, json_object_size(json));
        json_object_foreach ((json_t *)json, key, item)
            *ARRAY_PUSH(*(struct tags *)at) = (struct tag){xstrdup(key), xstrdup(json_text_at(item, "", ""))};
        break;
    case FIELD_OBJECT:
        read_object(cursor, field->type(), at, json);
        break;
    case FIELD_LIST:
        read_list(cursor, field, at, json);
        break;
    case FIELD_CAVEAT:
        break;
    }
}

void object_from_json(const struct object_type *type, void *object, const json_t *json, const json_t *quality)
{
    struct cursor cursor = {(json_t *)quality};
    read_object(&cursor, type, object, json);
    buffer_free(&cursor.pointer);
}

bool object_take_json(const struct object_type *type, void *object, json_t *json)
{
    bool is_object = json_is_object(json);
    object_from_json(type, object_init(type, object), json, NULL);
    json_decref(json);
    return is_object;
}
