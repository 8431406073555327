/* CPU and DRAM energy, from RAPL through powercap. Zones are told apart by name, never by number: "core" and "uncore"
 * lie inside their package, "dram" does not, and "psys" overlaps everything. */
#include "sensors/rapl.h"

#include "base/file.h"
#include "base/text.h"
#include "model/names.h"
#include "sensors/source.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAME_SIZE 48
/* No zone draws more. It sets how often a counter is read, and tells a wrap from a reset. */
#define MAX_WATTS 2000.0
#define SHORTEST_POLL_SECONDS 0.05
#define LONGEST_POLL_SECONDS 2.0

struct zone {
    char entity[NAME_SIZE];
    enum metric_id metric;
    struct source energy;
    int series;
    uint64_t range, last;
    double last_time; /* It is NAN before the first reading. */
    double joules;
    double peak_watts;
    bool troubled;
};

struct rapl {
    ARRAY(struct zone) zones;
    double poll_seconds, next_poll;
};

bool rapl_dies_mirror_socket(const struct sensing *sensing)
{
    char text[256];
    return path_read_text(text, sizeof(text), "%s/cpuinfo", sensing->procfs) &&
           (strstr(text, "AuthenticAMD") || strstr(text, "HygonGenuine"));
}

static bool identify(const struct sensing *sensing, const char *folder, struct zone *zone)
{
    char name[NAME_SIZE];
    if (!path_read_text(name, sizeof(name), "%s/class/powercap/%s/name", sensing->sysfs, folder))
        return false;
    text_copy(zone->entity, sizeof(zone->entity), name);
    zone->metric = text_starts_with(name, "psys") ? METRIC_PLATFORM_ENERGY : METRIC_CPU_ENERGY;
    if (text_equal(name, "dram")) {
        zone->metric = METRIC_DRAM_ENERGY;
        if (!path_read_text(zone->entity, sizeof(zone->entity), "%s/class/powercap/%.*s/name", sensing->sysfs,
                            (int)(strrchr(folder, ':') - folder), folder))
            text_copy(zone->entity, sizeof(zone->entity), folder);
    } else if (!text_starts_with(name, "package-") && !text_starts_with(name, "psys")) {
        return false;
    }
    char *die = strstr(zone->entity, "-die-");
    if (die && rapl_dies_mirror_socket(sensing))
        *die = '\0';
    return true;
}

static bool is_known(const struct rapl *rapl, const struct zone *candidate)
{
    ARRAY_EACH (zone, rapl->zones)
        if (zone->metric == candidate->metric && text_equal(zone->entity, candidate->entity))
            return true;
    return false;
}

static void add_zone(struct rapl *rapl, struct sensing *sensing, const char *folder, struct error *err)
{
    struct zone zone = {.last_time = NAN};
    if (!identify(sensing, folder, &zone) || is_known(rapl, &zone))
        return;
    if (!source_open(&zone.energy, "%s/class/powercap/%s/energy_uj", sensing->sysfs, folder) ||
        !source_read_u64(&zone.energy, &zone.last)) {
        error_from_errno(err, "cannot read %s/class/powercap/%s/energy_uj", sensing->sysfs, folder);
        if (err->code == EACCES || err->code == EPERM)
            err->fix = "An administrator can open the counters until the next boot with: "
                       "chmod a+r /sys/class/powercap/intel-rapl*/energy_uj";
        source_close(&zone.energy);
        return;
    }
    if (path_read_u64(&zone.range, "%s/class/powercap/%s/max_energy_range_uj", sensing->sysfs, folder) && zone.range)
        rapl->poll_seconds = fmin(rapl->poll_seconds, (double)zone.range * 1e-6 / MAX_WATTS);
    zone.series = readings_series(sensing->readings, zone.metric, zone.entity);
    *ARRAY_PUSH(rapl->zones) = zone;
}

