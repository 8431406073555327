/* The table of many runs has a row for each, totals, and a methods paragraph. It takes one summary at a time, and keeps
 * none. */
#pragma once

#include "analysis/totals/order.h"

struct totals;

struct totals_table {
    struct totals_rows rows;
    struct order order;
    struct totals_report report;
    const char *energy_words; /* This static text says what the energy of the runs is. */
};

/* `group_by` is "name", "array", "tag", tags as "tag:KEY" or "KEY" with commas between them, or NULL. */
struct totals *totals_new(const char *group_by);
/* A run that is there already is ignored. The caller sees to that for CodeCarbon's, which can be very many. */
void totals_add(struct totals *totals, const struct summary *summary);
void totals_warn(struct totals *totals, const char *format, ...) PRINTF_LIKE(2);
/* Makes the total partial for `reason`, and warns with `why`, which names the run. */
void totals_leave_out(struct totals *totals, const char *reason, const char *why);
/* Makes the total partial where rows are lost, and so an unknown number of runs. `reason` is static text. */
void totals_note_missing_run(struct totals *totals, const char *reason);
/* `sort` has the values of --sort. Returns a table that lasts as long as `totals`, or NULL if there is no run or none
 * has what it is grouped or sorted by. */
const struct totals_table *totals_finish(struct totals *totals, const struct name_list *sort, struct error *err);
void totals_free(struct totals *totals);
