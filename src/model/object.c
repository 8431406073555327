#include "model/object.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

#define LARGEST_INTEGER 2e9

int integer_of(double number)
{
    return fabs(number) <= LARGEST_INTEGER ? (int)number : NO_INTEGER;
}

double number_of(int integer)
{
    return integer == NO_INTEGER ? NAN : (double)integer;
}

int choice_find(const struct choices *choices, const char *name)
{
    size_t unknown = 0;
    for (size_t i = 0; i < choices->count; i++) {
        if (!choices->items[i].name)
            unknown = i;
        else if (text_equal(choices->items[i].name, name))
            return (int)i;
    }
    return (int)unknown;
}

void *list_item(const struct list *list, const struct object_type *type, size_t index)
{
    return (char *)list->items + index * type->size;
}

void *list_add(struct list *list, const struct object_type *type)
{
    list->items = xgrow(list->items, &list->capacity, list->count + 1, type->size);
    void *item = object_init(type, list_item(list, type, list->count++));
    if (type->is_optional)
        *(bool *)item = true;
    return item;
}

/* The other kinds are unknown when they are zero. */
static void mark_unknown(const struct object_type *type, void *object)
{
    FIELD_EACH (field, type) {
        void *at = (char *)object + field->offset;
        if (field->kind == FIELD_FIGURE)
            *(struct figure *)at = figure_unset();
        else if (field->kind == FIELD_NUMBER)
            *(double *)at = NAN;
        else if (field->kind == FIELD_INTEGER)
            *(int *)at = NO_INTEGER;
        else if (field->kind == FIELD_CHOICE)
            *(int *)at = choice_find(field->choices(), NULL);
        else if (field->kind == FIELD_OBJECT)
            mark_unknown(field->type(), at);
    }
}

void *object_init(const struct object_type *type, void *object)
{
    mark_unknown(type, memset(object, 0, type->size));
    return object;
}

static void release_fields(const struct object_type *type, void *object);

static void release(const struct field *field, void *at)
{
    struct list *list = at;
    if (field->kind == FIELD_TEXT) {
        free(*(char **)at);
    } else if (field->kind == FIELD_TEXTS) {
        name_list_free(at);
    } else if (field->kind == FIELD_INTEGERS) {
        free(((struct integers *)at)->items);
    } else if (field->kind == FIELD_TAGS) {
        tags_free(at);
    } else if (field->kind == FIELD_OBJECT) {
        release_fields(field->type(), at);
    } else if (field->kind == FIELD_LIST) {
        for (size_t i = 0; i < list->count; i++)
            release_fields(field->type(), list_item(list, field->type(), i));
        free(list->items);
    }
}

static void release_fields(const struct object_type *type, void *object)
{
    FIELD_EACH (field, type)
        release(field, (char *)object + field->offset);
}

void object_free(const struct object_type *type, void *object)
{
    release_fields(type, object);
    object_init(type, object);
}

static void *duplicate(const void *items, size_t count, size_t size)
{
    return count ? xmemdup(items, count * size) : NULL;
}

static void unshare_fields(const struct object_type *type, void *object);

/* Gives a shallow copy memory of its own. */
static void unshare_value(const struct field *field, void *at)
{
    if (field->kind == FIELD_TEXT) {
        *(char **)at = text_duplicate(*(char **)at);
    } else if (field->kind == FIELD_TEXTS) {
        struct name_list own = {0};
        if (((struct name_list *)at)->items)
            ARRAY_RESERVE(own, ((struct name_list *)at)->count);
        name_list_extend(&own, at);
        *(struct name_list *)at = own;
    } else if (field->kind == FIELD_INTEGERS) {
        struct integers *integers = at;
        integers->items = duplicate(integers->items, integers->count, sizeof(int));
        integers->capacity = integers->count;
    } else if (field->kind == FIELD_TAGS) {
        struct tags *tags = at, own = {0};
        if (tags->items)
            ARRAY_RESERVE(own, tags->count);
        ARRAY_EACH (tag, *tags)
            *ARRAY_PUSH(own) = (struct tag){xstrdup(tag->key), xstrdup(tag->value)};
        *tags = own;
    } else if (field->kind == FIELD_OBJECT) {
        unshare_fields(field->type(), at);
    } else if (field->kind == FIELD_LIST) {
        struct list *list = at;
        list->items = duplicate(list->items, list->count, field->type()->size);
        list->capacity = list->count;
        for (size_t i = 0; i < list->count; i++)
            unshare_fields(field->type(), list_item(list, field->type(), i));
    }
}

static void unshare_fields(const struct object_type *type, void *object)
{
    FIELD_EACH (field, type)
        unshare_value(field, (char *)object + field->offset);
}

void *object_copy(const struct object_type *type, void *to, const void *from)
{
    unshare_fields(type, memcpy(to, from, type->size));
    return to;
}

static bool object_exists(const struct object_type *type, const void *object)
{
    return !type->is_optional || *(const bool *)object;
}

/* A path or a command line may hold bytes that are not UTF-8. */
static void mend_text(char **text)
{
    const char *next = text_or(*text, "");
    while (*next && (unsigned char)*next < 0x80)
        next++;
    if (!*next)
        return;
    char *mended = text_as_utf8(*text);
    free(*text);
    *text = mended;
}

