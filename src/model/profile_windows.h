/* Says when a profile's time was spent. A longer run gets longer windows, so their size is bounded. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct window_count {
    uint32_t total; /* This is a place in the profile's totals, from 0. */
    float seconds, queued_seconds;
    uint32_t touches;
};

/* A window is one or more slices. Its times count from the job's start. */
struct profile_window {
    double from, to;
    size_t first_count, count_count; /* These of the counts are this window's. Each total has at most one. */
};

/* It is empty when zeroed. */
struct profile_windows {
    ARRAY(struct profile_window) all;
    ARRAY(struct window_count) counts;
    ARRAY(uint32_t) latest_counts; /* Each total's latest count has this place, from 1. */
    double shortest_seconds;       /* The last window takes more slices until it is this long. */
};

/* The counts that are added next belong to this slice. */
void profile_windows_begin_slice(struct profile_windows *windows, double from, double to);
void profile_windows_add(struct profile_windows *windows, struct window_count count);
/* Item n of `places` is the new place of total n. Several may get the same. */
struct profile_windows profile_windows_renumbered(const struct profile_windows *windows, const uint32_t *places);
void profile_windows_free(struct profile_windows *windows);
