/* Clocks and dates. Every time is a number of seconds. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <time.h>

double clock_monotonic(void);
double clock_unix(void);
double clock_own_cpu(void);
struct timespec clock_timespec(double seconds);
/* Waits as poll() does, until a monotonic deadline, which may be INFINITY. */
int clock_poll(struct pollfd *descriptors, size_t count, double deadline);

struct time_text {
    char text[40];
};

#define CLOCK_ISO_FORMAT "%Y-%m-%dT%H:%M:%S"

/* Writes RFC 3339 in UTC, with milliseconds. */
struct time_text clock_format(double unix_seconds);
/* Reads what clock_format writes. Returns NAN for anything else. */
double clock_parse(const char *text);
/* Writes the whole seconds in the local zone, by a format of strftime. */
struct time_text clock_format_local(double unix_seconds, const char *format);
/* Reads a local time by a format of strptime, and any fraction of a second after it. Returns NAN if it does not match.
 */
double clock_parse_local(const char *text, const char *format);
