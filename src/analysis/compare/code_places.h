/* Pairs the hotspots and waits of two profiles. No two places share any time, so a change shows in the function that
 * has it, and not in its callers. */
#pragma once

#include "analysis/compare/types.h"

/* This is what one run's summary lists of a place. Its seconds are of all rounds. */
struct listed_time {
    double seconds, samples;
    size_t rows;
    double unlisted_seconds; /* The summary's lists are cut, so the place may have had this much more. */
};

struct code_place {
    struct code_change names; /* Only its names are set, and their texts are the summaries'. */
    double seconds_of_names;  /* The names are those of the heaviest row, and of B's if B has one. */
    struct listed_time sides[2];
};

struct code_places {
    struct code_place *items;
    size_t count, capacity;
};

/* The caller frees the arrays. */
struct code_places code_places_of_functions(const struct summary *const runs[2]);
/* Idle waits and those for a free CPU are left out. Without `by_function`, all waits of a kind are one place. */
struct code_places code_places_of_waits(const struct summary *const runs[2], bool by_function);
/* Returns the running time that has no stack. */
double unnamed_running_seconds(const struct summary_profile *profile);
