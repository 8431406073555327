/* The rows of a ledger, one for each run. There can be a hundred thousand, so they share whatever repeats. */
#pragma once

#include "analysis/totals/sums.h"
#include "base/memory.h"

struct totals_row {
    /* name, state, exit_code, timed_out, tags, folder, array_job_id, array_task_id, currency and group. */
    const json_t *about;
    char *id, *started; /* Either may be NULL. */
    double amounts[AMOUNT_COUNT];
    const json_t *labels[AMOUNT_COUNT]; /* Each is an entry as in a summary's "quality", or NULL if measured. */
};

/* A zeroed one is empty. */
struct totals_rows {
    struct totals_row *items;
    size_t count, capacity;
    json_t *abouts, *labels[QUALITY_UNAVAILABLE + 1]; /* What the rows share, by its text. */
};

/* Takes over `group`, which may be NULL. */
void totals_rows_add(struct totals_rows *rows, const json_t *summary, const struct amounts *amounts, json_t *group);
/* By group, and then by start. */
void totals_rows_sort(struct totals_rows *rows);
void totals_rows_free(struct totals_rows *rows);

struct figure totals_row_amount(const struct totals_row *row, enum amount amount);
/* A new entry for "runs" in the ledger's JSON. */
json_t *totals_row_json(const struct totals_row *row);
/* Sorts names in natural order, and puts the nameless last. */
int totals_compare_names(const char *a, const char *b);
