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
    json_object_update(json, fields);
    json_decref(fields);
    return json;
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
    return kind;
}
