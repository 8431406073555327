#include "analysis/machine_figures.h"

#include "analysis/meters.h"
#include "analysis/quality.h"
#include "base/json.h"
#include "base/units.h"
#include "model/records.h"

#include <math.h>

#define TOLERATED_GAP_SHARE 0.01

static double peak_of(const struct node *node, enum metric_id metric)
{
    return series_peak(node_series(node, metric, NULL));
}

static double mean_of(const struct node *node, enum metric_id metric)
{
    return series_mean(node_series(node, metric, NULL));
}

static double percent_of_time(const struct node *node, enum metric_id metric)
{
    double share = mean_of(node, metric);
    return share > 1 ? 100 : 100 * share;
}

static double percent_of_cpus(const struct node *node, enum metric_id metric)
{
    size_t cursor = 0;
    double cores = 0;
    while (node_next_series(node, METRIC_CORE_BUSY, &cursor))
        cores++;
    double share = cores > 0 ? mean_of(node, metric) / cores : NAN;
    return share > 1 ? 100 : 100 * share;
}

static double percent_busy(const struct node *node, enum metric_id metric)
{
    return node_series(node, metric, NULL) ? percent_of_cpus(node, metric) : mean_of(node, METRIC_CPU_USE);
}

static const struct {
    const char *key, *sensor;
    enum metric_id metric;
    double (*statistic)(const struct node *, enum metric_id);
    bool may_start_late; /* The job does not wait for its baseline. */
} figures[] = {
    {"cpu_percent", "cpu", METRIC_CPU_BUSY, percent_busy},
    {"iowait_percent", "cpu", METRIC_CPU_IOWAIT, percent_of_cpus},
    {"steal_percent", "cpu", METRIC_CPU_STEAL, percent_of_cpus},
    {"mean_clock_hertz", "cpu_clock", METRIC_CPU_CLOCK, mean_of},
    {"peak_memory_bytes", "memory", METRIC_MEMORY_USED, peak_of},
    {"peak_swap_bytes", "memory", METRIC_SWAP_USED, peak_of},
    {"swap_in_bytes", "paging", METRIC_SWAP_IN, node_total},
    {"swap_out_bytes", "paging", METRIC_SWAP_OUT, node_total},
    {"oom_kills", "paging", METRIC_OOM_KILLS, node_total},
    {"disk_read_bytes", "disks", METRIC_DISK_READ, node_total},
    {"disk_written_bytes", "disks", METRIC_DISK_WRITTEN, node_total},
    {"network_received_bytes", "network", METRIC_NETWORK_RECEIVED, node_total},
    {"network_sent_bytes", "network", METRIC_NETWORK_SENT, node_total},
    {"infiniband_received_bytes", "infiniband", METRIC_INFINIBAND_RECEIVED, node_total, true},
    {"infiniband_sent_bytes", "infiniband", METRIC_INFINIBAND_SENT, node_total, true},
    {"nfs_read_bytes", "nfs", METRIC_NFS_READ, node_total},
    {"nfs_written_bytes", "nfs", METRIC_NFS_WRITTEN, node_total},
    {"lustre_read_bytes", "lustre", METRIC_LUSTRE_READ, node_total, true},
    {"lustre_written_bytes", "lustre", METRIC_LUSTRE_WRITTEN, node_total, true},
    {"cpu_stall_percent", "pressure", METRIC_STALL_CPU, percent_of_time},
    {"memory_stall_percent", "pressure", METRIC_STALL_MEMORY, percent_of_time},
    {"io_stall_percent", "pressure", METRIC_STALL_IO, percent_of_time},
};

static void put_filesystems(struct section machine, const struct node *node)
{
    size_t cursor = 0;
    json_child_array(machine.object, "filesystems");
    for (const struct series *free_space; (free_space = node_next_series(node, METRIC_FILESYSTEM_FREE, &cursor));) {
        json_t *filesystem = section_append(machine, "filesystems").object;
        double used = series_total(node_series(node, METRIC_FILESYSTEM_USED, free_space->entity));
        json_put_text(filesystem, "folder", free_space->entity);
        json_put_number(filesystem, "used_bytes", used);
        json_put_number(filesystem, "free_bytes", free_space->last_value);
    }
}

static json_t *fields_by_id(const struct node *node, const char *kind)
{
    json_t *all = json_object(), *record;
    const char *id;
    json_object_foreach (records_of(node->records, kind), id, record)
        json_put(all, id, record_fields(record));
    return all;
}

void machine_figures_put(struct section node_section, const struct node *node)
{
    struct section machine = section_child(node_section, "machine");
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        struct figure figure =
            quality_of_reading(node, figures[i].sensor, NULL, figures[i].statistic(node, figures[i].metric));
        const struct series *series = node_series(node, figures[i].metric, NULL);
        if (figures[i].may_start_late && series && series->first_time > TOLERATED_GAP_SHARE * node->seconds)
            figure = figure_label(figure, QUALITY_PARTIAL, "its first reading came %s into the run",
                                  format_duration(series->first_time).text);
        section_put(machine, figures[i].key, figure);
    }
    section_put(machine, "node_joules", meters_checked_whole(node, METRIC_NODE_ENERGY));
    section_put(machine, "module_joules", meters_checked_whole(node, METRIC_MODULE_ENERGY));
    section_put(machine, "platform_joules", energy_of_meters(node, METRIC_PLATFORM_ENERGY));
    put_filesystems(machine, node);
    json_put(node_section.object, "system", record_fields(records_get(node->records, RECORD_HOST, "")));
    json_put(node_section.object, "drivers", fields_by_id(node, RECORD_DRIVER));
    json_put(node_section.object, "meters", meters_sensors(node));
    if (meters_excluded_gpus(node))
        section_qualify(section_root(node_section.summary), "gpus", QUALITY_PARTIAL, meters_excluded_gpus(node));
    json_put(node_section.object, "unavailable_sensors", fields_by_id(node, RECORD_SENSOR));
}
