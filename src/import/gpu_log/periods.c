#include "import/gpu_log/periods.h"

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"

/* Fewer turns could be alike by chance. */
#define MIN_TURNS 4
#define CLEARLY_SMALLER 3
#define SMALLER 1.5
#define UNEVEN_SHARE 0.1

static const struct {
    enum log_field field;
    enum period_evidence evidence;
    double least_difference; /* Smaller ones are noise. */
    double sure_difference;  /* One GPU does not swing by so much from each row to the next. It is 0 where one may. */
} signs[] = {
    {LOG_NAME, PERIOD_IN_RATINGS, 0.05},
    {LOG_MEMORY_TOTAL, PERIOD_IN_RATINGS, 0.1 * MIB},
    {LOG_POWER_LIMIT, PERIOD_IN_RATINGS, 1},
    {LOG_MEMORY_USED, PERIOD_IN_LEVELS, 1.5 * MIB, GIB},
    {LOG_MEMORY_FREE, PERIOD_IN_LEVELS, 1.5 * MIB},
    {LOG_TEMPERATURE, PERIOD_IN_LEVELS, 1.5, 8},
    {LOG_POWER, PERIOD_IN_WORK, 10},
    {LOG_UTILIZATION, PERIOD_IN_WORK, 10},
};

/* Returns NAN if the rows lack the field. */
static double mean_difference(const struct log_row *rows, size_t count, enum log_field field, size_t distance)
{
    double sum = 0, pairs = 0;
    for (size_t i = distance; i < count; i++) {
        const struct log_row *row = &rows[i], *before = &rows[i - distance];
        double difference = field == LOG_NAME ? !text_equal(row->gpu.name, before->gpu.name)
                                              : fabs(log_row_value(row, field) - log_row_value(before, field));
        sum += isnan(difference) ? 0 : difference;
        pairs += !isnan(difference);
    }
    return pairs > 0 ? sum / pairs : NAN;
}

/* Returns the smallest multiple of `period` at which the rows are clearly more alike, or else `period`. */
static size_t lengthen(const struct log_row *rows, size_t count, size_t sign, size_t period)
{
    double difference = mean_difference(rows, count, signs[sign].field, period);
    size_t fewest_turns = signs[sign].evidence == PERIOD_IN_RATINGS ? 2 : MIN_TURNS;
    if (!(difference >= signs[sign].least_difference))
        return period;
    for (size_t longer = 2 * period; longer <= MAX_GPUS_IN_A_TURN && longer * fewest_turns <= count; longer += period)
        if (CLEARLY_SMALLER * mean_difference(rows, count, signs[sign].field, longer) < difference)
            return longer;
    return period;
}

int log_find_period(const struct log_row *rows, size_t count, enum period_evidence evidence)
{
    size_t period = 1, before = 0;
    /* Four GPUs may look like two pairs in one reading, and differ in another. */
    while (period != before) {
        before = period;
        for (size_t sign = 0; sign < COUNT_OF(signs) && signs[sign].evidence <= evidence; sign++)
            period = lengthen(rows, count, sign, period);
    }
    return (int)period;
}

int log_find_uneven_period(const struct log_row *rows, size_t count)
{
    size_t period = (size_t)log_find_period(rows, count, PERIOD_IN_LEVELS), turns = (count - 1) / period;
    if (period == 1)
        return 1;
    for (size_t place = 0; place < period; place++) {
        size_t longer = 0;
        for (size_t start = 0; start < turns * period; start += period) {
            double even_step = (rows[start + period].time - rows[start].time) / (double)period;
            longer += rows[start + place + 1].time - rows[start + place].time > (1 + UNEVEN_SHARE) * even_step;
        }
        /* One stall or gap makes a single step long. */
        if (5 * longer >= 4 * turns)
            return (int)period;
    }
    return 1;
}

bool log_period_is_sure(const struct log_row *rows, size_t count, size_t period)
{
    size_t agreeing = 0;
    bool is_beyond_a_job = false;
    for (size_t sign = 0; sign < COUNT_OF(signs); sign++) {
        double next = mean_difference(rows, count, signs[sign].field, 1);
        /* The free memory only mirrors the used. */
        if (signs[sign].field == LOG_MEMORY_FREE || !(next >= signs[sign].least_difference) ||
            !(CLEARLY_SMALLER * mean_difference(rows, count, signs[sign].field, period) < next))
            continue;
        if (signs[sign].evidence == PERIOD_IN_RATINGS)
            return true;
        agreeing++;
        is_beyond_a_job = is_beyond_a_job || (signs[sign].sure_difference > 0 && next >= signs[sign].sure_difference);
    }
    return agreeing > 1 && is_beyond_a_job;
}

enum row_likeness log_compare_at_period(const struct log_row *rows, size_t count, size_t period)
{
    bool differ = false, go_on = false;
    for (size_t sign = 0; sign < COUNT_OF(signs); sign++) {
        double next = mean_difference(rows, count, signs[sign].field, 1);
        double later = mean_difference(rows, count, signs[sign].field, period);
        if (CLEARLY_SMALLER * later < next)
            return ROWS_REPEAT;
        differ = differ || next > 0;
        go_on = go_on || SMALLER * next < later;
    }
    return go_on ? ROWS_GO_ON : differ ? ROWS_UNCLEAR : ROWS_ARE_EQUAL;
}

double log_quantile(double *values, size_t count, double share)
{
    if (!count)
        return NAN;
    qsort(values, count, sizeof(*values), doubles_ascending);
    return values[(size_t)fmax(ceil(share * (double)count) - 1, 0)];
}
