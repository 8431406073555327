/* Groups steps by the function of the user's own in which they lie, and by what that waits for. */
#pragma once

#include "analysis/code/critical_path.h"

/* A call is named if it has this share of its place's time. */
#define NOTABLE_CALL_SHARE 0.25

struct code_place {
    const struct critical_path *path;
    /* This is the user's own function, with its comprehensions and parallel regions. Where the chain has none, it is
     * the program's chief function, or NULL. */
    char *function;
    profile_id frame;  /* It has the function's file and heaviest line. It is 0 without a function. */
    profile_id callee; /* This is the heaviest library call from that function, or 0. */
    bool is_own;
    bool runs_program;         /* It waits for a program that computes, which is the target. */
    bool is_import;            /* Python was importing modules. */
    const char *program;       /* The heaviest step ran in this program. */
    struct activity_wait wait; /* Its kind is WAIT_NONE for computing. The target is the heaviest. */
    double seconds, callee_seconds;
    double target_share; /* The target has this share of the time with any target. */
    double from, to;
    ARRAY(struct path_step) steps;
};

struct code_places {
    ARRAY(struct code_place) all; /* Once finished, the heaviest comes first. */
    double seconds;
    const struct critical_path *path;
    bool ignores_waits;     /* Set it after the start to get one place for each function, with its heaviest wait. */
    bool ignores_functions; /* This gives one place for each program. */
    struct item_set keys;
    uint32_t *place_of_total; /* This cache serves the totals that are the user's own code. */
};

void code_places_start(struct code_places *places, const struct critical_path *path);
/* A step need not be one of the path's: any count of a window can be made into one. */
void code_places_add(struct code_places *places, struct path_step step);
void code_places_finish(struct code_places *places);
void code_places_free(struct code_places *places);

/* Returns the seconds that a step is to count for, which may be 0. */
typedef double step_weigher(const struct path_step *step, const void *context);
/* Does all of the above but the last, for the path's own steps. With NULL for `weigh`, each counts in full. */
void code_places_of_path(struct code_places *places, const struct critical_path *path, step_weigher *weigh,
                         const void *context);
/* Returns the heaviest place with this kind of wait that is no import, or NULL. */
const struct code_place *code_places_heaviest(const struct code_places *places, enum wait_kind kind);
/* Returns false unless one line of another of the user's functions made nearly all calls of the place's function.
 * `caller` then has no steps, and the caller frees its `function`. */
bool code_place_find_caller(const struct code_place *place, struct code_place *caller);
/* Returns the total whose stack gives a step its place: the end, or the waiter if only that is the user's own. */
const struct total_meaning *step_site(const struct path_step *step);
