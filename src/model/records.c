#include "model/records.h"

#include <pthread.h>
#include <string.h>

#define FIELDS "model/records.def"
#include "model/describe.h"

static void *missing_records[RECORD_KINDS];

static size_t number_of_kind(const struct field *kind)
{
    return kind->offset / sizeof(struct list);
}

static void make_missing_records(void)
{
    FIELD_EACH (kind, record_lists_type())
        missing_records[number_of_kind(kind)] = object_init(kind->type(), xmalloc(kind->type()->size));
}

static char **id_in(const struct field *kind, const void *record)
{
    return value_address((struct value){kind->type()->fields, (void *)record});
}

const char *record_id(const struct field *kind, const void *record)
{
    return *id_in(kind, record);
}

const struct list *records_list(const struct records *records, const struct field *kind)
{
    return value_address((struct value){kind, (void *)&records->of});
}

const void *records_find(const struct records *records, const struct field *kind, const char *id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct list *list = records_list(records, kind);
    size_t place;
    if (id && text_index_find(&records->places[number_of_kind(kind)], id, &place))
        return list_item(list, kind->type(), place);
    pthread_once(&once, make_missing_records);
    return missing_records[number_of_kind(kind)];
}

const void *records_find_first(const struct records *records, const struct field *kind)
{
    const struct list *list = records_list(records, kind);
    return list->count ? list->items : records_find(records, kind, NULL);
}

void *records_place(struct records *records, const struct field *kind, const char *id, bool replaces)
{
    struct list *list = (struct list *)records_list(records, kind);
    size_t place = text_index_add(&records->places[number_of_kind(kind)], id, list->count);
    if (place < list->count && !replaces)
        return list_item(list, kind->type(), place);
    /* `id` may point into the record that is replaced. */
    char *own_id = xstrdup(id);
    void *record = place < list->count ? list_item(list, kind->type(), place) : list_add(list, kind->type());
    object_free(kind->type(), record);
    *(bool *)record = true;
    *id_in(kind, record) = own_id;
    return record;
}

void records_remove(struct records *records, const struct field *kind, const char *id)
{
    const struct object_type *type = kind->type();
    struct list *list = (struct list *)records_list(records, kind);
    struct text_index *places = &records->places[number_of_kind(kind)];
    size_t place;
    if (!text_index_find(places, id, &place))
        return;
    object_free(type, list_item(list, type, place));
    memmove(list_item(list, type, place), list_item(list, type, place + 1), (--list->count - place) * type->size);
    text_index_free(places);
    for (size_t i = 0; i < list->count; i++)
        text_index_add(places, record_id(kind, list_item(list, type, i)), i);
}

void records_remove_all(struct records *records, const struct field *kind)
{
    struct list *list = (struct list *)records_list(records, kind);
    if (!list->items)
        return;
    for (size_t i = 0; i < list->count; i++)
        object_free(kind->type(), list_item(list, kind->type(), i));
    free(list->items);
    *list = (struct list){0};
    text_index_free(&records->places[number_of_kind(kind)]);
}

void records_copy_in(struct records *records, const struct field *kind, const void *record)
{
    void *copy = records_place(records, kind, record_id(kind, record), false);
    object_free(kind->type(), copy);
    *(bool *)object_copy(kind->type(), copy, record) = true;
}

void records_merge(struct records *records, const struct records *more)
{
    FIELD_EACH (kind, record_lists_type()) {
        const struct list *list = records_list(more, kind);
        for (size_t i = 0; i < list->count; i++)
            records_copy_in(records, kind, list_item(list, kind->type(), i));
    }
}

void records_round(struct records *records)
{
    object_round(record_lists_type(), &records->of);
}

void records_free(struct records *records)
{
    FIELD_EACH (kind, record_lists_type())
        records_remove_all(records, kind);
}
