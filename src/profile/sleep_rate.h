/* How often a thread sleeps, which decides whether a perf event would slow it down. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* It starts zeroed. */
struct sleep_rate {
    double per_second;
    /* This share of its switches were no sleeps, between the last two readings of these counts. */
    double involuntary_share, share_due;
    uint64_t voluntary, involuntary;
};

/* `switches_per_second` counts every time that the thread has left its CPU since the last call. */
void sleep_rate_update(struct sleep_rate *rate, pid_t tid, double switches_per_second, double now);
