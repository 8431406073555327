/* One run for a paper: a ledger of one row. */
#include "analysis/ledger/ledger.h"
#include "formats/format.h"
#include "formats/ledger/ledger_format.h"

static int write_latex(const struct report *report, FILE *out, struct error *err)
{
    struct ledger *ledger = ledger_new(NULL);
    ledger_add(ledger, report->summary);
    struct ledger_table table;
    int status = ledger_finish(ledger, &table, err);
    if (status == 0)
        ledger_as_latex(out, &table);
    ledger_free(ledger);
    return status;
}

const struct format latex_format = {"latex", ".tex", "a table and a methods paragraph for a paper",
                                    .write = write_latex};
