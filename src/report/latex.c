/* One run for a paper: a table of one row. */
#include "report/format.h"
#include "report/totals/writers.h"

static int write_latex(const struct report *report, FILE *out, struct error *err)
{
    return totals_write_one(totals_as_latex, report->summary, out, err);
}

const struct format latex_format = {"latex", ".tex", "a table and a methods paragraph for a paper",
                                    .write = write_latex, .write_many = totals_as_latex};
