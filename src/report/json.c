/* The summary itself. */
#include "base/json.h"

#include "model/summary_json.h"
#include "report/compare/writers.h"
#include "report/format.h"
#include "report/totals/writers.h"

static int write_json(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct buffer text = {0};
    json_t *json = summary_to_json(report->typed_summary);
    json_append_indented(&text, json);
    json_decref(json);
    fwrite(text.data, 1, text.size, out);
    buffer_free(&text);
    return 0;
}

const struct format json_format = {"json",
                                   ".json",
                                   "the summary, with the quality of each figure",
                                   .write = write_json,
                                   .write_comparison = comparison_as_json,
                                   .write_many = totals_as_json};
