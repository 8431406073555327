#include "fleet/options.h"

#include "base/json.h"
#include "base/libexec.h"
#include "model/object_json.h"

#define FIELDS "fleet/options.def"
#include "model/describe.h"

int options_exec(const char *program, const struct object_type *type, const void *options,
                 const struct settings *settings, const char *fix, struct error *err)
{
    json_t *json = object_to_json(type, options, NULL);
    libexec_exec(program, json, settings, fix, err);
    json_decref(json);
    return -1;
}

static bool take_json(json_t *json, const struct object_type *type, void *options)
{
    bool is_object = json_is_object(json);
    object_from_json(type, object_init(type, options), json, NULL);
    json_decref(json);
    return is_object;
}

void options_receive(int argc, char **argv, const struct object_type *type, void *options, struct settings *settings)
{
    take_json(libexec_begin(argc, argv, settings), type, options);
}

bool options_read(FILE *file, const struct object_type *type, void *options)
{
    return take_json(file ? json_loadf(file, 0, NULL) : NULL, type, options);
}
