#include "report/totals/writers.h"

#include "model/summary_json.h"

int totals_write_one(void (*write)(FILE *out, const struct totals_table *table), const struct summary *summary,
                     FILE *out, struct error *err)
{
    struct totals *totals = totals_new(NULL);
    json_t *json = summary_to_json(summary); /* BRIDGE */
    totals_add(totals, json);
    json_decref(json);
    struct totals_table table;
    int status = totals_finish(totals, &table, err);
    if (status == 0)
        write(out, &table);
    totals_free(totals);
    return status;
}

void totals_flush(FILE *out, struct buffer *text)
{
    fputs(buffer_text(text), out);
    buffer_truncate(text, 0);
}
