/* The table of many runs has a row for each, totals, and a methods paragraph. It takes one summary at a time, and keeps
 * none. */
#pragma once

#include "analysis/totals/rows.h"
#include "base/buffer.h"

struct totals;

struct totals_table {
    struct totals_rows rows;
    struct totals_report report;
    const char *energy_words; /* This static text says what the energy of the runs is. */
};

/* `group_by` is "name", "array", "tag", "tag:KEY", a tag's key, or NULL. */
struct totals *totals_new(const char *group_by);
/* A run that is there already is ignored. The caller sees to that for CodeCarbon's, which can be very many. */
void totals_add(struct totals *totals, const struct summary *summary);
void totals_warn(struct totals *totals, const char *format, ...) PRINTF_LIKE(2);
/* Makes the total partial for `reason`, and warns with `why`, which names the run. */
void totals_leave_out(struct totals *totals, const char *reason, const char *why);
/* Makes the total partial where rows are lost, and so an unknown number of runs. `reason` is static text. */
void totals_note_missing_run(struct totals *totals, const char *reason);
/* Returns a table that lasts as long as `totals`, or NULL if there is no run or none has the tag to group by. */
const struct totals_table *totals_finish(struct totals *totals, struct error *err);
void totals_free(struct totals *totals);

/* Appends the tags in the order of their keys: "a=1,b=2". */
void totals_append_tags(struct buffer *out, const struct tags *tags);
