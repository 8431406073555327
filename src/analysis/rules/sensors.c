/* Readings that are frozen, or that contradict each other. */
#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/meters.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_vendor.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

static struct finding *add(struct node_evidence *seen, const char *device, enum metric_id metric,
                           const struct series *series, const char *reason)
{
    struct finding *finding =
        finding_add(seen, "A sensor of %s cannot be right: %.*s.", device, TEXT_AT_MOST(300, reason));
    finding->priority = 0.5;
    text_set(&finding->evidence.metric, metric_table[metric].name);
    finding->evidence.readings = series ? (double)series->count : NAN;
    finding->evidence.last_value = series_total(series);
    return finding;
}

void find_suspect_sensors(struct node_evidence *seen)
{
    static const enum metric_id checked[] = {METRIC_GPU_POWER, METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY,
                                             METRIC_GPU_ENERGY, METRIC_GPU_SM_ACTIVITY};
    const struct node *node = seen->node;
    GPU_EACH (gpu, node) {
        const char *uuid = gpu->id;
        for (size_t i = 0; i < COUNT_OF(checked); i++) {
            struct figure verdict = gpu_check(node, uuid, checked[i], figure_measured(0));
            char device[24];
            int index = integer_or(gpu->index, 0);
            snprintf(device, sizeof(device), "GPU %d", index);
            if (verdict.quality != QUALITY_SUSPECT)
                continue;
            struct finding *finding =
                add(seen, device, checked[i], node_series(node, checked[i], uuid), figure_reason(verdict));
            finding->evidence.gpu_index = index;
            const struct gpu_vendor *vendor = gpu_vendor_of(node, uuid);
            finding_advise(finding, "Do not rely on what is labelled suspect. If %s shows the same, %s.",
                           gpu_command(vendor->show_all, node, uuid).text, vendor->how_to_reset);
        }
    }
    struct figure cpu = meters_joules(node, METRIC_CPU_ENERGY);
    if (cpu.quality == QUALITY_SUSPECT)
        finding_advise(add(seen, "the processor", METRIC_CPU_ENERGY, node_series(node, METRIC_CPU_ENERGY, NULL),
                           figure_reason(cpu)),
                       "Do not rely on the metered CPU energy. Some virtual machines show counters that are not real; "
                       "--core-watts sets the model that stands in.");
}
