/* Traffic of InfiniBand, Omni-Path and RoCE ports, which RDMA takes past /proc/net/dev. Each reading asks the card. */
#include "base/clock.h"
#include "base/file.h"
#include "model/records.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <stdio.h>
#include <string.h>

/* The counters count words of this size at any width of the link. */
#define BYTES_A_WORD 4

static const struct {
    const char *name;
    enum metric_id metric;
} directions[] = {{"rcv", METRIC_INFINIBAND_RECEIVED}, {"xmit", METRIC_INFINIBAND_SENT}};

struct counter {
    char port[80];
    struct source words;
    int series;
    bool is_full;
};

struct counters {
    struct counter *items;
    size_t count, capacity;
};

static void list_devices(const struct sensing *sensing, struct name_list *devices)
{
    char *path = xformat("%s/class/infiniband", sensing->sysfs);
    folder_list(path, devices);
    free(path);
}

static bool infiniband_detect(const struct sensing *sensing, struct error *err)
{
    struct name_list devices;
    list_devices(sensing, &devices);
    bool any = devices.count > 0;
    name_list_free(&devices);
    return any || sensor_absent(err, "this machine has no InfiniBand device");
}

static void add_port(struct counters *counters, struct sensing *sensing, const char *folder, const char *port)
{
    char text[64];
    if (path_read_text(text, sizeof(text), "%s/state", folder) && strstr(text, "DOWN"))
        return;
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        struct counter counter = {0};
        uint64_t words;
        /* Older kernels keep the 64-bit counters apart. A card without any says "N/A (no PMA)". */
        if (!source_open(&counter.words, "%s/counters_ext/port_%s_data_64", folder, directions[i].name))
            source_open(&counter.words, "%s/counters/port_%s_data", folder, directions[i].name);
        if (!source_read_u64(&counter.words, &words)) {
            source_close(&counter.words);
            return;
        }
        snprintf(counter.port, sizeof(counter.port), "%s", port);
        counter.series = readings_series(sensing->readings, directions[i].metric, port);
        *ARRAY_PUSH(*counters) = counter;
    }
    double gigabits = path_read_text(text, sizeof(text), "%s/rate", folder) ? strtod(text, NULL) : 0;
    if (gigabits > 0)
        RECORD_PUT(&sensing->readings->records, interface, port)->bytes_per_second = gigabits * 1e9 / 8;
}

static void *infiniband_open(struct sensing *sensing, struct error *err)
{
    struct counters counters = {0};
    struct name_list devices, numbers;
    list_devices(sensing, &devices);
    ARRAY_EACH (device, devices) {
        char *ports = xformat("%s/class/infiniband/%s/ports", sensing->sysfs, *device);
        folder_list(ports, &numbers);
        ARRAY_EACH (number, numbers) {
            char *folder = xformat("%s/%s", ports, *number), *port = xformat("%s/%s", *device, *number);
            add_port(&counters, sensing, folder, port);
            free(folder);
            free(port);
        }
        name_list_free(&numbers);
        free(ports);
    }
    name_list_free(&devices);
    if (counters.count)
        return xmemdup(&counters, sizeof(counters));
    sensor_absent(err, "no InfiniBand port is up and counts its traffic");
    return NULL;
}

static void infiniband_read(void *state, struct sensing *sensing)
{
    struct counters *counters = state;
    ARRAY_EACH (counter, *counters) {
        uint64_t words;
        if (!source_read_u64(&counter->words, &words))
            continue;
        readings_count(sensing->readings, counter->series, words, BYTES_A_WORD);
        if (words == UINT32_MAX && !counter->is_full)
            sensor_report_trouble(sensing, "infiniband", counter->port, QUALITY_PARTIAL,
                                  "the 32-bit traffic counter of %s is full, and counts no further", counter->port);
        counter->is_full = words == UINT32_MAX;
    }
    /* The time is taken after the reading, so that a late baseline shows as late. */
    sensing->now = clock_monotonic();
}

static void infiniband_close(void *state)
{
    struct counters *counters = state;
    ARRAY_EACH (counter, *counters)
        source_close(&counter->words);
    free(counters->items);
    free(counters);
}

const struct sensor infiniband_sensor = {
    .name = "infiniband",
    .help = "traffic of the machine's RDMA ports",
    .period = 1,
    .may_block = true,
    .is_rare = true,
    .detect = infiniband_detect,
    .open = infiniband_open,
    .read = infiniband_read,
    .close = infiniband_close,
};
