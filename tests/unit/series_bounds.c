/* A series stays bounded however long the run, and keeps its exact totals, its peaks and its gaps. */
#include "model/series.h"
#include "unit.h"

#include <math.h>

static void a_week_keeps_its_mean_and_its_peak(void **state)
{
    (void)state;
    enum {
        SECONDS = 7 * 86400,
        SPIKE = 123456
    };
    struct series *series = series_new(METRIC_JOB_MEMORY, "0", 1);
    uint64_t seed = 3;
    double sum = 0;
    for (int time = 1; time <= SECONDS; time++) {
        double value = time == SPIKE ? 5000 : (double)(next_random(&seed) % 1000);
        series_add(series, time, value);
        sum += value;
    }
    assert_in_range(series->buckets.count, SERIES_BUCKETS / 2, SERIES_BUCKETS);
    assert_float_equal(series_mean(series), sum / SECONDS, 1e-6);
    assert_float_equal(series_between(series, 0, SECONDS).mean, sum / SECONDS, 0.5);
    assert_float_equal(series_between(series, SPIKE - 1, SPIKE).maximum, 5000, 0);
    series_free(series);
}

static void a_gap_is_neither_zero_nor_filled(void **state)
{
    (void)state;
    struct series *series = series_new(METRIC_JOB_CPU, "0", 1);
    for (int time = 0; time <= 100; time++)
        if (time <= 20 || time >= 60)
            series_add(series, time, 2.0 * time);
    assert_true(isnan(series_between(series, 25, 55).mean));
    assert_float_equal(series_mean(series), 2, 1e-9);
    assert_float_equal(series_total(series), 200, 0);
    series_free(series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_week_keeps_its_mean_and_its_peak),
                                       cmocka_unit_test(a_gap_is_neither_zero_nor_filled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
