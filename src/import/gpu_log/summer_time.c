#include "import/gpu_log/summer_time.h"

#include "base/units.h"

#include <math.h>
#include <time.h>

#define WEEK (7 * DAY_SECONDS)
#define LATEST_CHANGE_HOUR 4
#define SMALLEST_CHANGE 1800.0
/* Up to this interval, the rows of a repeated hour go back in time, and no missed row is an hour long. */
#define LONGEST_FAST_INTERVAL (HOUR_SECONDS / 2)
/* A row may come this much later than the interval has it. */
#define SLACK_SECONDS 10
#define SLOW_SLACK_SECONDS 120

/* Everywhere, clocks change around a weekend in one of these months. In November they only go back. */
static bool is_day_for_change(const struct log_clock *clock, double time, double change)
{
    struct tm date;
    gmtime_r(&(time_t){(time_t)time}, &date);
    int month = date.tm_mon + 1;
    bool is_month = month == 3 || month == 4 || month == 9 || month == 10 || (month == 11 && change < 0);
    bool is_weekend = date.tm_wday == 0 || date.tm_wday >= 5;
    return clock->kind == TIME_OF_DAY || (is_month && (is_weekend || clock->kind == TIME_WITHOUT_YEAR));
}

static double next_full_hour(double time)
{
    return (floor(time / HOUR_SECONDS) + 1) * HOUR_SECONDS;
}

static bool is_at_night(double time)
{
    return fmod(time, DAY_SECONDS) <= LATEST_CHANGE_HOUR * HOUR_SECONDS;
}

/* Returns what this machine's zone does between two times. */
static double change_here(const struct log_clock *clock, double before, double after)
{
    return clock->kind == TIME_LOCAL
               ? round(after - before - (log_unix_time(clock, after) - log_unix_time(clock, before)))
               : 0;
}

/* Within a gap, only this machine's zone can tell. */
static double change_in_gap(const struct log_clock *clock, double before, double after)
{
    double change = after > before ? change_here(clock, before, after) : 0;
    return change < after - before ? change : 0;
}

/* The log may be from any zone. Its rows then go on at their pace, except for one hour that starts at a full hour of
 * the night. */
static bool fits_a_change(const struct log_clock *clock, const struct clock_step *step, double change)
{
    double seconds = step->time - change - step->latest, full_hour = next_full_hour(step->latest);
    if (seconds < 0 || seconds > 1.5 * step->interval + SLACK_SECONDS || step->time - change < full_hour ||
        !is_at_night(full_hour))
        return false;
    return change > 0 ? is_day_for_change(clock, full_hour, change) : step->time <= step->latest;
}

static double change_in_fast_log(const struct log_clock *clock, const struct clock_step *step)
{
    if (isnan(step->time - step->latest) || fabs(step->time - step->latest - step->interval) < SMALLEST_CHANGE / 2)
        return 0;
    return fits_a_change(clock, step, HOUR_SECONDS)    ? HOUR_SECONDS
           : fits_a_change(clock, step, -HOUR_SECONDS) ? -HOUR_SECONDS
                                                       : change_in_gap(clock, step->latest, step->time);
}

static bool spans_a_night_for_change(const struct log_clock *clock, double before, double after, double change)
{
    for (int hours = 0; hours < WEEK / HOUR_SECONDS; hours++) {
        double hour = next_full_hour(before) + hours * HOUR_SECONDS;
        if (hour > after - change)
            break;
        if (is_at_night(hour) && is_day_for_change(clock, hour, change))
            return true;
    }
    return false;
}

/* The GPUs of one sample share a time, so only a GPU's own step can be an hour too short. */
static double change_in_slow_log(const struct log_clock *clock, const struct clock_step *step)
{
    double before = step->own, after = step->time, excess = after - before - step->interval;
    if (isnan(excess) || (step->rows_repeat && fabs(after - before) < SLOW_SLACK_SECONDS))
        return 0;
    /* Either cron kept to the clock, or the log is from a zone without the change. The span starts an hour early,
     * since a row in the repeated hour may be followed by the short step. */
    if (fabs(excess) < SMALLEST_CHANGE / 2)
        return change_here(clock, before - HOUR_SECONDS - SLOW_SLACK_SECONDS,
                           after - HOUR_SECONDS - SLOW_SLACK_SECONDS) != 0
                   ? NAN
                   : 0;
    double change = copysign(HOUR_SECONDS, excess);
    if (fabs(excess - change) > SLOW_SLACK_SECONDS)
        return change_in_gap(clock, before, after);
    if (change_here(clock, before - HOUR_SECONDS, after + HOUR_SECONDS) == change)
        return change;
    if (!spans_a_night_for_change(clock, before, after, change))
        return 0;
    /* In an hourly log, a missed row looks the same. */
    return fabs(step->interval - change) < SLOW_SLACK_SECONDS ? NAN : change;
}

double summer_time_change(const struct log_clock *clock, const struct clock_step *step)
{
    /* A zone's name changes with the clock, and the times allow for that. */
    if (clock->kind < TIME_LOCAL || clock->kind > TIME_OF_DAY || *clock->first_zone.name)
        return 0;
    /* A single moment has no pace. */
    if (isnan(step->interval))
        return 0;
    return step->interval > LONGEST_FAST_INTERVAL ? change_in_slow_log(clock, step) : change_in_fast_log(clock, step);
}
