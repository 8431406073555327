/* ACPI power meters, through hwmon. A server's covers the node. NVIDIA Grace has several for each socket: "Module"
 * holds "Grace" and the GPU, and "Grace" holds "CPU", "SysIO" and the memory. Each reading may ask the firmware. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "model/names.h"
#include "model/records.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SHORTEST_POLL_SECONDS 0.09
#define POLL_SECONDS 1.0
#define LONGEST_POLL_SECONDS 5.0
/* Slow firmware gets this many times as long to rest. */
#define REST_FACTOR 10
/* Firmware that does not know says 2^32 - 1 mW. */
#define MAX_WATTS 1e6

struct meter {
    char entity[80];
    enum metric_id metric;
    struct source power;
    int series;
    double watts; /* It is NAN unless the last reading worked. */
    double joules, counted_until;
    bool troubled;
};

struct acpi {
    ARRAY(struct meter) meters;
    double averaging_seconds; /* This is the longest of any meter. */
    double polled_at, rest_seconds;
    bool was_polled;
};

/* Lists the folders with a meter's files, which older kernels keep one level down. */
static void find_folders(const struct sensing *sensing, struct name_list *found)
{
    struct name_list devices;
    char path[PATH_MAX], name[32];
    snprintf(path, sizeof(path), "%s/class/hwmon", sensing->sysfs);
    folder_list(path, &devices);
    ARRAY_EACH (device, devices) {
        if (!path_read_text(name, sizeof(name), "%s/%s/name", path, *device))
            path_read_text(name, sizeof(name), "%s/%s/device/name", path, *device);
        if (text_equal(name, "power_meter"))
            *ARRAY_PUSH(*found) =
                xformat("%s/%s%s", path, *device, path_exists("%s/%s/power1_average", path, *device) ? "" : "/device");
    }
    name_list_free(&devices);
}

static bool acpi_detect(const struct sensing *sensing, struct error *err)
{
    struct name_list folders = {0};
    find_folders(sensing, &folders);
    bool any = folders.count > 0;
    name_list_free(&folders);
    return any || sensor_absent(err, "this machine has no ACPI power meter");
}

static bool identify(const char *folder, struct meter *meter)
{
    char label[64];
    uint64_t is_battery;
    if (path_read_u64(&is_battery, "%s/power1_is_battery", folder) && is_battery)
        return false;
    path_read_text(label, sizeof(label), "%s/power1_oem_info", folder);
    bool is_of_socket = strstr(label, " Power Socket ");
    snprintf(meter->entity, sizeof(meter->entity), SENSOR_NAME_ACPI "/%s", is_of_socket ? label : "node");
    meter->metric = !is_of_socket                        ? METRIC_NODE_ENERGY
                    : text_starts_with(label, "Module ") ? METRIC_MODULE_ENERGY
                                                         : METRIC_CPU_ENERGY;
    return meter->metric != METRIC_CPU_ENERGY || text_starts_with(label, "Grace ");
}

/* Nothing tells whether two meters of a node overlap, so only the first counts. */
static void add_meter(struct acpi *acpi, struct sensing *sensing, const char *folder, struct error *err)
{
    struct meter meter = {.watts = NAN, .counted_until = sensing->now};
    if (!identify(folder, &meter))
        return;
    ARRAY_EACH (known, acpi->meters)
        if (text_equal(known->entity, meter.entity))
            return;
    if (!source_open(&meter.power, "%s/power1_average", folder)) {
        error_from_errno(err, "cannot read %s/power1_average", folder);
        return;
    }
    uint64_t milliseconds;
    if (path_read_u64(&milliseconds, "%s/power1_average_interval", folder))
        acpi->averaging_seconds = fmax(acpi->averaging_seconds, (double)milliseconds / 1000);
    meter.series = readings_series(sensing->readings, meter.metric, meter.entity);
    *ARRAY_PUSH(acpi->meters) = meter;
}

static size_t count_entries(const char *root, const char *folder, const char *prefix)
{
    struct name_list names;
    char *path = xformat("%s/%s", root, folder);
    size_t count = 0;
    folder_list(path, &names);
    ARRAY_EACH (name, names)
        count += text_starts_with(*name, prefix);
    name_list_free(&names);
    free(path);
    return count;
}

