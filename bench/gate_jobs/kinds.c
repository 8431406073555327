/* Usage: kinds KIND SCALE. Each kind of job does a fixed amount of work, and of sleep, times the scale. */
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEPS_A_UNIT 250000
#define TABLE_SIZE 65536

static double scale;
static int cores;

/* A unit takes about a millisecond. The table makes the work depend on the caches, as real work does. */
static void work(double units)
{
    static _Thread_local volatile uint32_t table[TABLE_SIZE];
    uint64_t state = 1;
    for (long step = (long)(units * scale * STEPS_A_UNIT); step > 0; step--) {
        state = state * 6364136223846793005U + table[(state >> 40) % TABLE_SIZE] + 1;
        table[(state >> 20) % TABLE_SIZE] = (uint32_t)state;
    }
}

static void work_in_processes(int count, double units_each)
{
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            work(units_each);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
}

static void work_in_threads(int steps, double units_a_step)
{
#pragma omp parallel num_threads(cores)
    for (int step = 0; step < steps; step++) {
        work(units_a_step);
#pragma omp barrier
    }
}

static void one_thread(void)
{
    work(300);
}

static void all_cores(void)
{
    work_in_processes(cores, 300);
}

static void sleeping(void)
{
    for (int i = 0; i < 20; i++) {
        work(7);
        usleep((useconds_t)(8000 * scale));
    }
}

static void crowd(void)
{
    work_in_processes(4 * cores, 75);
}

static void stages(void)
{
    work(150);
    work_in_processes(cores, 150);
}

static void short_processes(void)
{
    for (int i = 0; i < 15; i++)
        work_in_processes(1, 20);
}

static void barriers(void)
{
    work_in_threads(30, 10);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"one-thread", one_thread}, {"all-cores", all_cores}, {"sleeping", sleeping},
                 {"crowd", crowd},           {"stages", stages},       {"short-processes", short_processes},
                 {"barriers", barriers}};
    cpu_set_t allowed;
    if (argc != 3 || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        return 2;
    cores = CPU_COUNT(&allowed);
    scale = strtod(argv[2], NULL);
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run();
            return 0;
        }
    }
    fprintf(stderr, "kinds: unknown kind '%s'\n", argv[1]);
    return 2;
}
