/* The rows of a ledger, one for each run. There can be a hundred thousand, so they share whatever repeats. */
#pragma once

#include "analysis/ledger/sums.h"
#include "base/memory.h"

struct ledger_row {
    /* name, state, exit_code, timed_out, tags, folder, array_job_id, array_task_id, currency and group. */
    const json_t *about;
    char *id, *started; /* Either may be NULL. */
    double amounts[AMOUNT_COUNT];
    const json_t *labels[AMOUNT_COUNT]; /* Each is an entry as in a summary's "quality", or NULL if measured. */
};

/* A zeroed one is empty. */
struct ledger_rows {
    struct ledger_row *items;
    size_t count, capacity;
    json_t *abouts, *labels[QUALITY_UNAVAILABLE + 1]; /* What the rows share, by its text. */
};

/* Takes over `group`, which may be NULL. */
void ledger_rows_add(struct ledger_rows *rows, const json_t *summary, const struct amounts *amounts, json_t *group);
/* By group, and then by start. */
void ledger_rows_sort(struct ledger_rows *rows);
void ledger_rows_free(struct ledger_rows *rows);

struct figure ledger_row_amount(const struct ledger_row *row, enum amount amount);
/* A new entry for "runs" in the ledger's JSON. */
json_t *ledger_row_json(const struct ledger_row *row);
/* Sorts names in natural order, and puts the nameless last. */
int ledger_compare_names(const char *a, const char *b);
