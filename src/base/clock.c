#include "base/clock.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAST_FORMATTED_SECOND 253402300799.0 /* The year 9999 ends here. */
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

static struct time_text format_time(time_t seconds, const char *format,
                                    struct tm *(*split)(const time_t *, struct tm *))
{
    struct time_text out = {0};
    struct tm parts;
    if (split(&seconds, &parts))
        strftime(out.text, sizeof(out.text), format, &parts);
    return out;
}

struct time_text clock_format(double unix_seconds)
{
    long long milliseconds = llround(fmin(fmax(unix_seconds, 0), LAST_FORMATTED_SECOND) * 1000);
    struct time_text out = format_time(milliseconds / 1000, CLOCK_ISO_FORMAT, gmtime_r);
    size_t length = strlen(out.text);
    snprintf(out.text + length, sizeof(out.text) - length, ".%03dZ", (int)(milliseconds % 1000));
    return out;
}

struct time_text clock_format_local(double unix_seconds, const char *format)
{
    return format_time(fabs(unix_seconds) < (double)INT64_MAX ? (time_t)unix_seconds : 0, format, localtime_r);
}

static double parse_time(const char *text, const char *format, time_t (*join)(struct tm *))
{
    struct tm parts = {.tm_isdst = -1};
    const char *rest = strptime(text, format, &parts);
    return rest ? (double)join(&parts) + (*rest == '.' ? fmin(strtod(rest, NULL), 1) : 0) : NAN;
}

double clock_parse(const char *text)
{
    return parse_time(text, CLOCK_ISO_FORMAT, timegm);
}

double clock_parse_local(const char *text, const char *format)
{
    return parse_time(text, format, mktime);
}
