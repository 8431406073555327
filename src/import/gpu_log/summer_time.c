#include "import/gpu_log/summer_time.h"

#include <math.h>
#include <time.h>

#define HOUR 3600.0
#define DAY 86400.0
#define LATEST_CHANGE_HOUR 4
#define SMALLEST_CHANGE 1800.0
/* A row may come this much later than the interval has it. */
#define SLACK_SECONDS 10

/* Everywhere, clocks go forward around a weekend in one of these months. */
static bool is_day_for_spring(double time)
{
    struct tm date;
    gmtime_r(&(time_t){(time_t)time}, &date);
    int month = date.tm_mon + 1;
    return (month == 3 || month == 4 || month == 9 || month == 10) && (date.tm_wday == 0 || date.tm_wday >= 5);
}

/* The log may be from any zone. Its rows then go on at their pace, except for one hour that starts at a full hour of
 * the night. */
static bool fits_a_change(const struct log_clock *clock, double before, double after, double interval, double change)
{
    double step = after - change - before, full_hour = (floor(before / HOUR) + 1) * HOUR;
    if (step < 0 || step > 1.5 * interval + SLACK_SECONDS || after - change < full_hour ||
        fmod(full_hour, DAY) > LATEST_CHANGE_HOUR * HOUR)
        return false;
    /* In a slow log, a missed row could pass for the change. */
    if (change > 0)
        return interval <= HOUR / 2 && (clock->kind == TIME_OF_DAY || is_day_for_spring(full_hour));
    /* The GPUs of one sample have the same time, which in a slow log is no step back. */
    return after <= before && interval <= HOUR / 2;
}

double summer_time_change(const struct log_clock *clock, double before, double after, double interval)
{
    if ((clock->kind != TIME_LOCAL && clock->kind != TIME_OF_DAY) || isnan(after - before) ||
        fabs(after - before - interval) < SMALLEST_CHANGE / 2)
        return 0;
    if (fits_a_change(clock, before, after, interval, HOUR))
        return HOUR;
    if (fits_a_change(clock, before, after, interval, -HOUR))
        return -HOUR;
    /* Within a gap, only this machine's zone can tell. */
    double change = round(after - before - (log_unix_time(clock, after) - log_unix_time(clock, before)));
    return clock->kind == TIME_LOCAL && after > before && change < after - before ? change : 0;
}
