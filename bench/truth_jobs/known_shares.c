/* Usage: known_shares SECONDS
 * Computes and waits in turn, and prints as JSON how long the loop and each function took.
 * known_shares.py loads the same functions as a library. Each one returns when the monotonic clock reaches `until`. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>

#define MEASURED __attribute__((noinline, visibility("default")))

MEASURED void c_long(double until);
MEASURED void c_medium(double until);
MEASURED void c_brief(double until);
MEASURED void c_sleep(double until);
MEASURED void c_select(double until);

static volatile uint64_t result = 1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct timespec as_timespec(double seconds)
{
    time_t whole = (time_t)seconds;
    return (struct timespec){.tv_sec = whole, .tv_nsec = (long)((seconds - (double)whole) * 1e9)};
}

void c_long(double until)
{
    while (now() < until) {
        for (int i = 0; i < 2000; i++) {
            result = result * 6364136223846793005U + 1;
        }
    }
}

void c_medium(double until)
{
    while (now() < until) {
        for (uint64_t i = 1; i < 500; i++) {
            result += result % i;
        }
    }
}

void c_brief(double until)
{
    while (now() < until) {
        for (uint64_t i = 0; i < 500; i++) {
            result ^= (result << 13) + i;
        }
    }
}

void c_sleep(double until)
{
    struct timespec end = as_timespec(until);
    while (now() < until) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    }
}

void c_select(double until)
{
    double left;
    while ((left = until - now()) > 0) {
        struct timespec timeout = as_timespec(left);
        pselect(0, NULL, NULL, NULL, &timeout, NULL);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        return 2;
    }
    struct step {
        const char *name;
        void (*function)(double until);
        double seconds;
        int calls;
        double total;
    } steps[] = {
        {"c_long", c_long, 0.27, 1, 0},      {"c_brief", c_brief, 30e-6, 5000, 0},  {"c_sleep", c_sleep, 0.11, 1, 0},
        {"c_medium", c_medium, 0.004, 9, 0}, {"c_select", c_select, 0.0007, 90, 0},
    };
    const struct step *last = steps + sizeof steps / sizeof *steps;
    double start = now();
    double end = start + strtod(argv[1], NULL);
    while (now() < end) {
        for (struct step *step = steps; step < last; step++) {
            for (int call = 0; call < step->calls; call++) {
                double before = now();
                step->function(before + step->seconds);
                step->total += now() - before;
            }
        }
    }
    printf("{\"loop\": %f", now() - start);
    for (const struct step *step = steps; step < last; step++) {
        printf(", \"%s\": %f", step->name, step->total);
    }
    puts("}");
    return 0;
}
