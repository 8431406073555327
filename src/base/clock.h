/* Time, in seconds. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <time.h>

double clock_monotonic(void);
double clock_unix(void);
double clock_own_cpu(void);
struct timespec clock_timespec(double seconds);
/* Like poll(), until a monotonic deadline, which may be INFINITY. */
int clock_poll(struct pollfd *descriptors, size_t count, double deadline);

struct time_text {
    char text[40];
};

/* RFC 3339 in UTC, with milliseconds. */
struct time_text clock_format(double unix_seconds);
/* Reads what clock_format writes. Returns NAN for anything else. */
double clock_parse(const char *text);