static void *rapl_open(struct sensing *sensing, struct error *err)
{
    /* The second interface repeats the first, so it only fills in what that lacks. */
    static const char *const interfaces[] = {"intel-rapl:", "intel-rapl-mmio:"};
    struct rapl rapl = {.poll_seconds = LONGEST_POLL_SECONDS};
    struct name_list folders;
    struct error unreadable = {0};
    char *path = xformat("%s/class/powercap", sensing->sysfs);
    folder_list(path, &folders);
    free(path);
    for (size_t i = 0; i < COUNT_OF(interfaces); i++)
        ARRAY_EACH (folder, folders)
            if (text_starts_with(*folder, interfaces[i]))
                add_zone(&rapl, sensing, *folder, &unreadable);
    name_list_free(&folders);

    if (rapl.zones.count) {
        if (unreadable.code)
            sensor_report_trouble(sensing, SENSOR_NAME_RAPL, "", QUALITY_PARTIAL, "%s", unreadable.message);
        rapl.poll_seconds = fmax(rapl.poll_seconds, SHORTEST_POLL_SECONDS);
        return xmemdup(&rapl, sizeof(rapl));
    }
    *err = unreadable;
    if (!unreadable.code) {
        error_set(err, "this machine shows no RAPL energy counters");
        error_advise(err, ENOENT,
                     "Virtual machines and most ARM machines have none. On Intel or AMD hardware, an administrator "
                     "can load the module intel_rapl_msr.");
    }
    return NULL;
}

static void report_once(struct zone *zone, struct sensing *sensing, enum quality quality, const char *what)
{
    if (!zone->troubled)
        sensor_report_trouble(sensing, SENSOR_NAME_RAPL, zone->entity, quality, "the energy counter of %s %s",
                              zone->entity, what);
    zone->troubled = true;
}

static bool poll_zone(struct zone *zone, struct sensing *sensing)
{
    uint64_t now;
    if (!source_read_u64(&zone->energy, &now))
        return false;
    double seconds = sensing->now - zone->last_time;
    if (!isnan(seconds)) {
        bool fell = now < zone->last;
        double joules = ((double)now - (double)zone->last + (fell ? (double)zone->range : 0)) * 1e-6;
        if (fell && (joules < 0 || joules > MAX_WATTS * (seconds + 1))) {
            report_once(zone, sensing, QUALITY_SUSPECT, "went back, by more than a wrap explains");
            joules = 0;
        } else if (zone->range && seconds > 2 * LONGEST_POLL_SECONDS &&
                   zone->peak_watts * seconds > (double)zone->range * 1e-6) {
            report_once(zone, sensing, QUALITY_PARTIAL, "was not read for so long that it may have wrapped unseen");
        }
        if (seconds >= SHORTEST_POLL_SECONDS)
            zone->peak_watts = fmax(zone->peak_watts, joules / seconds);
        zone->joules += joules;
    }
    zone->last = now;
    zone->last_time = sensing->now;
    return true;
}

static void rapl_read(void *state, struct sensing *sensing)
{
    struct rapl *rapl = state;
    ARRAY_EACH (zone, rapl->zones)
        if (poll_zone(zone, sensing))
            readings_set(sensing->readings, zone->series, zone->joules);
    rapl->next_poll = sensing->now + rapl->poll_seconds;
}

/* A counter can wrap twice within a long interval. */
static double rapl_poll(void *state, struct sensing *sensing)
{
    struct rapl *rapl = state;
    if (sensing->now >= rapl->next_poll) {
        ARRAY_EACH (zone, rapl->zones)
            poll_zone(zone, sensing);
        rapl->next_poll = sensing->now + rapl->poll_seconds;
    }
    return rapl->next_poll;
}

static void rapl_close(void *state)
{
    struct rapl *rapl = state;
    ARRAY_EACH (zone, rapl->zones)
        source_close(&zone->energy);
    free(rapl->zones.items);
    free(rapl);
}

const struct sensor rapl_sensor = {
    .name = SENSOR_NAME_RAPL,
    .help = "energy of the processors and their memory",
    .open = rapl_open,
    .read = rapl_read,
    .poll_between_samples = rapl_poll,
    .close = rapl_close,
};
