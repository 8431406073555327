/* The finding about a node whose GPUs share the work unevenly. */
#include "analysis/balance.h"
#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_code.h"
#include "analysis/rules/gpu_tools.h"
#include "base/units.h"

#include <math.h>

#define DATA_PARALLEL "*/torch/nn/parallel/data_parallel.py *forward"

struct spread {
    double least, mean, most;
    int least_index, most_index;
};

static struct spread spread_of(const struct node_evidence *seen, enum metric_id metric)
{
    struct spread spread = {INFINITY, 0, -INFINITY};
    ARRAY_EACH (uuid, seen->timeline.working_gpus) {
        const struct series *series =
            gpu_is_suspect(seen->node, *uuid, metric) ? NULL : node_series(seen->node, metric, *uuid);
        double value = timeline_mean_where(&seen->timeline, series, slice_is_steady, NULL);
        int index = integer_or(gpu_record_of(seen->node, *uuid)->index, 0);
        spread.mean += value / (double)seen->timeline.working_gpus.count;
        if (value < spread.least)
            spread = (struct spread){value, spread.mean, spread.most, index, spread.most_index};
        if (value > spread.most)
            spread = (struct spread){spread.least, spread.mean, value, spread.least_index, index};
    }
    return spread;
}

void find_gpu_imbalance(struct node_evidence *seen)
{
    struct spread spread = spread_of(seen, METRIC_GPU_UTILIZATION), limits = spread_of(seen, METRIC_GPU_POWER_LIMIT);
    /* A GPU that waits for another spins at 100%, and only its power gives it away. That takes cards of one kind. */
    bool by_power = spread.least >= 90 && limits.least == limits.most;
    if (by_power)
        spread = spread_of(seen, METRIC_GPU_POWER);
    if (seen->timeline.working_gpus.count < 2 || !(spread.mean < BALANCED * spread.most) ||
        spread.most - spread.least < 20)
        return;
    const char *unit = by_power ? " W" : "%";
    struct stretch steady = timeline_where(&seen->timeline, slice_is_steady, NULL);
    struct finding *finding = finding_add(
        seen,
        "The GPUs shared the work unevenly: during the steady work GPU %d averaged %.0f%s, and GPU %d only %.0f%s.",
        spread.most_index, spread.most, unit, spread.least_index, spread.least, unit);
    double idle = by_power ? IDLE_POWER_SHARE * limits.most : 0;
    finding_bound(finding, seen, &steady, (spread.mean - idle) / (spread.most - idle));
    finding->evidence.balance = spread.mean / spread.most;
    if (by_power) {
        finding->evidence.most_watts = spread.most;
        finding->evidence.least_watts = spread.least;
    } else {
        finding->evidence.most_utilization_percent = spread.most;
        finding->evidence.least_utilization_percent = spread.least;
    }
    if (job_shows(seen, DATA_PARALLEL)) {
        finding_add_launching_code(finding, seen, slice_is_steady, DATA_PARALLEL);
        finding_advise(finding, "DataParallel does a part of each step on one GPU alone. Use DistributedDataParallel, "
                                "with a process for each GPU.");
        return;
    }
    finding_advise(finding, "%s about %s of GPU %d's work to the others: batch by length, or split the layers evenly.",
                   sees_a_job(seen) ? "Move" : "If they ran one job, move",
                   format_percent(100 * (1 - spread.mean / spread.most)).text, spread.most_index);
}
