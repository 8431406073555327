/* The summary itself. */
#include "base/json.h"

#include "model/summary_json.h"
#include "report/compare/writers.h"
#include "report/format.h"
#include "report/totals/writers.h"

static int write_json(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    summary_write_json(out, report->summary);
    return 0;
}

const struct format json_format = {"json",
                                   ".json",
                                   "the summary, with the quality of each figure",
                                   .write = write_json,
                                   .write_comparison = comparison_as_json,
                                   .write_many = totals_as_json};
