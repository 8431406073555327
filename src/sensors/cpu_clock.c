/* The clock of the job's CPUs, from cpufreq. A reading can interrupt the CPU that it asks, so only a few are asked. */
#include "base/cpus.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#define MAX_CLOCKS 8

struct cpu_clock {
    struct source sources[MAX_CLOCKS];
    int count;
    int series;
};

static void *clock_open(struct sensing *sensing, struct error *err)
{
    struct cpu_clock clock = {0};
    struct cpus allowed;
    int stride = (cpus_of(sensing->ranks ? job_root(sensing->job) : 0, &allowed) + MAX_CLOCKS - 1) / MAX_CLOCKS;
    for (int cpu = 0, seen = 0; cpu < MAX_CPUS && clock.count < MAX_CLOCKS; cpu++)
        if (cpus_has(&allowed, cpu) && seen++ % stride == 0)
            clock.count += source_open(&clock.sources[clock.count],
                                       "%s/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", sensing->sysfs, cpu);
    if (!clock.count) {
        sensor_absent(err, "the kernel offers no cpufreq here, as in most virtual machines");
        return NULL;
    }
    clock.series = readings_series(sensing->readings, METRIC_CPU_CLOCK, "");
    return xmemdup(&clock, sizeof(clock));
}

static void clock_read(void *state, struct sensing *sensing)
{
    struct cpu_clock *clock = state;
    double sum = 0;
    int count = 0;
    /* Old kernels sleep 10 ms to answer, which would delay the job's start and end. */
    for (int i = 0; i < clock->count && sensing->moment == MOMENT_TICK; i++) {
        uint64_t kilohertz;
        if (source_read_u64(&clock->sources[i], &kilohertz) && kilohertz) {
            sum += (double)kilohertz * 1000;
            count++;
        }
    }
    if (count)
        readings_set(sensing->readings, clock->series, sum / count);
}

static void clock_close(void *state)
{
    struct cpu_clock *clock = state;
    for (int i = 0; i < clock->count; i++)
        source_close(&clock->sources[i]);
    free(clock);
}

const struct sensor cpu_clock_sensor = {
    .name = "cpu_clock",
    .help = "the clock of the job's CPUs",
    .period = 1,
    .open = clock_open,
    .read = clock_read,
    .close = clock_close,
};
