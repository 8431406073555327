/* One run for a paper: a ledger of one row. */
#include "analysis/ledger/ledger.h"
#include "formats/format.h"
#include "formats/ledger/ledger_format.h"

static int write_latex(const struct report *report, FILE *out, struct error *err)
{
    struct ledger *ledger = ledger_new(NULL);
    ledger_add(ledger, report->summary);
    json_t *table = ledger_json(ledger, err);
    ledger_free(ledger);
    if (!table)
        return -1;
    struct buffer text = {0};
    ledger_as_latex(&text, table);
    fputs(buffer_text(&text), out);
    buffer_free(&text);
    json_decref(table);
    return 0;
}

const struct format latex_format = {"latex", ".tex", "a table and a methods paragraph for a paper",
                                    .write = write_latex};
