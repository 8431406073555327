/* The zone that may follow a time. */
#pragma once

#include <stdbool.h>

struct time_zone {
    char name[8]; /* It is empty where none was written. */
    bool has_offset;
    double offset; /* This is in seconds east of UTC, or 0 where they are unknown. */
};

/* Reads a name, an offset or both. Returns what follows them, or else `text`. */
const char *time_zone_read(struct time_zone *zone, const char *text);
/* Counts `zone` from `first` where one is the other's summer time, since their names may tell no more than that.
 * Returns false if they are two zones that cannot be compared. */
bool time_zone_relate(struct time_zone *zone, const struct time_zone *first);
