/* A node with as many series as it may have, and one more, from the readings to the model. */
#include "model/records.h"
#include "store/load.h"
#include "store/writer.h"
#include "unit.h"

#include <stdio.h>

#define SAMPLES 4
/* So large a change takes the most bytes. */
#define LARGE 1e15

static void record(struct writer *writer)
{
    struct readings readings = {0};
    for (int i = 0; i <= MAX_SERIES; i++) {
        char entity[32];
        snprintf(entity, sizeof(entity), "%d", i);
        assert_int_equal(readings_series(&readings, METRIC_NETWORK_SENT, entity), i < MAX_SERIES ? i : -1);
    }
    assert_int_equal(readings_series(&readings, METRIC_NETWORK_SENT, "70000"), 70000);
    for (int sample = 1; sample <= SAMPLES; sample++) {
        for (int i = 0; i < MAX_SERIES; i++)
            readings_set(&readings, i, sample * LARGE + i);
        writer_add_readings(writer, &readings, sample, true);
    }
    writer_flush(writer, SAMPLES);
    readings_free(&readings);
}

static void all_are_kept_and_the_one_too_many_is_reported(void **state)
{
    (void)state;
    struct writer *writer = writer_new(-1);
    struct run run;
    record(writer);
    run_init(&run);
    assert_int_equal(load_recording(&run, NULL, writer_unwritten(writer), &(struct error){0}), 0);
    const struct node *node = run.nodes.items;
    assert_false(node->lost_samples);
    assert_int_equal(node->series.count, MAX_SERIES);
    size_t buckets = 0;
    for (size_t i = 0; i < MAX_SERIES; i++) {
        assert_true(series_total(node->series.items[i]) == SAMPLES * LARGE + (double)i);
        buckets += node->series.items[i]->most_buckets;
    }
    assert_true(buckets * sizeof(struct bucket) < 320e6);
    assert_string_equal(RECORD_FIRST(&node->records, trouble)->reason,
                        "the node has more than 262144 series, and the later ones are not recorded");
    run_free(&run);
    writer_free(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_are_kept_and_the_one_too_many_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
