/* Gives each thread of a run a track in the trace, and draws the bars on it. */
#pragma once

#include "model/run.h"
#include "report/profile/trace_writer.h"

struct trace_names {
    uint32_t *items;
    size_t count, capacity;
};

/* A bar stays open until the next span is known, so that equal ones are joined. */
struct bar_track {
    uint64_t track;
    struct trace_names open; /* Each lies within the one before. */
    double until;
};

/* Draws nested bars from `from` to `to`. */
void bar_track_draw(struct trace_writer *writer, struct bar_track *bars, const struct trace_names *names, double from,
                    double to);
void bar_track_end(struct trace_writer *writer, struct bar_track *bars);

/* Perfetto knows a process or a thread by its id alone, which hosts, rounds and an exec repeat. */
struct trace_ids {
    bool shows_ranks;
    struct item_set taken;
    uint32_t made_up;
    struct item_set processes; /* These are of one node. */
    ARRAY(uint32_t) process_ids;
};

/* Returns a new track for the thread, in its process. */
uint64_t trace_ids_add_thread(struct trace_ids *ids, struct trace_writer *writer, const struct node *node,
                              const struct profile_dictionary *dictionary, profile_id thread);
void trace_ids_end_node(struct trace_ids *ids);