static void *acpi_open(struct sensing *sensing, struct error *err)
{
    struct acpi acpi = {.polled_at = sensing->now};
    struct name_list folders = {0};
    struct error unreadable = {0};
    find_folders(sensing, &folders);
    ARRAY_EACH (folder, folders)
        add_meter(&acpi, sensing, *folder, &unreadable);
    name_list_free(&folders);
    if (!acpi.meters.count) {
        *err = unreadable;
        if (!unreadable.code)
            sensor_absent(err, "no ACPI power meter covers the node or a socket");
        return NULL;
    }
    if (unreadable.code)
        sensor_report_trouble(sensing, SENSOR_NAME_ACPI, "", QUALITY_PARTIAL, "%s", unreadable.message);
    sensor_report_estimate(sensing, SENSOR_NAME_ACPI, "summed from the readings of a power meter");
    struct meter_record *record = RECORD_PUT(&sensing->readings->records, meter, SENSOR_NAME_ACPI);
    record->averaging_seconds = acpi.averaging_seconds;
    /* The meters also cover the GPUs that a scheduler hides from the job's driver calls. */
    record->gpus = fmax((double)count_entries(sensing->procfs, "driver/nvidia/gpus", ""),
                        (double)count_entries(sensing->sysfs, "class/drm", "renderD"));
    return xmemdup(&acpi, sizeof(acpi));
}

/* A reading is a mean of the recent past, so it stands for the time since the last. */
static void count_until(struct meter *meter, double time)
{
    if (isnan(meter->watts) || time <= meter->counted_until)
        return;
    meter->joules += meter->watts * (time - meter->counted_until);
    meter->counted_until = time;
}

static void poll_meters(struct acpi *acpi, struct sensing *sensing, double until)
{
    ARRAY_EACH (meter, acpi->meters) {
        uint64_t microwatts;
        bool known = source_read_u64(&meter->power, &microwatts) && (double)microwatts < MAX_WATTS * 1e6;
        meter->watts = known ? (double)microwatts * 1e-6 : NAN;
        count_until(meter, until);
        if (!known && !meter->troubled)
            sensor_report_trouble(sensing, SENSOR_NAME_ACPI, meter->entity, QUALITY_PARTIAL,
                                  "the power meter %s gave no reading", meter->entity);
        meter->troubled |= !known;
    }
    acpi->was_polled = true;
    acpi->polled_at = clock_monotonic();
    acpi->rest_seconds =
        fmin(fmax(REST_FACTOR * (acpi->polled_at - sensing->now), SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS);
}

/* The firmware is not asked while the job's start waits, nor while its exit does if an earlier reading will serve. */
static void acpi_read(void *state, struct sensing *sensing)
{
    struct acpi *acpi = state;
    double until = sensing->job->stage == JOB_ENDED ? sensing->job->ended : sensing->now;
    bool is_due = sensing->moment == MOMENT_TICK ? sensing->now >= acpi->polled_at + acpi->rest_seconds
                                                 : sensing->moment == MOMENT_FINAL && !acpi->was_polled &&
                                                       until >= acpi->polled_at + SHORTEST_POLL_SECONDS;
    if (is_due)
        poll_meters(acpi, sensing, until);
    ARRAY_EACH (meter, acpi->meters) {
        count_until(meter, until);
        if (!acpi->was_polled || !isnan(meter->watts))
            readings_set(sensing->readings, meter->series, meter->joules);
    }
}

/* Power that is not read is lost, however long the interval. Samples a second apart come first, and spare this. */
static double acpi_poll(void *state, struct sensing *sensing)
{
    struct acpi *acpi = state;
    if (sensing->now >= acpi->polled_at + acpi->rest_seconds + POLL_SECONDS)
        poll_meters(acpi, sensing, sensing->now);
    return acpi->polled_at + acpi->rest_seconds + POLL_SECONDS;
}

static void acpi_close(void *state)
{
    struct acpi *acpi = state;
    ARRAY_EACH (meter, acpi->meters)
        source_close(&meter->power);
    free(acpi->meters.items);
    free(acpi);
}

const struct sensor acpi_sensor = {
    .name = SENSOR_NAME_ACPI,
    .help = "power of the whole node, or of NVIDIA Grace modules",
    .may_block = true,
    .is_rare = true,
    .stands_in_for = SENSOR_NAME_CRAY,
    .detect = acpi_detect,
    .open = acpi_open,
    .read = acpi_read,
    .poll_between_samples = acpi_poll,
    .close = acpi_close,
};
