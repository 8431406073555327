/* The profile's ticks are fair to a loop of any period, and stay within their budgets. The clock is simulated. */
#include "profile/pace.h"
#include "unit.h"

#include <math.h>

struct run {
    struct pace pace;
    double now, cpu, weight, longest_gap;
};

static struct run start_run(double now)
{
    struct run run = {.now = now};
    pace_start(&run.pace, now, 0);
    return run;
}

/* Returns the time that the tick stands for. */
static double tick(struct run *run, double cost)
{
    run->longest_gap = fmax(run->longest_gap, run->pace.next_tick - run->now);
    run->now = fmax(run->now, run->pace.next_tick);
    double seconds = pace_weigh_tick(&run->pace, run->now);
    run->weight += seconds;
    run->cpu += cost;
    pace_plan_tick(&run->pace, run->now + cost, run->cpu);
    return seconds;
}

static void a_loop_with_the_ticks_period_gets_its_true_share(void **state)
{
    (void)state;
    static const double loops[] = {1 / 64.0, 1 / 32.0, 1 / 16.0, 0.1, 0.5};
    for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++) {
        double sum = 0;
        for (int number = 0; number < 10; number++) {
            struct run run = start_run(100 + number * 1.37);
            double inside = 0;
            while (run.now < run.pace.started + 30) {
                double seconds = tick(&run, 50e-6);
                inside += fmod(run.now, loops[i]) < 0.3 * loops[i] ? seconds : 0;
            }
            assert_float_equal(run.weight, 30, 0.1);
            assert_float_equal(inside / run.weight, 0.3, 0.05);
            sum += inside / run.weight;
        }
        assert_float_equal(sum / 10, 0.3, 0.02);
    }
}

static void no_pattern_of_costs_passes_one_percent(void **state)
{
    (void)state;
    uint64_t seed = 5;
    for (int i = 0; i < 50; i++) {
        double usual = 1e-5 * pow(2, (double)(next_random(&seed) % 13));
        double rare = 1e-3 * pow(2, (double)(next_random(&seed) % 9));
        uint64_t rarity = 1 + next_random(&seed) % 100;
        struct run run = start_run(1);
        while (run.now < 4 * 3600)
            tick(&run, usual + (next_random(&seed) % rarity ? 0 : rare));
        assert_true(run.cpu < 0.01 * run.now);
    }
}

static void one_dear_tick_leaves_no_hole(void **state)
{
    (void)state;
    struct run run = start_run(1);
    for (int i = 0; run.now < 30; i++)
        tick(&run, i == 10 ? 0.3 : 100e-6);
    assert_true(run.longest_gap < 0.5);
}

static void a_stop_is_not_given_to_one_sample(void **state)
{
    (void)state;
    struct run run = start_run(1);
    tick(&run, 50e-6);
    run.now += 3600;
    assert_true(tick(&run, 50e-6) < 0.5);
    assert_true(run.pace.next_tick >= run.now);
}

static void a_day_takes_under_twenty_megabytes(void **state)
{
    (void)state;
    for (size_t bytes_per_tick = 10; bytes_per_tick <= 10000; bytes_per_tick *= 10) {
        struct run run = start_run(1);
        size_t bytes = 0;
        while (run.now < 86400) {
            size_t ticks = 0;
            for (double due = run.now + pace_slice_seconds(&run.pace, run.now); run.now < due; ticks++)
                tick(&run, 50e-6);
            pace_note_slice(&run.pace, ticks * bytes_per_tick, ticks);
            bytes += ticks * bytes_per_tick;
        }
        assert_in_range(bytes, 8000000, 20000000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_with_the_ticks_period_gets_its_true_share),
        cmocka_unit_test(no_pattern_of_costs_passes_one_percent),
        cmocka_unit_test(one_dear_tick_leaves_no_hole),
        cmocka_unit_test(a_stop_is_not_given_to_one_sample),
        cmocka_unit_test(a_day_takes_under_twenty_megabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
