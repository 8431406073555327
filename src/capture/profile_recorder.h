/* The recorder's part of the profile: when the profiler runs, what it is told, and where its results go. */
#pragma once

#include "capture/profiler/client.h"
#include "capture/rank_table.h"
#include "store/writer.h"

struct profile_recorder {
    struct profiler profiler;
    const struct plan *plan;
    const struct rank_table *rank_table;
    struct writer *writer;
    struct records records; /* They wait here, until the writer takes them. */
};

void profile_recorder_open(struct profile_recorder *recorder, const struct plan *plan,
                           const struct rank_table *rank_table, struct writer *writer);
/* Starts the profiler and tells it of the ranks. Returns when the next call is due. */
double profile_recorder_work(struct profile_recorder *recorder);
/* Call this when the profiler's descriptor is readable. */
void profile_recorder_collect(struct profile_recorder *recorder);
/* Returns the profiler's CPU time. */
double profile_recorder_close(struct profile_recorder *recorder);
