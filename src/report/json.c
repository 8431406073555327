/* The summary itself. */
#include "base/json.h"

#include "report/compare/view.h"
#include "report/format.h"
#include "report/totals/writers.h"

static int write_json(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct buffer text = {0};
    json_append_indented(&text, report->summary);
    fwrite(text.data, 1, text.size, out);
    buffer_free(&text);
    return 0;
}

static void comparison_as_json(struct buffer *out, const struct comparison_view *view)
{
    json_append_indented(out, view->comparison);
}

const struct format json_format = {"json",
                                   ".json",
                                   "the summary, with the quality of each figure",
                                   .write = write_json,
                                   .write_comparison = comparison_as_json,
                                   .write_many = totals_as_json};
