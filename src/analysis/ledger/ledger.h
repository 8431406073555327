/* A ledger is the table of many runs: a row each, totals, and a methods paragraph. It takes one summary at a time, and
 * keeps none. docs/many-runs.md lists the fields of its JSON. */
#pragma once

#include "analysis/ledger/rows.h"
#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>

struct ledger;

/* It lasts as long as its ledger. */
struct ledger_table {
    const struct ledger_rows *rows;
    json_t *sums;             /* The ledger's JSON, with "runs" left empty and without their quality. */
    const char *energy_words; /* What the energy of the runs is. Static text. */
};

/* `group_by` is "name", "array", "tag", "tag:KEY", a tag's key, or NULL. */
struct ledger *ledger_new(const char *group_by);
/* A run that is there already is ignored. The caller sees to that for CodeCarbon's, which can be very many. */
void ledger_add(struct ledger *ledger, const json_t *summary);
/* Takes over `sentence`. */
void ledger_warn(struct ledger *ledger, json_t *sentence);
/* Makes the total partial for `reason`, and warns with `why`, which names the run. */
void ledger_leave_out(struct ledger *ledger, const char *reason, const char *why);
/* Makes the total partial where rows are lost, and so an unknown number of runs. `reason` is static text. */
void ledger_note_missing_run(struct ledger *ledger, const char *reason);
/* Fails if there is no run, or none has the tag to group by. */
int ledger_finish(struct ledger *ledger, struct ledger_table *table, struct error *err);
void ledger_free(struct ledger *ledger);

/* "a=1,b=2", sorted by key. */
void ledger_append_tags(struct buffer *out, const json_t *tags);
