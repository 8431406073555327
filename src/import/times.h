/* The times of a log's rows. */
#pragma once

#include "import/cells.h"
#include "import/zones.h"

/* A spreadsheet counts the dates from 2009 to 2064 with these days. */
#define EARLIEST_SPREADSHEET_DAY 40000
#define LATEST_SPREADSHEET_DAY 60000

enum time_kind {
    TIME_UNIX,
    TIME_LOCAL,        /* A date and time without a zone is counted as if it were UTC. */
    TIME_WITHOUT_YEAR, /* It is counted likewise, from a day in a year that is made up. */
    TIME_OF_DAY,
    TIME_ELAPSED,
    TIME_BARE_NUMBER, /* It is taken for elapsed seconds. */
};

/* This is the text around the seconds of the last time. The next time mostly differs in its seconds alone. */
struct known_minute {
    char before[48], after[24];
    size_t before_size, after_size; /* The first is 0 until a minute is known. */
    double start;
};

/* This is the last date that had no year. */
struct known_day {
    int month, day; /* They count as in struct tm, so the day is 0 until one is known. */
    double start;
};

/* This holds what earlier rows have shown. A zeroed struct is the start. */
struct log_clock {
    bool has_started;
    enum time_kind kind;
    bool day_comes_first, month_comes_first;
    double resolution; /* This is the finest that a time was written with: 60 s, 1 s, or 0 for fractions. */
    double last;
    struct known_minute minute;
    struct known_day day;
    struct time_zone first_zone; /* Local times count in it, whatever their own zone is. */
};

/* Gives seconds. A plain number is in units of `unit_seconds`, which is 0 where the column names no unit. */
struct cell_value log_read_time(struct log_clock *clock, const char *text, double unit_seconds);
/* Reads the time that `*text` starts with, in brackets or not, and moves past it and the blanks or marks after it, and
 * past a logger's level on either side. Of plain numbers only Unix times count. Without a time it gives CELL_BAD and
 * changes nothing. */
struct cell_value log_take_time(struct log_clock *clock, const char **text);
/* Moves past what log_take_time would, however the date is to be read. Returns where the time starts, or NULL. `size`
 * may be NULL, and gets the time's own. */
const char *log_skip_time(const char **text, size_t *size);
/* Reads a time that differs from the last in its seconds alone, and returns what follows it, or else NULL. */
const char *log_read_in_known_minute(const struct log_clock *clock, const char *text, char separator, double *time);
bool log_is_time_of_day(const char *text);
/* Returns NAN where the times are no dates. A time without a zone is taken to be in this machine's. */
double log_unix_time(const struct log_clock *clock, double time);
