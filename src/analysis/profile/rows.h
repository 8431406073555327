/* Holds a table of functions, hotspots or waits. Its rows have names in place of a dictionary's numbers, so the tables
 * of different nodes can be joined. */
#pragma once

#include "analysis/profile/tally.h"
#include "model/profile.h"

/* This is the target of a thread that could run, but had to wait its turn. */
#define TARGET_FREE_CPU "a free CPU"

/* Rows with equal keys add up. A text is NULL where it is unknown or does not apply. */
struct row_key {
    const char *function, *file, *library, *program;
    uint32_t line; /* It is 0 in a row for all lines of its function. */
    enum code_language language;
    enum wait_kind kind;
    bool is_own, is_idle, is_queued;
};

struct row_times {
    double running, waiting;
    double self; /* This part of `running` was in no callee. */
    double idle; /* This is a part of `waiting`. */
};

struct profile_row {
    struct row_key key;
    struct row_times times;
    struct tally lines, callees, targets;
};

/* It is empty when zeroed. */
struct profile_rows {
    ARRAY(struct profile_row) all;
    struct item_set keys, texts;
};

void row_times_add(struct row_times *times, struct row_times more);
/* Returns the row with this key, which is added if it is new. That moves the earlier rows. */
struct profile_row *profile_rows_find(struct profile_rows *rows, struct row_key key);
void profile_rows_join(struct profile_rows *rows, const struct profile_rows *more);
/* Keeps the `most` heaviest rows by each of several measures, so that no kind of row crowds out another. It also
 * bounds their tallies. */
void profile_rows_trim(struct profile_rows *rows, size_t most);
void profile_rows_free(struct profile_rows *rows);
