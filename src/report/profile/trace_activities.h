/* Writes each activity's callstack into a trace once, and keeps the numbers that it got. */
#pragma once

#include "base/lists.h"
#include "report/profile/trace_threads.h"

struct traced_activity {
    enum wait_kind wait;
    struct trace_sample stacks[2]; /* The second is for the time spent waiting for a CPU. */
    bool has_whole_stack;
    struct trace_names own_functions;
};

/* They go by the dictionary's numbers. */
struct traced_activities {
    struct traced_activity *items;
    size_t count, capacity;
    const struct name_list *python_prefixes; /* They are those of the node's whole profile, as in the summary. */
};

/* The second stack is there only with `was_queued`. */
const struct traced_activity *traced_activities_find(struct traced_activities *known, struct trace_writer *writer,
                                                     const struct profile_dictionary *dictionary, profile_id id,
                                                     bool was_queued);
/* Leaves them empty, and fit for use. */
void traced_activities_clear(struct traced_activities *known);
