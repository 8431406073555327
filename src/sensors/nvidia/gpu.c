/* The queries of one card, and its record. */
#include "sensors/nvidia/gpu.h"

#include "base/json.h"
#include "model/records.h"

#include <math.h>

void query_note_failure(const struct gpu_query *query, int status)
{
    struct gpu *gpu = query->gpu;
    if ((status == NVML_GPU_LOST || status == NVML_RESET_NEEDED) && !gpu->lost) {
        gpu->lost = true;
        sensor_report_trouble(query->sensing, "nvidia", gpu->series.entity, QUALITY_PARTIAL, "GPU %u was lost: %s",
                              gpu->index, nvml_describe(query->nvml, status));
    }
}

void query_publish(const struct gpu_query *query, enum metric_id metric, double value)
{
    gpu_publish(&query->gpu->series, query->sensing, metric, value);
}

void gpu_describe(const struct gpu_query *query)
{
    struct gpu *gpu = query->gpu;
    char name[NVML_TEXT_SIZE] = {0};
    struct nvml_pci pci = {0};
    uint32_t megahertz, milliwatts;
    bool has_name = QUERY(query, name, name, sizeof(name) - 1), has_pci = QUERY(query, pci, &pci);
    double top_clock = QUERY(query, top_clock, NVML_MULTIPROCESSOR_CLOCK, &megahertz) ? megahertz * 1e6 : NAN;
    pci.bus_id[sizeof(pci.bus_id) - 1] = '\0';

    json_t *record = readings_record(query->sensing->readings, RECORD_GPU, gpu->series.entity);
    json_put_number(record, "index", gpu->index);
    json_put_text(record, "name", has_name ? name : NULL);
    json_put_text(record, "sensor", "nvidia");
    json_put_text(record, "vendor", "NVIDIA");
    json_put_text(record, "pci_bus_id", has_pci ? pci.bus_id : NULL);
    parts_describe(query, record);
    json_put_number(record, "top_clock_hertz", top_clock);
    json_put_number(record, "default_power_limit_watts",
                    QUERY(query, default_power_limit, &milliwatts) ? milliwatts * 1e-3 : NAN);
    json_put(record, "visible", json_boolean(gpu->visible));
    if (!gpu->visible)
        json_put_text(record, "hidden_by", "CUDA_VISIBLE_DEVICES");
    if (gpu->peers)
        json_put(record, "nvlink_peers", json_incref(gpu->peers));
    if (gpu->pcie_watch)
        json_put(record, "pcie_is_spot_checked", json_true());
}

void gpu_free(struct gpu *gpu)
{
    ARRAY_EACH (part, gpu->parts)
        free(part->processes.items);
    free(gpu->parts.items);
    free(gpu->xids.items);
    json_decref(gpu->peers);
}
