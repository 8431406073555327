#include "model/object_io.h"

#include "base/json.h"
#include "model/object_json.h"

void object_append_json(struct buffer *out, const struct object_type *type, const void *object)
{
    json_t *json = object_to_json(type, object, NULL);
    json_append_compact(out, json);
    json_decref(json);
}

void object_append_indented_json(struct buffer *out, const struct object_type *type, const void *object)
{
    json_t *json = object_to_json(type, object, NULL);
    json_append_indented(out, json);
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

bool object_read_json(FILE *file, const struct object_type *type, void *object)
{
    return object_take_json(type, object, file ? json_loadf(file, 0, NULL) : NULL);
}

bool object_load_json(const char *path, const struct object_type *type, void *object)
{
    return object_take_json(type, object, json_load_file(path, 0, NULL));
}
