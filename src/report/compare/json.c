#include "model/object_io.h"
#include "report/compare/writers.h"

void comparison_as_json(struct buffer *out, const struct comparison_view *view)
{
    object_append_indented_json(out, comparison_type(), view->comparison);
}
