#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LAST_FORMATTED_SECOND 253402300799.0 /* The end of the year 9999. */
#define LONGEST_POLL_SECONDS 86400.0

static double read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double clock_unix(void)
{
    return read_clock(CLOCK_REALTIME);
}

double clock_own_cpu(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

struct timespec clock_timespec(double seconds)
{
    if (!(seconds > 0))
        return (struct timespec){0};
    long long nanoseconds = (long long)(seconds * 1e9);
    return (struct timespec){.tv_sec = nanoseconds / 1000000000, .tv_nsec = nanoseconds % 1000000000};
}

int clock_poll(struct pollfd *descriptors, size_t count, double deadline)
{
    double seconds = fmin(deadline - clock_monotonic(), LONGEST_POLL_SECONDS);
    struct timespec timeout = clock_timespec(seconds);
    return ppoll(descriptors, count, &timeout, NULL);
}

struct time_text clock_format(double unix_seconds)
{
    struct time_text out = {0};
    long long milliseconds = llround(fmin(fmax(unix_seconds, 0), LAST_FORMATTED_SECOND) * 1000);
    time_t seconds = milliseconds / 1000;
    struct tm parts;
    size_t length = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(out.text + length, sizeof(out.text) - length, ".%03dZ", (int)(milliseconds % 1000));
    return out;
}

double clock_parse(const char *text)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return NAN;
    return (double)timegm(&parts) + (*rest == '.' ? strtod(rest, NULL) : 0);
}
