/* A ledger is the table of many runs: a row each, totals, and a methods paragraph. It takes one summary at a time, and
 * keeps none. docs/many-runs.md lists the fields of its JSON. */
#pragma once

#include "analysis/totals/rows.h"
#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>

struct totals;

/* It lasts as long as its ledger. */
struct totals_table {
    const struct totals_rows *rows;
    json_t *sums;             /* The ledger's JSON, with "runs" left empty and without their quality. */
    const char *energy_words; /* What the energy of the runs is. Static text. */
};

/* `group_by` is "name", "array", "tag", "tag:KEY", a tag's key, or NULL. */
struct totals *totals_new(const char *group_by);
/* A run that is there already is ignored. The caller sees to that for CodeCarbon's, which can be very many. */
void totals_add(struct totals *totals, const json_t *summary);
/* Takes over `sentence`. */
void totals_warn(struct totals *totals, json_t *sentence);
/* Makes the total partial for `reason`, and warns with `why`, which names the run. */
void totals_leave_out(struct totals *totals, const char *reason, const char *why);
/* Makes the total partial where rows are lost, and so an unknown number of runs. `reason` is static text. */
void totals_note_missing_run(struct totals *totals, const char *reason);
/* Fails if there is no run, or none has the tag to group by. */
int totals_finish(struct totals *totals, struct totals_table *table, struct error *err);
void totals_free(struct totals *totals);

/* "a=1,b=2", sorted by key. */
void totals_append_tags(struct buffer *out, const json_t *tags);
