#include "model/summary_json.h"

#include "model/object_json.h"

json_t *summary_to_json(const struct summary *summary)
{
    json_t *quality = json_object(), *json = object_to_json(summary_type(), summary, quality);
    json_object_set_new(json, "quality", quality);
    return json;
}

struct summary *summary_from_json(const json_t *json)
{
    struct summary *summary = summary_new();
    object_from_json(summary_type(), summary, json, json_object_get(json, "quality"));
    return summary;
}
