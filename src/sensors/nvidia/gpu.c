/* The queries of one card, and its record. */
#include "sensors/nvidia/gpu.h"

#include "base/text.h"
#include "model/names.h"
#include "model/records.h"

#include <math.h>

void query_note_failure(const struct gpu_query *query, int status)
{
    struct gpu *gpu = query->gpu;
    if ((status == NVML_GPU_LOST || status == NVML_RESET_NEEDED) && !gpu->lost) {
        gpu->lost = true;
        sensor_report_trouble(query->sensing, SENSOR_NAME_NVIDIA, gpu->series.entity, QUALITY_PARTIAL,
                              "GPU %u was lost: %s", gpu->index, nvml_describe(query->nvml, status));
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

    struct gpu_record *record = RECORD_PUT(&query->sensing->readings->records, gpu, gpu->series.entity);
    record->index = integer_of(gpu->index);
    text_set(&record->name, has_name ? name : NULL);
    text_set(&record->sensor, SENSOR_NAME_NVIDIA);
    text_set(&record->vendor, VENDOR_NVIDIA);
    text_set(&record->pci_bus_id, has_pci ? pci.bus_id : NULL);
    parts_describe(query, record);
    record->top_clock_hertz = top_clock;
    record->default_power_limit_watts = QUERY(query, default_power_limit, &milliwatts) ? milliwatts * 1e-3 : NAN;
    record->visible = gpu->visible;
    if (!gpu->visible)
        text_set(&record->hidden_by, "CUDA_VISIBLE_DEVICES");
    record->nvlink_peers.exists = gpu->has_links;
    ARRAY_EACH (peer, gpu->peers)
        nvlink_peer_copy(ARRAY_PUSH(record->nvlink_peers), peer);
    record->pcie_is_spot_checked = gpu->pcie_watch != NULL;
}

void gpu_free(struct gpu *gpu)
{
    ARRAY_EACH (part, gpu->parts)
        free(part->processes.items);
    free(gpu->parts.items);
    free(gpu->xids.items);
    ARRAY_EACH (peer, gpu->peers)
        nvlink_peer_free(peer);
    free(gpu->peers.items);
}
