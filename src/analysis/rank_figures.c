#include "analysis/rank_figures.h"

#include "analysis/gpu/figures.h"
#include "analysis/quality.h"
#include "analysis/region_figures.h"
#include "base/json.h"
#include "model/records.h"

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

static void put_gpus(struct section section, const struct node *node, const struct rank *rank)
{
    size_t cursor = 0;
    json_child_array(section.object, "gpus");
    for (struct rank_gpu gpu; rank_next_gpu(node, rank, &cursor, &gpu);) {
        struct section entry = section_append(section, "gpus");
        json_put_number(entry.object, "index",
                        json_number_at(records_get(node->records, RECORD_GPU, gpu.uuid), "index"));
        json_put_text(entry.object, "uuid", gpu.uuid);
        section_put(entry, "peak_memory_bytes",
                    gpu_reading(node, gpu.uuid, gpu.peak_memory_bytes > 0 ? gpu.peak_memory_bytes : NAN));
    }
}

json_t *rank_figures_put(struct section root, const struct node *node, const struct rank *rank,
                         const struct job_figures *job)
{
    struct node own = node_view_of_rank(node, rank);
    struct section section = section_append(root, "ranks");
    json_put_number(section.object, "rank", rank->number);
    json_put_text(section.object, "host", node->host);
    json_put_text(section.object, "state", run_state_name(rank->state));
    json_put_number(section.object, "exit_code", json_number_at(rank->end, "exit_code"));
    json_put_number(section.object, "signal", json_number_at(rank->end, "signal"));
    json_put(section.object, "asked_to_end", json_boolean(json_true_at(rank->end, "asked_to_end")));
    json_put(section.object, "unfinished", json_boolean(json_true_at(rank->end, "unfinished")));
    section_put(section, "wall_seconds", quality_of_total(&own, figure_measured(rank->to - rank->from)));
    section_put(section, "cpu_seconds", job->of[JOB_CPU_SECONDS]);
    section_put(section, "peak_memory_bytes", job->of[JOB_PEAK_MEMORY]);
    section_put(section, "read_bytes", job->of[USAGE_READ]);
    section_put(section, "written_bytes", job->of[USAGE_WRITTEN]);
    put_gpus(section, &own, rank);
    region_figures_put_rank(section, &own, rank);
    json_put(section.object, "allocation", record_fields(rank->allocation));
    return section.object;
}

struct place {
    int rank;
    size_t index;
};

static int by_rank(const void *a, const void *b)
{
    const struct place *left = a, *right = b;
    return left->rank != right->rank ? left->rank - right->rank : left->index < right->index ? -1 : 1;
}

void rank_figures_sort(json_t *summary)
{
    const json_t *ranks = json_object_get(summary, "ranks");
    size_t count = json_array_size(ranks), moved = 0;
    struct place *places = xcalloc(count, sizeof(*places));
    size_t *new_indexes = xcalloc(count, sizeof(*new_indexes));
    for (size_t i = 0; i < count; i++)
        places[i] = (struct place){json_int_at(json_array_get(ranks, i), "rank", 0), i};
    qsort(places, count, sizeof(*places), by_rank);
    for (size_t i = 0; i < count; i++) {
        new_indexes[places[i].index] = i;
        moved += places[i].index != i;
    }
    if (moved)
        summary_reorder(summary, "ranks", new_indexes);
    free(places);
    free(new_indexes);
}
