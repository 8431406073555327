/* The times of a log's rows. */
#pragma once

#include "formats/gpu_log/values.h"

enum time_kind {
    TIME_UNIX,
    TIME_LOCAL, /* A date and time without a zone, counted as if it were UTC. */
    TIME_OF_DAY,
    TIME_ELAPSED,
    TIME_BARE_NUMBER, /* Taken for elapsed seconds. */
};

/* What earlier rows have shown. A zeroed struct is the start. */
struct log_clock {
    bool has_started;
    enum time_kind kind;
    bool day_comes_first, month_comes_first;
    double last;
};

/* In seconds. `unit` is that of the column, or NULL. */
struct cell_value log_read_time(struct log_clock *clock, const char *text, const struct log_unit *unit);
bool log_is_time_of_day(const char *text);
/* NAN where the times are no dates. One without a zone is taken to be in this machine's. */
double log_unix_time(const struct log_clock *clock, double time);
