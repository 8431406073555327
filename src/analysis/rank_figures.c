#include "analysis/rank_figures.h"

#include "analysis/gpu/device.h"
#include "analysis/quality.h"
#include "analysis/region_figures.h"
#include "base/text.h"

#include <math.h>

bool rank_next_gpu(const struct node *node, const struct rank *rank, size_t *cursor, struct rank_gpu *gpu)
{
    bool is_by_rank = rank->entity || node->first_series[METRIC_RANK_GPU_MEMORY];
    enum metric_id metric = is_by_rank ? METRIC_RANK_GPU_MEMORY : METRIC_GPU_JOB_PROCESSES;
    for (const struct series *series; (series = node_next_series(node, metric, cursor));) {
        if (is_by_rank ? !rank_owns(rank, series->entity) : !(series_peak(series) > 0))
            continue;
        gpu->uuid = is_by_rank ? entity_name(series->entity) : series->entity;
        gpu->peak_memory_bytes = series_peak(is_by_rank ? series : node_series(node, METRIC_GPU_JOB_MEMORY, gpu->uuid));
        return true;
    }
    return false;
}

static void add_gpus(struct summary_rank *entry, const struct node *node, const struct rank *rank)
{
    size_t cursor = 0;
    for (struct rank_gpu held; rank_next_gpu(node, rank, &cursor, &held);) {
        struct summary_rank_gpu *gpu = summary_rank_gpu_init(ARRAY_PUSH(entry->gpus));
        gpu->index = gpu_record_of(node, held.uuid)->index;
        text_set(&gpu->uuid, held.uuid);
        gpu->peak_memory_bytes =
            gpu_reading(node, held.uuid, held.peak_memory_bytes > 0 ? held.peak_memory_bytes : NAN);
    }
}

void rank_figures_set(struct summary_rank *entry, const struct node *whole_node, const struct rank *rank,
                      const struct summary_job *job)
{
    const struct node view = node_view_of_rank(whole_node, rank), *node = &view;
    entry->rank = rank->number;
    text_set(&entry->host, node->host);
    entry->state = rank->state;
    entry->exit_code = rank->end->exit_code;
    entry->signal = rank->end->signal;
    entry->asked_to_end = rank->end->asked_to_end;
    entry->unfinished = rank->end->unfinished;
    entry->wall_seconds = quality_of_total(node, figure_measured(rank->to - rank->from));
    entry->cpu_seconds = job->cpu_seconds;
    entry->peak_memory_bytes = job->peak_memory_bytes;
    entry->read_bytes = job->read_bytes;
    entry->written_bytes = job->written_bytes;
    add_gpus(entry, node, rank);
    region_figures_of_rank(entry, node, rank);
    allocation_record_copy(&entry->allocation, rank->allocation);
    text_set(&entry->allocation.id, NULL);
}
