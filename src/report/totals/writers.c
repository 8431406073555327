#include "report/totals/writers.h"

int totals_write_one(void (*write)(FILE *out, const struct totals_table *table), const struct summary *summary,
                     FILE *out, struct error *err)
{
    struct totals *totals = totals_new(NULL);
    totals_add(totals, summary);
    const struct totals_table *table = totals_finish(totals, &(struct name_list){0}, err);
    if (table)
        write(out, table);
    totals_free(totals);
    return table ? 0 : -1;
}

void totals_flush(FILE *out, struct buffer *text)
{
    fputs(buffer_text(text), out);
    buffer_truncate(text, 0);
}
