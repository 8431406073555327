/* Counts how the time of one row divides among lines, callees or targets. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* Items with the same line, name and library add up. */
struct tally_item {
    uint32_t line;
    char *name, *library; /* Either may be NULL. */
    double seconds, samples;
    bool is_many; /* It stands for several targets. */
};

/* It is empty when zeroed. */
struct tally {
    struct tally_item *items;
    size_t count, capacity;
};

/* Copies the item's texts. */
void tally_add(struct tally *tally, struct tally_item item);
/* Adds up equal items, puts the heaviest first, and drops those beyond `most`. */
void tally_settle(struct tally *tally, size_t most);
/* Does the same for targets, but loses no time: more than `most` become one, which is named after the folder that has
 * nearly all of it, or else after the heaviest. */
void tally_settle_targets(struct tally *tally, size_t most);
void tally_free(struct tally *tally);
