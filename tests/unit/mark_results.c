/* A caller that is held up while it names a result lets the next one give that name a second place. */
#include "sensors/mark_results.h"

#include "marks/lookup.h"
#include "model/records.h"
#include "unit.h"

#include <stdlib.h>

static void the_last_value_stands_although_its_name_has_two_places(void **state)
{
    (void)state;
    static struct mark_table table;
    static struct readings readings;
    struct mark_results *results = mark_results_of(&table);
    struct recorded_results recorded = {0};
    mark_put_result(&table, "loss", 9);
    uint64_t key = atomic_exchange(&results->keys[0], 1);
    mark_put_result(&table, "loss", 8);
    atomic_store(&results->keys[0], key);
    assert_int_equal(results->keys[1], key);

    mark_put_result(&table, "loss", 2);
    struct sensing sensing = {.job = &(struct job){0}, .readings = &readings, .moment = MOMENT_FINAL};
    mark_results_read(&recorded, results, &sensing);
    assert_int_equal(readings.records.of.result.count, 1);
    assert_true(readings.records.of.result.items[0].value == 2);
    free(recorded.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_last_value_stands_although_its_name_has_two_places)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
