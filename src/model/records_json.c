#include "model/records_json.h"

#include "base/json.h"
#include "base/text.h"
#include "model/object_json.h"

/* Writes the fields from `first` to `last` even where they are unknown or false. */
static void state_fields(json_t *json, const void *record, const struct field *first, const struct field *last)
{
    for (const struct field *field = first; field <= last; field++)
        json_put(json, field->name, value_to_json((struct value){field, (void *)record}));
}

#define STATE_FIELDS(json, type, record, first, last) \
    state_fields(json, record, FIELD_OF(type, first), FIELD_OF(type, last))

/* A null says that a GPU has no UUID. Without the field, the id is the UUID. */
static void state_vendor_fields(json_t *json, const struct gpu_record *gpu)
{
    json_object_del(json, FIELD_OF(gpu_record, uuid_unknown)->name);
    if (gpu->uuid || gpu->uuid_unknown) {
        STATE_FIELDS(json, gpu_record, gpu, uuid, uuid);
        STATE_FIELDS(json, gpu_record, gpu, integrated, integrated);
    }
    if (gpu->is_read_through_clients)
        STATE_FIELDS(json, gpu_record, gpu, meters_only_the_chip, meters_only_the_chip);
}

/* A null says that Slurm gave no such value, or has no such limit. Without the field, it was not asked for. */
static void state_answered_fields(json_t *json, const struct slurm_record *slurm)
{
    if (!text_equal(slurm->id, SLURM_LIMITS))
        STATE_FIELDS(json, slurm_record, slurm, monotonic, problem);
    if (slurm->state)
        STATE_FIELDS(json, slurm_record, slurm, state, gpus);
    if (slurm->partition)
        STATE_FIELDS(json, slurm_record, slurm, min_nodes, max_memory_per_cpu_bytes);
}

static json_t *record_to_json(const struct field *kind, const void *record)
{
    json_t *json = json_pack("{ss}", "record", kind->name);
    json_t *fields = object_to_json(kind->type(), record, NULL);
    if (!*record_id(kind, record))
        json_object_del(fields, "id");
    if (kind == RECORD_KIND(gpu))
        state_vendor_fields(fields, record);
    if (kind == RECORD_KIND(slurm))
        state_answered_fields(fields, record);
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

void records_take_text(struct records *records, const char *text, size_t size)
{
    json_t *record = json_loadb(text, size, 0, NULL);
    records_take_json(records, record);
    json_decref(record);
}
