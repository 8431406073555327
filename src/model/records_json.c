#include "model/records_json.h"

#include "base/json.h"
#include "base/text.h"
#include "model/object_json.h"

json_t *record_to_json(const struct field *kind, const void *record)
{
    json_t *json = json_pack("{ss}", "record", kind->name);
    json_t *fields = object_to_json(kind->type(), record, NULL);
    if (!*record_id(kind, record))
        json_object_del(fields, "id");
    /* A recording says with a null that a GPU has no UUID. Without the field, the id is the UUID. */
    if (kind == RECORD_KIND(gpu) && json_object_del(fields, "uuid_unknown") == 0)
        json_put(fields, "uuid", NULL);
    json_object_update(json, fields);
    json_decref(fields);
    return json;
}

void records_append_lines(struct buffer *out, const struct records *records)
{
    FIELD_EACH (kind, record_lists_type()) {
        const struct list *list = records_list(records, kind);
        for (size_t i = 0; i < list->count; i++) {
            json_t *json = record_to_json(kind, list_item(list, kind->type(), i));
            json_append_compact(out, json);
            buffer_add(out, "\n");
            json_decref(json);
        }
    }
}

const struct field *records_take_json(struct records *records, const json_t *json)
{
    const struct field *kind = field_find(record_lists_type(), json_text_at(json, "record", NULL));
    if (!kind)
        return NULL;
    const char *id = json_text_at(json, "id", "");
    void *record = records_place(records, kind, id, true);
    object_from_json(kind->type(), record, json, NULL);
    text_set(value_address((struct value){kind->type()->fields, record}), id);
    if (kind == RECORD_KIND(gpu) && json_is_null(json_object_get(json, "uuid")))
        ((struct gpu_record *)record)->uuid_unknown = true;
    return kind;
}
