#include "model/old_records.h"

#include "base/json.h"
#include "model/object_json.h"
#include "model/records_json.h"
#include "model/run.h"

json_t *record_new(const char *kind, const char *id)
{
    json_t *record = json_object();
    json_put_text(record, "record", kind);
    if (*id)
        json_put_text(record, "id", id);
    return record;
}

void records_put(json_t *set, json_t *record)
{
    const char *kind = json_text_at(record, "record", NULL);
    if (kind)
        json_object_set(json_child_object(set, kind), json_text_at(record, "id", ""), record);
}

json_t *records_add(json_t *set, const char *kind, const char *id)
{
    json_t *record = record_new(kind, id);
    records_put(set, record);
    json_decref(record);
    return record;
}

json_t *records_get(const json_t *set, const char *kind, const char *id)
{
    return json_object_get(records_of(set, kind), id);
}

json_t *records_of(const json_t *set, const char *kind)
{
    return json_object_get(set, kind);
}

json_t *records_first(const json_t *set, const char *kind)
{
    return json_object_iter_value(json_object_iter(records_of(set, kind)));
}

json_t *record_fields(const json_t *record)
{
    json_t *fields = record ? json_deep_copy(record) : json_object();
    json_object_del(fields, "record");
    json_object_del(fields, "id");
    return fields;
}

void bridge_records_from_json(struct records *to, const json_t *set)
{
    const char *kind, *id;
    json_t *all, *record;
    json_object_foreach ((json_t *)set, kind, all)
        json_object_foreach (all, id, record)
            records_take_json(to, record);
}

void bridge_records_to_json(json_t *set, const struct records *from)
{
    FIELD_EACH (kind, record_lists_type()) {
        const struct list *list = records_list(from, kind);
        for (size_t i = 0; i < list->count; i++) {
            json_t *record = record_to_json(kind, list_item(list, kind->type(), i));
            records_put(set, record);
            json_decref(record);
        }
    }
}

void bridge_node(struct node *node)
{
    if (json_object_size(node->records))
        bridge_records_from_json(&node->typed_records, node->records);
    else
        bridge_records_to_json(node->records, &node->typed_records);
}

json_t *old_settings_json(const struct settings *settings, int id)
{
    struct recorded_settings recorded;
    recorded_settings_fill(object_init(recorded_settings_type(), &recorded), settings);
    json_t *json = value_to_json((struct value){&recorded_settings_type()->fields[id], &recorded});
    object_free(recorded_settings_type(), &recorded);
    return json;
}
