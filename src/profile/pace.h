/* Chooses when the profile's next tick comes, so that its samples are fair and its cost stays within bounds. */
#pragma once

#include <stddef.h>

#define PACE_OFFSETS 16

struct pace {
    double started;
    double period_end; /* Each tick lies somewhere in a period of its own. The last one's ends here. */
    double next_tick, next_seconds;

    /* These are what the profile may still spend. Below 0, the periods grow. */
    double cpu_credit, byte_credit;
    double credited_until, cpu_seen;
    double last_cost, mean_cost, bytes_per_tick;

    unsigned short random[3];
    unsigned char offsets[PACE_OFFSETS];
    size_t offsets_left;
};

/* `cpu_seconds` is what this process has used so far. */
void pace_start(struct pace *pace, double now, double cpu_seconds);
/* Returns the wall time that the tick at `now` stands for. */
double pace_weigh_tick(struct pace *pace, double now);
/* Call this after a tick. It sets `next_tick`. */
void pace_plan_tick(struct pace *pace, double now, double cpu_seconds);
void pace_note_slice(struct pace *pace, size_t bytes, size_t ticks);
/* Returns how long a slice that starts now should be. */
double pace_slice_seconds(const struct pace *pace, double now);
