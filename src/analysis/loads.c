#include "analysis/loads.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/gpu/use.h"
#include "analysis/rank_figures.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MIN_STALLED_CORES 0.5

static struct extent extent_of(const struct node *node)
{
    return (struct extent){node->seconds, ranks_exit_code(node) == 0};
}

static struct gpu_load load_of_gpu(const struct node *node, const char *uuid)
{
    static const enum metric_id metrics[] = {METRIC_GPU_UTILIZATION, METRIC_GPU_SM_ACTIVITY, METRIC_GPU_POWER};
    struct gpu_load load = {{node->seconds},
                            .limit_watts = series_peak(node_series(node, METRIC_GPU_POWER_LIMIT, uuid))};
    /* Where another job takes turns on the card, the job's own part would make it look the least loaded. */
    bool is_desktops = gpu_serves_desktop(node, uuid);
    for (int i = 0; i < GPU_MEASURE_COUNT; i++) {
        const struct series *series =
            i == GPU_BY_USE && is_desktops ? gpu_work_series(node, uuid) : node_series(node, metrics[i], uuid);
        load.of[i] = gpu_is_suspect(node, uuid, metrics[i]) ? NAN : series_mean(series);
    }
    /* The power is the whole board's. */
    if (gpu_board_share(node, uuid) < 1)
        load.of[GPU_BY_POWER] = NAN;
    return load;
}

/* Many programs leave a small context on GPU 0 from every rank, so only the GPUs that hold much of it count. */
static struct gpu_load gpu_load_of_rank(const struct node *node, const struct rank *rank)
{
    struct gpu_load mean = {0};
    struct rank_gpu gpu;
    double most = 0, count = 0;
    for (size_t cursor = 0; rank_next_gpu(node, rank, &cursor, &gpu);)
        most = fmax(most, gpu.peak_memory_bytes);
    for (size_t cursor = 0; rank_next_gpu(node, rank, &cursor, &gpu);) {
        if (gpu.peak_memory_bytes < most / 2)
            continue;
        struct gpu_load one = load_of_gpu(node, gpu.uuid);
        for (int i = 0; i < GPU_MEASURE_COUNT; i++)
            mean.of[i] += one.of[i];
        mean.limit_watts += one.limit_watts;
        count++;
    }
    for (int i = 0; i < GPU_MEASURE_COUNT; i++)
        mean.of[i] = count > 0 ? mean.of[i] / count : NAN;
    mean.limit_watts = count > 0 ? mean.limit_watts / count : NAN;
    return mean;
}

void loads_add_rank(struct loads *loads, const struct node *node, const struct rank *rank,
                    const struct summary_job *job, const struct summary_rank *entry)
{
    double seconds = rank->to - rank->from;
    double ready = job->cpu_seconds.value + fmax(job->cpu_wait_seconds.value, 0);
    struct rank_load *load = ARRAY_PUSH(loads->ranks);
    *load = (struct rank_load){
        .number = rank->number,
        .node = loads->nodes.count,
        .extent = {seconds, rank_succeeded(rank->end)},
        .demand_cores = (seconds > 0 ? ready / seconds : 0) +
                        fmax(series_mean(node_series(node, METRIC_JOB_BLOCKED, rank->entity)), 0),
        .peak_cores = series_peak(node_series(node, METRIC_JOB_CPU, rank->entity)),
        .waiting_seconds = entry->waiting_seconds,
        .gpu = gpu_load_of_rank(node, rank),
    };
    ARRAY_EACH (region, entry->regions)
        *ARRAY_PUSH(load->regions) =
            (struct rank_region){xstrdup(text_or(region->name, "")), round_for_storage(region->seconds.value)};
    load->gpu.extent = (struct extent){node->seconds, node->state == RUN_COMPLETE && load->extent.is_whole};
}

static void note_stall(struct node_load *load, double share, enum stall_cause cause)
{
    if (share > load->stalled_share) {
        load->stalled_share = fmin(share, 1);
        load->stalled_by = cause;
    }
}

static void find_stalls(struct node_load *load, const struct node *node, const struct summary_job *job,
                        const struct findings *findings)
{
    double waiting = fmax(job->cpu_wait_seconds.value, 0) / node->seconds;
    double blocked = fmax(node_sum_between(node, METRIC_JOB_BLOCKED, 0, node->seconds).mean, 0);
    double demand = load->cores + waiting + blocked, stolen = node_total(node, METRIC_CPU_STEAL);
    if (demand >= MIN_STALLED_CORES) {
        note_stall(load, waiting / demand, STALL_CPU_WAIT);
        note_stall(load, stolen / (stolen + node_total(node, METRIC_CPU_BUSY)), STALL_STOLEN_CPU);
        note_stall(load, blocked / demand, STALL_STORAGE);
        note_stall(load, node_total(node, METRIC_STALL_MEMORY_FULL) / node->seconds, STALL_MEMORY);
    }
    ARRAY_EACH (finding, *findings)
        if (finding->rule->id == RULE_GPU_THROTTLED)
            note_stall(load, finding->priority, STALL_THROTTLED_GPU);
}

void loads_add_node(struct loads *loads, const struct node *node, const struct summary_job *job,
                    struct rank_waits waits, const struct findings *findings, bool is_judged)
{
    struct node_load load = {
        .host = xstrdup(node->host),
        .extent = extent_of(node),
        .is_judged = is_judged,
        .waits = waits,
        .may_run_mpi =
            launch_of(node)->launcher != LAUNCHER_TORCHRUN && launch_of(node)->launcher != LAUNCHER_DEEPSPEED,
        .cores = job->cpu_seconds.value / node->seconds,
        .bytes_a_second = (fmax(job->total_read_bytes.value, fmax(job->read_bytes.value, 0)) +
                           fmax(job->total_written_bytes.value, fmax(job->written_bytes.value, 0))) /
                          node->seconds,
    };
    ARRAY_EACH (rank, loads->ranks)
        load.ranks += rank->node == loads->nodes.count;
    GPU_EACH (record, node) {
        const char *uuid = record->id;
        if (!gpu_is_for_job(node, uuid))
            continue;
        struct gpu_load gpu = load_of_gpu(node, uuid);
        gpu.extent = load.extent;
        *ARRAY_PUSH(loads->gpus) = gpu;
        load.gpus++;
        load.idle_gpus += !isnan(gpu.of[GPU_BY_USE]) && !gpu_did_work(node, uuid);
    }
    find_stalls(&load, node, job, findings);
    *ARRAY_PUSH(loads->nodes) = load;
}

void loads_join(struct loads *loads, struct loads *more)
{
    ARRAY_EACH (rank, more->ranks) {
        rank->node += loads->nodes.count;
        *ARRAY_PUSH(loads->ranks) = *rank;
    }
    ARRAY_EACH (node, more->nodes)
        *ARRAY_PUSH(loads->nodes) = *node;
    ARRAY_EACH (gpu, more->gpus)
        *ARRAY_PUSH(loads->gpus) = *gpu;
    more->ranks.count = more->nodes.count = more->gpus.count = 0;
}

void loads_free(struct loads *loads)
{
    ARRAY_EACH (rank, loads->ranks) {
        ARRAY_EACH (region, rank->regions)
            free(region->name);
        free(rank->regions.items);
    }
    ARRAY_EACH (node, loads->nodes) {
        free(node->host);
        rank_waits_free(&node->waits);
    }
    free(loads->ranks.items);
    free(loads->nodes.items);
    free(loads->gpus.items);
}
