#include "model/object_output.h"

#include "base/json.h"
#include "model/object_json.h"

void object_append_json(struct buffer *out, const struct object_type *type, const void *object)
{
    json_t *json = object_to_json(type, object, NULL);
    json_append_compact(out, json);
    json_decref(json);
}

void object_print_json(const struct object_type *type, const void *object)
{
    json_t *json = object_to_json(type, object, NULL);
    json_print(json);
    json_decref(json);
}

void objects_print_json(const struct object_type *type, const void *items, size_t count)
{
    json_t *json = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(json, object_to_json(type, (const char *)items + i * type->size, NULL));
    json_print(json);
    json_decref(json);
}
