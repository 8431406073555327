#include "capture/sample_schedule.h"

#include <math.h>

/* Short jobs get detail, and long ones stay small. */
#define EARLY_SECONDS 10.0
#define EARLY_INTERVAL 0.1
#define LATER_INTERVAL 1.0

double longest_sample_interval(const struct settings *settings)
{
    double interval = settings_number(settings, SETTING_INTERVAL);
    return isnan(interval) ? LATER_INTERVAL : interval;
}

double next_sample_time(const struct settings *settings, double elapsed)
{
    bool is_early = isnan(settings_number(settings, SETTING_INTERVAL)) && elapsed < EARLY_SECONDS;
    double interval = is_early ? EARLY_INTERVAL : longest_sample_interval(settings);
    /* After a late sample, one that would follow within a quarter of the interval is left out. */
    return (floor(elapsed / interval + 0.25) + 1) * interval;
}
