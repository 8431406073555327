/* The groups that --group-by makes of the runs. */
#pragma once

#include "analysis/totals/order.h"

enum grouped_by {
    NO_GROUPS,
    BY_NAME,
    BY_ARRAY,
    BY_ALL_TAGS,
    BY_SOME_TAGS,
};

struct grouping {
    enum grouped_by by;
    struct name_list keys; /* These are the tags of BY_SOME_TAGS. */
    struct group *items;
    size_t count, capacity;
    struct text_index places, names; /* They find a group by its values, and by its name. */
    size_t latest;                   /* It is the place of the group that was last named. */
};

void grouping_init(struct grouping *groups, const char *group_by);
/* Returns the name of the run's group, or NULL. Of equal numbers, the first spelling counts. */
const char *grouping_name_of(struct grouping *groups, const struct summary_run *run);
/* Adds the run whose group was last named. */
void grouping_add(struct grouping *groups, const struct totals_run *run, const struct seen_names *results);
/* Fails if no run has a tag that is to be grouped by. */
int grouping_check(const struct grouping *groups, const struct seen_names *tags, struct error *err);
/* Gives the report its groups, in order. Then sorts the rows: by group, by `order`, and by their start. */
void grouping_finish(struct grouping *groups, const struct order *order, struct totals_rows *rows,
                     struct totals_report *report);
void grouping_free(struct grouping *groups);

/* Appends the tags in the order of their keys: "a=1,b=2". */
void totals_append_tags(struct buffer *out, const struct tags *tags);
