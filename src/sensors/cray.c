/* The energy counters of an HPE Cray node. "energy" covers the whole node, accelerators included; the rest are parts.
 */
#include "model/names.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <errno.h>
#include <stdio.h>

#define FOLDER "%s/cray/pm_counters"
#define MAX_ACCELERATORS 16
#define MAX_ATTEMPTS 3

struct counter {
    char entity[32];
    struct source file;
    int series;
    uint64_t joules, previous;
    bool known;
};

struct cray {
    ARRAY(struct counter) counters;
    struct source freshness;
};

static bool add_counter(struct cray *cray, struct sensing *sensing, const char *part, enum metric_id metric)
{
    struct counter counter = {0};
    if (!source_open(&counter.file, FOLDER "/%s%senergy", sensing->sysfs, part, *part ? "_" : ""))
        return false;
    snprintf(counter.entity, sizeof(counter.entity), SENSOR_NAME_CRAY "/%s", *part ? part : "node");
    counter.series = readings_series(sensing->readings, metric, counter.entity);
    *ARRAY_PUSH(cray->counters) = counter;
    return true;
}

static bool is_metered(const struct sensing *sensing, enum metric_id metric)
{
    ARRAY_EACH (reading, sensing->readings->series)
        if (reading->metric == metric)
            return true;
    return false;
}

static void *cray_open(struct sensing *sensing, struct error *err)
{
    struct cray cray = {0};
    if (!add_counter(&cray, sensing, "", METRIC_NODE_ENERGY)) {
        if (errno == ENOENT)
            sensor_absent(err, "this machine has no Cray pm_counters");
        else
            error_from_errno(err, "cannot read " FOLDER "/energy", sensing->sysfs);
        return NULL;
    }
    if (!is_metered(sensing, METRIC_CPU_ENERGY))
        add_counter(&cray, sensing, "cpu", METRIC_CPU_ENERGY);
    if (!is_metered(sensing, METRIC_DRAM_ENERGY))
        add_counter(&cray, sensing, "memory", METRIC_DRAM_ENERGY);
    for (int i = 0; i < MAX_ACCELERATORS; i++) {
        char part[16];
        snprintf(part, sizeof(part), "accel%d", i);
        if (!add_counter(&cray, sensing, part, METRIC_ACCELERATOR_ENERGY))
            break;
    }
    if (!is_metered(sensing, METRIC_ACCELERATOR_ENERGY))
        add_counter(&cray, sensing, "accel", METRIC_ACCELERATOR_ENERGY);
    source_open(&cray.freshness, FOLDER "/freshness", sensing->sysfs);
    return xmemdup(&cray, sizeof(cray));
}

/* Returns false if the controller updated the counters meanwhile, so that they are not of one moment. */
static bool read_together(struct cray *cray)
{
    uint64_t before = 0, after = 0;
    source_read_u64(&cray->freshness, &before);
    ARRAY_EACH (counter, cray->counters)
        counter->known = source_read_u64(&counter->file, &counter->joules);
    source_read_u64(&cray->freshness, &after);
    return before == after;
}

static void cray_read(void *state, struct sensing *sensing)
{
    struct cray *cray = state;
    for (int attempt = 1; !read_together(cray) && attempt < MAX_ATTEMPTS; attempt++)
        continue;
    ARRAY_EACH (counter, cray->counters) {
        if (!counter->known)
            continue;
        if (counter->joules < counter->previous)
            sensor_report_trouble(sensing, SENSOR_NAME_CRAY, counter->entity, QUALITY_PARTIAL,
                                  "the energy counter of %s started again", counter->entity);
        counter->previous = counter->joules;
        readings_count(sensing->readings, counter->series, counter->joules, 1);
    }
}

static void cray_close(void *state)
{
    struct cray *cray = state;
    ARRAY_EACH (counter, cray->counters)
        source_close(&counter->file);
    source_close(&cray->freshness);
    free(cray->counters.items);
    free(cray);
}

const struct sensor cray_sensor = {
    .name = SENSOR_NAME_CRAY,
    .help = "energy of a whole HPE Cray node and its parts",
    .is_rare = true,
    .open = cray_open,
    .read = cray_read,
    .close = cray_close,
};
