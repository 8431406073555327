/* Narrows a summary to one region, count or result at a time. Whatever then looks for that name, in the run or in a
 * round, has no long list to search. */
#pragma once

#include "base/text_index.h"
#include "model/summary.h"

/* It names one list of marks, both in a summary and in its rounds. */
struct mark_list {
    size_t in_summary, in_round;
};

#define MARK_LIST(member) ((struct mark_list){offsetof(struct summary, member), offsetof(struct summary_round, member)})

struct narrowed_list {
    struct list *shown, whole;
    struct text_index places;
};

/* It must not be moved. */
struct one_mark {
    struct summary summary; /* It borrows from the whole summary. */
    const struct object_type *type;
    ARRAY(struct narrowed_list) lists; /* The run's comes first. */
};

void one_mark_start(struct one_mark *one, const struct summary *whole, struct mark_list list);
/* Gives the name of a mark of the whole run, or NULL after the last. */
const char *one_mark_name(const struct one_mark *one, size_t index);
const struct summary *one_mark_choose(struct one_mark *one, const char *name);
void one_mark_free(struct one_mark *one);
