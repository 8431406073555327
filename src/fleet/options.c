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

void options_receive(int argc, char **argv, const struct object_type *type, void *options, struct settings *settings)
{
    object_take_json(type, options, libexec_begin(argc, argv, settings));
}
