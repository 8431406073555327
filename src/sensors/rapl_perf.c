/* RAPL through the perf power PMU, which a site may allow where powercap is closed. Its counts never wrap. */
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "sensors/rapl.h"
#include "sensors/source.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU "%s/bus/event_source/devices/power"
#define MAX_PACKAGES 64

/* "cores" and "gpu" lie inside the package. */
static const struct event {
    const char *name;
    enum metric_id metric;
} events[] = {{"pkg", METRIC_CPU_ENERGY}, {"ram", METRIC_DRAM_ENERGY}, {"psys", METRIC_PLATFORM_ENERGY}};

struct counter {
    int fd, series;
    double joules_a_count;
};

struct counters {
    struct counter *items;
    size_t count, capacity;
};

struct pmu {
    uint64_t type;
    uint64_t cpus[MAX_PACKAGES]; /* There is one in each package or die. */
    size_t cpu_count;
};

static uint64_t socket_of(const struct sensing *sensing, uint64_t cpu)
{
    uint64_t socket;
    bool known =
        path_read_u64(&socket, "%s/devices/system/cpu/cpu%d/topology/physical_package_id", sensing->sysfs, (int)cpu);
    return known ? socket : cpu;
}

static void add_cpu(struct pmu *pmu, const struct sensing *sensing, uint64_t cpu)
{
    for (size_t i = 0; i < pmu->cpu_count; i++)
        if (socket_of(sensing, pmu->cpus[i]) == socket_of(sensing, cpu) && rapl_dies_mirror_socket(sensing))
            return;
    pmu->cpus[pmu->cpu_count++] = cpu;
}

static bool find_pmu(struct pmu *pmu, const struct sensing *sensing)
{
    char mask[512];
    if (!path_read_u64(&pmu->type, PMU "/type", sensing->sysfs) ||
        !path_read_text(mask, sizeof(mask), PMU "/cpumask", sensing->sysfs))
        return false;
    uint64_t first, last;
    for (const char *cursor = mask; scan_u64(&cursor, &first); cursor += *cursor == ',') {
        last = first;
        if (*cursor == '-') {
            cursor++;
            scan_u64(&cursor, &last);
        }
        for (uint64_t cpu = first; cpu <= last && cpu - first < MAX_PACKAGES && pmu->cpu_count < MAX_PACKAGES; cpu++)
            add_cpu(pmu, sensing, cpu);
    }
    return true;
}

static void refuse(struct error *err, const struct event *event)
{
    error_from_errno(err, "cannot open the perf event power/energy-%s", event->name);
    if (err->code == EACCES || err->code == EPERM)
        err->fix = "An administrator can allow it until the next boot with: sysctl kernel.perf_event_paranoid=0";
    else /* Virtual machines list events that they do not have. */
        err->code = EOPNOTSUPP;
}

static void open_event(struct counters *counters, struct sensing *sensing, const struct pmu *pmu,
                       const struct event *event, struct error *err)
{
    char config[64], scale[64];
    struct counter counter;
    if (!path_read_text(config, sizeof(config), PMU "/events/energy-%s", sensing->sysfs, event->name) ||
        !path_read_text(scale, sizeof(scale), PMU "/events/energy-%s.scale", sensing->sysfs, event->name) ||
        !text_starts_with(config, "event=") || !parse_number(scale, &counter.joules_a_count))
        return;
    struct perf_event_attr attributes = {.type = (uint32_t)pmu->type,
                                         .size = sizeof(attributes),
                                         .config = strtoull(config + strlen("event="), NULL, 0)};
    bool is_platform = event->metric == METRIC_PLATFORM_ENERGY;
    for (size_t i = 0; i < pmu->cpu_count && !(is_platform && i > 0); i++) {
        counter.fd = (int)syscall(SYS_perf_event_open, &attributes, -1, (int)pmu->cpus[i], -1, PERF_FLAG_FD_CLOEXEC);
        if (counter.fd < 0) {
            refuse(err, event);
            return;
        }
        char entity[48];
        snprintf(entity, sizeof(entity), SENSOR_NAME_RAPL_PERF "/%s-%zu", is_platform ? "psys" : "package", i);
        counter.series = readings_series(sensing->readings, event->metric, entity);
        *ARRAY_PUSH(*counters) = counter;
    }
}

static void *rapl_perf_open(struct sensing *sensing, struct error *err)
{
    struct pmu pmu = {0};
    struct counters counters = {0};
    struct error refusal = {0};
    if (find_pmu(&pmu, sensing))
        for (size_t i = 0; i < COUNT_OF(events); i++)
            open_event(&counters, sensing, &pmu, &events[i], &refusal);
    if (counters.count) {
        if (refusal.code)
            sensor_report_trouble(sensing, SENSOR_NAME_RAPL_PERF, "", QUALITY_PARTIAL, "%s", refusal.message);
        return xmemdup(&counters, sizeof(counters));
    }
    *err = refusal;
    if (!refusal.code)
        sensor_absent(err, "perf shows no energy events on this machine");
    return NULL;
}

static void rapl_perf_read(void *state, struct sensing *sensing)
{
    const struct counters *counters = state;
    uint64_t count;
    ARRAY_EACH (counter, *counters)
        if (read(counter->fd, &count, sizeof(count)) == sizeof(count))
            readings_count(sensing->readings, counter->series, count, counter->joules_a_count);
}

static void rapl_perf_close(void *state)
{
    struct counters *counters = state;
    ARRAY_EACH (counter, *counters)
        close(counter->fd);
    free(counters->items);
    free(counters);
}

const struct sensor rapl_perf_sensor = {
    .name = SENSOR_NAME_RAPL_PERF,
    .help = "the same energy through perf, used where rapl is not",
    .is_rare = true,
    .stands_in_for = SENSOR_NAME_RAPL,
    .open = rapl_perf_open,
    .read = rapl_perf_read,
    .close = rapl_perf_close,
};
