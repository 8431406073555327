#include "base/json.h"

#include "model/object_json.h"
#include "report/compare/writers.h"

void comparison_as_json(struct buffer *out, const struct comparison_view *view)
{
    json_t *json = object_to_json(comparison_type(), view->comparison, NULL);
    json_append_indented(out, json);
    json_decref(json);
}
