#include "formats/gpu_log/rhythm.h"

#include <math.h>

#define MOST_GPUS_IN_A_TURN 16
/* With that many GPUs, one step in 16 is a pause. */
#define PAUSE_QUANTILE 0.95
#define LONGEST_STEP_IN_A_TURN 0.25
#define LEAST_REGULAR_SHARE 0.8

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double log_quantile(double *values, size_t count, double share)
{
    if (!count)
        return NAN;
    qsort(values, count, sizeof(*values), ascending);
    return values[(size_t)fmax(ceil(share * (double)count) - 1, 0)];
}

bool log_starts_turn(const struct log_turns *turns, const struct log_row *row, double time_before)
{
    return isnan(turns->pause_seconds) ? row->follows_header : row->time - time_before > turns->pause_seconds;
}

static double shortest_pause(const struct log_row *rows, size_t count)
{
    double *steps = xcalloc(count, sizeof(*steps));
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = rows[i].time - rows[i - 1].time;
    double pause = fmin(log_quantile(steps, count - 1, PAUSE_QUANTILE) / 3, LONGEST_STEP_IN_A_TURN);
    free(steps);
    return pause;
}

struct log_turns log_find_turns(const struct log_row *rows, size_t count)
{
    struct log_turns turns = {1, isnan(rows[0].time) ? NAN : shortest_pause(rows, count)};
    size_t rows_in_turns_of[MOST_GPUS_IN_A_TURN + 1] = {0}, length = 1;
    for (size_t i = 1; i <= count; i++, length++) {
        if (i < count && !log_starts_turn(&turns, &rows[i], rows[i - 1].time))
            continue;
        if (length <= MOST_GPUS_IN_A_TURN)
            rows_in_turns_of[length] += length;
        length = 0;
    }
    /* One turn's worth of rows may be in turns that are cut, at the start and the end. */
    for (int gpus = 2; gpus <= MOST_GPUS_IN_A_TURN; gpus++)
        if (rows_in_turns_of[gpus] >= 2 * (size_t)gpus &&
            (double)rows_in_turns_of[gpus] >= LEAST_REGULAR_SHARE * ((double)count - gpus))
            turns.gpus = gpus;
    return turns;
}
