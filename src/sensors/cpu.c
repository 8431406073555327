/* The machine's CPU time, from /proc/stat. */
#include "base/scan.h"
#include "base/text.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* On a larger machine single CPUs are recorded less often, so that a sample stays small. */
#define CORES_A_SECOND 16
#define LONGEST_CORE_PERIOD 16.0
#define MAX_CORES 8192

/* The guest columns follow these, but are already part of user and nice. */
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    COLUMNS
};

struct cpu {
    struct source stat;
    double tick_seconds;
    int busy, iowait, steal;
    ARRAY(int) cores; /* Each CPU number has its series plus one, or 0. */
    double cores_due;
};

static void *cpu_open(struct sensing *sensing, struct error *err)
{
    struct cpu cpu = {.tick_seconds = 1.0 / (double)sysconf(_SC_CLK_TCK)};
    if (!source_open(&cpu.stat, "%s/stat", sensing->procfs)) {
        error_from_errno(err, "cannot read %s/stat", sensing->procfs);
        return NULL;
    }
    cpu.busy = readings_series(sensing->readings, METRIC_CPU_BUSY, "");
    cpu.iowait = readings_series(sensing->readings, METRIC_CPU_IOWAIT, "");
    cpu.steal = readings_series(sensing->readings, METRIC_CPU_STEAL, "");
    return xmemdup(&cpu, sizeof(cpu));
}

static uint64_t busy_ticks(const uint64_t *ticks)
{
    return ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ];
}

static int core_series(struct cpu *cpu, struct readings *readings, size_t number)
{
    ARRAY_RESERVE(cpu->cores, number + 1);
    if (!cpu->cores.items[number]) {
        char name[24];
        snprintf(name, sizeof(name), "%zu", number);
        cpu->cores.items[number] = readings_series(readings, METRIC_CORE_BUSY, name) + 1;
    }
    return cpu->cores.items[number] - 1;
}

static void read_cores(struct cpu *cpu, struct sensing *sensing, const char *line)
{
    int count = 0;
    for (; line && text_starts_with(line, "cpu"); line = scan_next_line(line), count++) {
        const char *cursor = line + 3;
        uint64_t number, ticks[COLUMNS] = {0};
        if (scan_u64(&cursor, &number) && number < MAX_CORES && scan_u64s(&cursor, ticks, COLUMNS) > IDLE)
            readings_count(sensing->readings, core_series(cpu, sensing->readings, number), busy_ticks(ticks),
                           cpu->tick_seconds);
    }
    if (count > CORES_A_SECOND)
        cpu->cores_due = sensing->now + fmin((double)count / CORES_A_SECOND, LONGEST_CORE_PERIOD);
}

static void cpu_read(void *state, struct sensing *sensing)
{
    struct cpu *cpu = state;
    const char *text = source_read(&cpu->stat);
    const char *cursor = text ? scan_after_key(text, "cpu ") : NULL;
    uint64_t ticks[COLUMNS] = {0};
    if (!cursor || scan_u64s(&cursor, ticks, COLUMNS) <= IDLE)
        return;
    readings_count(sensing->readings, cpu->busy, busy_ticks(ticks), cpu->tick_seconds);
    readings_count(sensing->readings, cpu->iowait, ticks[IOWAIT], cpu->tick_seconds);
    readings_count(sensing->readings, cpu->steal, ticks[STEAL], cpu->tick_seconds);
    if (sensing->moment != MOMENT_TICK || sensing->now >= cpu->cores_due)
        read_cores(cpu, sensing, scan_next_line(cursor));
}

static void cpu_close(void *state)
{
    struct cpu *cpu = state;
    source_close(&cpu->stat);
    free(cpu->cores.items);
    free(cpu);
}

const struct sensor cpu_sensor = {
    .name = "cpu",
    .help = "the machine's CPU time, by core",
    .open = cpu_open,
    .read = cpu_read,
    .close = cpu_close,
};
