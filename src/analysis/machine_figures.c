#include "analysis/machine_figures.h"

#include "analysis/meters.h"
#include "analysis/quality.h"
#include "base/text.h"
#include "base/units.h"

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

static struct figure reading(const struct node *node, const char *sensor, double value)
{
    return quality_of_reading(node, sensor, NULL, value);
}

/* The job does not wait for the first reading of a slow sensor, whose total may therefore lack the start. */
static struct figure late_total(const struct node *node, const char *sensor, enum metric_id metric)
{
    struct figure total = reading(node, sensor, node_total(node, metric));
    const struct series *series = node_series(node, metric, NULL);
    if (series && series->first_time > TOLERATED_GAP_SHARE * node->seconds)
        total = figure_label(total, QUALITY_PARTIAL, "its first reading came %s into the run",
                             format_duration(series->first_time).text);
    return total;
}

static void add_filesystems(struct summary_machine *machine, const struct node *node)
{
    size_t cursor = 0;
    for (const struct series *free_space; (free_space = node_next_series(node, METRIC_FILESYSTEM_FREE, &cursor));) {
        struct summary_filesystem *filesystem = summary_filesystem_init(ARRAY_PUSH(machine->filesystems));
        text_set(&filesystem->folder, free_space->entity);
        filesystem->used_bytes = series_total(node_series(node, METRIC_FILESYSTEM_USED, free_space->entity));
        filesystem->free_bytes = free_space->last_value;
    }
}

static void set_figures(struct summary_machine *machine, const struct node *node)
{
    machine->cpu_percent = reading(node, "cpu", percent_busy(node, METRIC_CPU_BUSY));
    machine->iowait_percent = reading(node, "cpu", percent_of_cpus(node, METRIC_CPU_IOWAIT));
    machine->steal_percent = reading(node, "cpu", percent_of_cpus(node, METRIC_CPU_STEAL));
    machine->mean_clock_hertz = reading(node, "cpu_clock", mean_of(node, METRIC_CPU_CLOCK));
    machine->peak_memory_bytes = reading(node, "memory", peak_of(node, METRIC_MEMORY_USED));
    machine->peak_swap_bytes = reading(node, "memory", peak_of(node, METRIC_SWAP_USED));
    machine->swap_in_bytes = reading(node, "paging", node_total(node, METRIC_SWAP_IN));
    machine->swap_out_bytes = reading(node, "paging", node_total(node, METRIC_SWAP_OUT));
    machine->oom_kills = reading(node, "paging", node_total(node, METRIC_OOM_KILLS));
    machine->disk_read_bytes = reading(node, "disks", node_total(node, METRIC_DISK_READ));
    machine->disk_written_bytes = reading(node, "disks", node_total(node, METRIC_DISK_WRITTEN));
    machine->network_received_bytes = reading(node, "network", node_total(node, METRIC_NETWORK_RECEIVED));
    machine->network_sent_bytes = reading(node, "network", node_total(node, METRIC_NETWORK_SENT));
    machine->infiniband_received_bytes = late_total(node, "infiniband", METRIC_INFINIBAND_RECEIVED);
    machine->infiniband_sent_bytes = late_total(node, "infiniband", METRIC_INFINIBAND_SENT);
    machine->nfs_read_bytes = reading(node, "nfs", node_total(node, METRIC_NFS_READ));
    machine->nfs_written_bytes = reading(node, "nfs", node_total(node, METRIC_NFS_WRITTEN));
    machine->lustre_read_bytes = late_total(node, "lustre", METRIC_LUSTRE_READ);
    machine->lustre_written_bytes = late_total(node, "lustre", METRIC_LUSTRE_WRITTEN);
    machine->cpu_stall_percent = reading(node, "pressure", percent_of_time(node, METRIC_STALL_CPU));
    machine->memory_stall_percent = reading(node, "pressure", percent_of_time(node, METRIC_STALL_MEMORY));
    machine->io_stall_percent = reading(node, "pressure", percent_of_time(node, METRIC_STALL_IO));
    machine->node_joules = meters_checked_whole(node, METRIC_NODE_ENERGY);
    machine->module_joules = meters_checked_whole(node, METRIC_MODULE_ENERGY);
    machine->platform_joules = meters_joules(node, METRIC_PLATFORM_ENERGY);
    add_filesystems(machine, node);
}

void machine_figures_set(struct summary_node *entry, const struct node *node)
{
    set_figures(&entry->machine, node);
    host_record_copy(&entry->system, RECORD_ONLY(&node->records, host));
    text_set(&entry->system.id, NULL);
    ARRAY_EACH (driver, node->records.of.driver)
        driver_record_copy(ARRAY_PUSH(entry->drivers), driver);
    entry->meters = meters_sensors(node);
    ARRAY_EACH (sensor, node->records.of.sensor)
        sensor_record_copy(ARRAY_PUSH(entry->unavailable_sensors), sensor);
}
