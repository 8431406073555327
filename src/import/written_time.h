/* The spellings of a date with its time, or of a time of day alone. */
#pragma once

#include "import/zones.h"

#include <time.h>

/* This says which number comes first in a date such as 01/02/03. */
enum date_order {
    ORDER_ANY,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST,
    ORDER_YEAR_FIRST
};

struct written_time {
    struct tm parts; /* They go down to the minute. */
    double second;
    bool has_day, has_year;
    enum date_order order; /* This is the order that this date shows, if any. */
    const char *ambiguity; /* It completes "'TEXT' ...", or is NULL. */
    struct time_zone zone;
    double resolution;                   /* It is 60 s, 1 s, or 0 for a fraction. */
    const char *seconds, *after_seconds; /* These point into the text, or are NULL. */
};

/* Reads the time that `text` starts with, and returns what follows it, or NULL. `order` is what earlier dates showed.
 */
const char *written_time_read(struct written_time *time, const char *text, enum date_order order);
/* Reads the 07.250 of 10:00:07.250, and returns what follows it, or NULL. A comma that is the separator ends it. */
const char *written_time_read_seconds(const char *text, char separator, double *seconds);
