/* Reads from a recording what each thread did last, and when it last showed progress. Times are monotonic. */
#pragma once

#include "analysis/hang/wait_signs.h"

#include <sys/types.h>

struct stall_source {
    const char *path, *host;
    off_t start;  /* Nothing before this place is read. */
    double until; /* What came after this monotonic time is left out. */
    /* Where the launcher is part of the job, this may give a living process's rank, or else -1. It may be NULL. */
    int (*rank_of)(pid_t pid);
};

struct observed_thread {
    profile_id activity; /* This took most of its latest slice. A call that waits for ranks comes first. */
    struct stack_sign sign;
    double seen, last_ran;
    double unblocked;      /* It last woke from a long wait without a time limit at this time, or it is 0. */
    double sign_since;     /* Its sign was last another, or it did anything else besides its call, at this time. */
    double call_seen;      /* It was last seen in a call that waits for ranks at this time, or it is 0. */
    uint32_t call_samples; /* So many have shown that call since `sign_since`. */
    bool has_ended;
    bool is_of_rank; /* It has been seen to join other ranks, or to wait for them. */
    bool shares_cpu; /* It had a CPU for only a part of the time that it could run. */
};

struct observation {
    const struct stall_source *source;
    struct profile profile;
    ARRAY(struct observed_thread) threads; /* Thread n has item n. */
    struct wait_signs signs;
    ARRAY(struct activity_sign) activities; /* This keeps what each activity was found to mean. */
    double origin, end; /* The job started at the first, and the latest slice ended at the second. */
    double progress;    /* A thread last computed, started or ended at this time, or the profile had a gap. */
    double gpu_busy;    /* One of the job's GPUs was last busy at this time. */
    bool is_launched;   /* Each rank has a number, and the launch's nodes are all recorded. */
    bool is_complete;   /* The profile reaches to the end, and none of the job's work runs elsewhere. */
    uint32_t prunings;
};

/* Free the observation even after a failure. */
bool observation_read(struct observation *observation, const struct stall_source *source);
void observation_free(struct observation *observation);

static inline bool observed_is_alive(const struct observation *observation, const struct observed_thread *thread)
{
    return thread->activity && !thread->has_ended && thread->seen == observation->end;
}