void object_round(const struct object_type *type, void *object)
{
    FIELD_EACH (field, type) {
        void *at = (char *)object + field->offset;
        if (field->kind == FIELD_FIGURE) {
            struct figure *figure = at;
            figure->value = field->is_exact ? figure->value : round_for_storage(figure->value);
            figure->empty = false;
        } else if (field->kind == FIELD_NUMBER && !field->is_exact) {
            *(double *)at = round_for_storage(*(double *)at);
        } else if (field->kind == FIELD_TEXT) {
            mend_text(at);
        } else if (field->kind == FIELD_TEXTS) {
            ARRAY_EACH (text, *(struct name_list *)at)
                mend_text(text);
        } else if (field->kind == FIELD_OBJECT) {
            object_round(field->type(), at);
        } else if (field->kind == FIELD_LIST) {
            for (size_t i = 0; i < ((struct list *)at)->count; i++)
                object_round(field->type(), list_item(at, field->type(), i));
        }
    }
}

struct value value_at(const struct object_type *type, const void *object, size_t offset)
{
    FIELD_EACH (field, type) {
        if (field->kind == FIELD_OBJECT && offset >= field->offset && offset < field->offset + field->type()->size)
            return value_at(field->type(), object ? (const char *)object + field->offset : NULL,
                            offset - field->offset);
        if (field->offset == offset)
            return (struct value){field, (void *)object};
    }
    return (struct value){0};
}

const struct field *field_at(const struct object_type *type, size_t offset)
{
    return value_at(type, NULL, offset).field;
}

const struct field *field_find(const struct object_type *type, const char *name)
{
    FIELD_EACH (field, type)
        if (text_equal(field->name, name))
            return field;
    return NULL;
}

bool value_is_known(struct value value)
{
    const void *at = value_address(value);
    const struct list *list = at;
    switch (value.field->kind) {
    case FIELD_FIGURE:
    case FIELD_NUMBER:
    case FIELD_INTEGER:
        return figure_known(value_figure(value));
    case FIELD_TEXT:
        return *(char *const *)at != NULL;
    case FIELD_ANSWER:
        return *(const enum answer *)at != ANSWER_UNKNOWN;
    case FIELD_CHOICE:
        return value.field->choices()->items[*(const int *)at].name != NULL;
    case FIELD_OBJECT:
        return object_exists(value.field->type(), at);
    case FIELD_TAGS:
        return ((const struct tags *)at)->items || !value.field->is_nullable;
    case FIELD_LIST:
        return list->count || list->exists || !value.field->is_nullable;
    default:
        return true;
    }
}

struct figure value_figure(struct value value)
{
    const void *at = value_address(value);
    enum field_kind kind = value.field->kind;
    if (kind == FIELD_FIGURE)
        return *(const struct figure *)at;
    double number = kind == FIELD_NUMBER    ? *(const double *)at
                    : kind == FIELD_INTEGER ? number_of(*(const int *)at)
                                            : NAN;
    const struct field *next = value.field + 1;
    const struct caveat *caveat = next->kind == FIELD_CAVEAT ? value_address((struct value){next, value.object}) : NULL;
    if (caveat && caveat->quality != QUALITY_MEASURED)
        return (struct figure){number, caveat->quality, .why = caveat->reason};
    return isnan(number) ? figure_unset() : figure_measured(number);
}

static bool texts_equal(const struct name_list *a, const struct name_list *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!text_equal(a->items[i], b->items[i]))
            return false;
    return a->count == b->count;
}

static bool tags_equal(const struct tags *a, const struct tags *b)
{
    ARRAY_EACH (tag, *a)
        if (!text_equal(tag->value, tags_get(b, tag->key)))
            return false;
    return a->count == b->count;
}

static bool integers_equal(const struct integers *a, const struct integers *b)
{
    return a->count == b->count && (!a->count || memcmp(a->items, b->items, a->count * sizeof(int)) == 0);
}

bool value_equal(struct value a, struct value b)
{
    const void *left = value_address(a), *right = value_address(b);
    if (!value_is_known(a) || !value_is_known(b))
        return value_is_known(a) == value_is_known(b);
    switch (a.field->kind) {
    case FIELD_FIGURE:
    case FIELD_NUMBER:
        return value_figure(a).value == value_figure(b).value;
    case FIELD_TEXT:
        return text_equal(*(char *const *)left, *(char *const *)right);
    case FIELD_FLAG:
        return *(const bool *)left == *(const bool *)right;
    case FIELD_TEXTS:
        return texts_equal(left, right);
    case FIELD_INTEGERS:
        return integers_equal(left, right);
    case FIELD_TAGS:
        return tags_equal(left, right);
    default:
        return *(const int *)left == *(const int *)right;
    }
}

static size_t size_of(const struct field *field)
{
    static const size_t sizes[] = {
        [FIELD_FIGURE] = sizeof(struct figure),
        [FIELD_NUMBER] = sizeof(double),
        [FIELD_INTEGER] = sizeof(int),
        [FIELD_TEXT] = sizeof(char *),
        [FIELD_FLAG] = sizeof(bool),
        [FIELD_ANSWER] = sizeof(enum answer),
        [FIELD_CHOICE] = sizeof(int),
        [FIELD_TEXTS] = sizeof(struct name_list),
        [FIELD_INTEGERS] = sizeof(struct integers),
        [FIELD_TAGS] = sizeof(struct tags),
        [FIELD_LIST] = sizeof(struct list),
        [FIELD_CAVEAT] = sizeof(struct caveat),
    };
    return field->kind == FIELD_OBJECT ? field->type()->size : sizes[field->kind];
}

void value_assign(struct value to, struct value from)
{
    void *at = value_address(to);
    release(to.field, at);
    unshare_value(to.field, memcpy(at, value_address(from), size_of(to.field)));
}
