#include "import/gpu_log/counted_interval.h"

#include "import/gpu_log/pace.h"
#include "import/gpu_log/periods.h"

#define MIN_RISES 3
/* A card's two meters differ by up to this much. */
#define TOLERATED_DIFFERENCE 0.2
/* A rise that is so many times the usual one spans a pause between two logs. */
#define PAUSE_FACTOR 4

struct rise {
    double joules;
    /* The power is summed over the rise's steps, since the counter may move less often than the rows come. */
    double watts;
};

static size_t find_rises(struct rise *rises, const struct log_row *rows, size_t count)
{
    size_t found = 0;
    double joules_before = NAN, watts_before = NAN, summed = 0;
    const struct log_identity *gpu = NULL;
    for (const struct log_row *row = rows; row < rows + count; row++) {
        double joules = log_row_value(row, LOG_ENERGY), watts = log_row_value(row, LOG_POWER);
        gpu = !gpu && joules > 0 && watts > 0 ? &row->gpu : gpu;
        if (!gpu || !log_is_same_gpu(gpu, &row->gpu))
            continue;
        summed += (watts_before + watts) / 2;
        watts_before = watts;
        if (joules == joules_before)
            continue;
        if (joules > joules_before && summed > 0)
            rises[found++] = (struct rise){joules - joules_before, summed};
        joules_before = joules;
        summed = 0;
    }
    return found;
}

double log_counted_interval(const struct log_row *rows, size_t count, double assumed)
{
    struct rise *rises = xcalloc(count, sizeof(*rises)), sum = {0};
    double *seconds = xcalloc(count, sizeof(*seconds));
    size_t found = find_rises(rises, rows, count);
    for (size_t i = 0; i < found; i++)
        seconds[i] = rises[i].joules / rises[i].watts;
    double longest = PAUSE_FACTOR * log_quantile(seconds, found, 0.5);
    for (size_t i = 0; i < found; i++)
        if (rises[i].joules <= longest * rises[i].watts)
            sum = (struct rise){sum.joules + rises[i].joules, sum.watts + rises[i].watts};
    free(seconds);
    free(rises);
    double interval = found >= MIN_RISES ? sum.joules / sum.watts : NAN;
    double last_digit = pow(10, floor(log10(interval)) - 2);
    return fabs(interval / assumed - 1) > TOLERATED_DIFFERENCE ? round(interval / last_digit) * last_digit : NAN;
}
