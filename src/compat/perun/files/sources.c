#include "compat/perun/files/sources.h"

#include "base/text.h"
#include "model/names.h"
#include "model/run.h"

#include <stdio.h>

static const struct kind {
    enum metric_id metric;
    const char *name, *backend, *device, *unit;
    double scale;
} kinds[] = {
    {METRIC_CPU_ENERGY, "package", "powercap_rapl", "cpu", "J", 1e6},
    {METRIC_DRAM_ENERGY, "dram", "powercap_rapl", "ram", "J", 1e6},
    {METRIC_NODE_ENERGY, "whole", "hwmon-grace", "node", "J", 1e6},
    {METRIC_MODULE_ENERGY, "module", "hwmon-grace", "node", "J", 1e6},
    {METRIC_GPU_POWER, "POWER", NULL, "gpu", "W", 1},
    {METRIC_GPU_MEMORY, "MEM", NULL, "gpu", "B", 1},
    {METRIC_GPU_UTILIZATION, "UTIL", NULL, "gpu", "%", 1},
    {METRIC_GPU_CLOCK, "CLOCK_SM", NULL, "gpu", "Hz", 1e-6},
    {METRIC_GPU_MEMORY_CLOCK, "CLOCK_MEM", NULL, "gpu", "Hz", 1e-6},
    {METRIC_CPU_BUSY, "CPU_USAGE", "psutil", "cpu", "%", 100},
    {METRIC_CPU_CLOCK, "CPU_FREQ", "psutil", "cpu", "Hz", 1e-6},
    {METRIC_MEMORY_USED, "RAM_USAGE", "psutil", "ram", "B", 1},
    {METRIC_DISK_READ, "DISK_READ_BYTES", "psutil", "disk", "B", 1},
    {METRIC_DISK_WRITTEN, "DISK_WRITE_BYTES", "psutil", "disk", "B", 1},
    {METRIC_NETWORK_RECEIVED, "NET_READ_BYTES", "psutil", "net", "B", 1},
    {METRIC_NETWORK_SENT, "NET_WRITE_BYTES", "psutil", "net", "B", 1},
};

static void name_gpu_source(struct perun_source *source, const struct kind *kind, const char *entity,
                            const struct gpu_record *gpu)
{
    const char *vendor = text_or(gpu->vendor, VENDOR_NVIDIA);
    bool is_amd = text_equal(vendor, VENDOR_AMD), is_nvidia = text_equal(vendor, VENDOR_NVIDIA);
    source->backend = is_amd ? "amdsmi" : is_nvidia ? "nvml" : "drm";
    if (is_amd)
        snprintf(source->id, sizeof(source->id), "ROCM:%s_%s", entity, kind->name);
    else
        snprintf(source->id, sizeof(source->id), "%s:%d_%s", is_nvidia ? "CUDA" : vendor, integer_or(gpu->index, 0),
                 kind->name);
    if (is_nvidia && kind->metric == METRIC_GPU_POWER)
        source->scale = 1e3;
}

bool perun_source_of(struct perun_source *source, enum metric_id metric, const char *entity, size_t position,
                     const struct records *records)
{
    const struct kind *kind = kinds;
    while (kind->metric != metric)
        if (++kind == kinds + COUNT_OF(kinds))
            return false;
    *source =
        (struct perun_source){"", kind->backend, kind->device, kind->unit, kind->scale, metric == METRIC_CPU_BUSY};
    if (metric_table[metric].scope == SCOPE_GPU)
        name_gpu_source(source, kind, entity, RECORD_GET(records, gpu, entity));
    else if (metric == METRIC_CPU_ENERGY)
        snprintf(source->id, sizeof(source->id), "%s_%zu_%s-%zu", kind->device, position, kind->name, position);
    else if (metric_table[metric].scope == SCOPE_ZONE)
        snprintf(source->id, sizeof(source->id), "%s_%zu_%s", kind->device, position, kind->name);
    else
        snprintf(source->id, sizeof(source->id), "%s%s%s", kind->name, *entity ? "_" : "", entity);
    return true;
}
