#include "model/records_json.h"

#include "base/json.h"
#include "base/text.h"
#include "model/object_json.h"

/* A null says that a GPU has no UUID. Without the field, the id is the UUID. */
static void state_lack_of_uuid(json_t *json, const struct gpu_record *gpu)
{
    json_object_del(json, FIELD_OF(gpu_record, uuid_unknown)->name);
    if (gpu->uuid_unknown)
        json_put(json, FIELD_OF(gpu_record, uuid)->name, NULL);
}

/* A null says that a partition has no such limit. Without the field, it was not asked for. */
static void state_lack_of_limits(json_t *json, const struct slurm_record *slurm)
{
    const struct field *limits[] = {FIELD_OF(slurm_record, max_time_seconds), FIELD_OF(slurm_record, max_cpus_per_node),
                                    FIELD_OF(slurm_record, max_memory_per_node_bytes),
                                    FIELD_OF(slurm_record, max_memory_per_cpu_bytes)};
    for (size_t i = 0; slurm->partition && i < COUNT_OF(limits); i++)
        if (!json_object_get(json, limits[i]->name))
            json_put(json, limits[i]->name, NULL);
}

static json_t *record_to_json(const struct field *kind, const void *record)
{
    json_t *json = json_pack("{ss}", "record", kind->name);
    json_t *fields = object_to_json(kind->type(), record, NULL);
    if (!*record_id(kind, record))
        json_object_del(fields, "id");
    if (kind == RECORD_KIND(gpu))
        state_lack_of_uuid(fields, record);
    if (kind == RECORD_KIND(slurm))
        state_lack_of_limits(fields, record);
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
    if (kind == RECORD_KIND(gpu) && json_is_null(json_object_get(json, FIELD_OF(gpu_record, uuid)->name)))
        ((struct gpu_record *)record)->uuid_unknown = true;
    return kind;
}
