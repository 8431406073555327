/* The rows of advice.def, and of the tables beside it. signs.h says how signs are written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ADVICE_CORES_MARK "$N"

struct advice_row {
    unsigned cases;
    const char *signs, *text;
    const char *seen; /* The manual lists the row under these words. */

    const char *also;    /* A sample must have one of these signs too. */
    const char *without; /* A sample must have none of these. */
    bool
        is_direct; /* The user's code must make the call itself: what a library does inside is not the user's to fix. */
    double least_share; /* So much of the place's time must fit. With 0, it is the usual share. */

    const char *unless; /* The row does not fit a place in which a sample has one of these, as when the fix is there. */
    const char *uses;   /* Some thread of the job must have been seen in one of these frames. */
    bool needs_own_code;
    bool needs_child;     /* The job must have had a process besides its first and the place's own. */
    bool needs_processes; /* Several processes must have run the place. */
    /* The fix puts idle cores to work, so the row fits only if there were any. It then saves `saved_share` of what
     * they could win at best. */
    bool needs_cores;
    bool needs_one_core; /* No other thread must have run meanwhile. */

    const char *saves;  /* The fix also does away with the samples that have one of these signs. */
    double saved_share; /* It is 0 without a basis. */
    bool is_fault;
    /* No stack tells one large call from a loop of small ones. So such frames are a fault only from this share of the
     * run, which one call hardly ever takes. */
    double fault_from;
};

extern const struct advice_row advice_rows[];
extern const size_t advice_row_count;
