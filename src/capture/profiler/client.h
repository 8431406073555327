/* Starts the profiler's process and takes what it finds. Nothing here waits for it, but for a moment at the end. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"
#include "model/job.h"
#include "model/records.h"
#include "profile/yama.h"

#include <poll.h>

enum profile_depth {
    PROFILE_OFF,
    PROFILE_WAITS,
    PROFILE_FULL,
};

struct profiler_listener {
    void (*take_block)(void *context, const uint8_t *payload, size_t size);
    /* Returns a socket to the supervisor of that rank, as rank_access_new takes it, or -1. It may be NULL. */
    int (*open_relay)(void *context, size_t slot);
    void *context;
};

struct profiler {
    enum profile_depth depth;
    struct profiler_listener listener;
    const char *procfs;     /* The owner may change this from "/proc". */
    struct records records; /* They say which layers have worked. */
    bool has_news;          /* The records have changed. The owner clears this. */

    pid_t pid;
    int socket;
    enum yama_limit yama;
    bool has_started, has_finished, has_given_up;
    char *native_problem; /* It says why the native layer's program is not used, or is NULL. */
    ARRAY(enum job_stage) told_stages;
    double cpu_seconds;
    double heard_time, heard_cpu_seconds; /* These are the clock and the process's CPU time at its last message. */
};

enum profile_depth profiler_depth(const struct settings *settings);
void profiler_init(struct profiler *profiler, enum profile_depth depth, struct profiler_listener listener);
/* Starts the process if there is none, and tells it which ranks have come or gone since the last call. A
 * process that burns CPU and sends nothing is treated as one that has crashed. */
void profiler_follow_ranks(struct profiler *profiler, const struct job *ranks, size_t count);
struct pollfd profiler_descriptor(const struct profiler *profiler);
/* Takes what has arrived. After a crash, the next profiler_follow_ranks starts a process without the native layer. */
void profiler_collect(struct profiler *profiler);
/* Takes the last slice, unless it is not there by the monotonic `deadline`, and ends the process. Returns its CPU time.
 * The caller frees the records. */
double profiler_finish(struct profiler *profiler, double deadline);
