#include "analysis/allotment.h"

#include "base/cpus.h"
#include "base/text.h"

#include <math.h>

/* The ranks that are in one cgroup each have its values, which must count once. */
struct cgroup_sum {
    struct text_index places;
    ARRAY(double) largest;
};

static void add_in_cgroup(struct cgroup_sum *sum, const char *cgroup, double value)
{
    size_t place = text_index_add(&sum->places, text_or(cgroup, ""), sum->largest.count);
    if (place == sum->largest.count)
        *ARRAY_PUSH(sum->largest) = NAN;
    sum->largest.items[place] = fmax(sum->largest.items[place], value);
}

/* Frees the sum. With `needs_all`, a cgroup that has no value makes the result NAN. */
static double finish_sum(struct cgroup_sum *sum, bool needs_all)
{
    double total = NAN;
    bool has_all = true;
    ARRAY_EACH (value, sum->largest) {
        has_all &= isfinite(*value);
        if (isfinite(*value))
            total = fmax(total, 0) + *value;
    }
    text_index_free(&sum->places);
    free(sum->largest.items);
    return has_all || !needs_all ? total : NAN;
}

static double sum_over_cgroups(const struct node *node, const struct rank *ranks, size_t count, enum metric_id metric,
                               double (*statistic)(const struct series *))
{
    struct cgroup_sum sum = {0};
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        const struct allocation_record *allocation = rank->allocation;
        add_in_cgroup(&sum, metric == METRIC_CGROUP_OOM_KILLS ? allocation->oom_cgroup : allocation->memory_cgroup,
                      statistic(node_series(node, metric, rank->entity)));
    }
    return finish_sum(&sum, false);
}

struct allotment allotment_of(const struct node *node, const struct rank *ranks, size_t count)
{
    struct allotment all = {
        .affinity_cores = NAN,
        .machine_memory_bytes = NAN,
        .peak_cgroup_memory_bytes = sum_over_cgroups(node, ranks, count, METRIC_CGROUP_MEMORY, series_peak),
        .peak_shared_bytes = sum_over_cgroups(node, ranks, count, METRIC_CGROUP_SHARED, series_peak),
        .refaulted_bytes = sum_over_cgroups(node, ranks, count, METRIC_CGROUP_REFAULTED, series_total),
        .reactivated_bytes = sum_over_cgroups(node, ranks, count, METRIC_CGROUP_REACTIVATED, series_total),
        .reclaim_stall_seconds = NAN,
        .oom_kills = sum_over_cgroups(node, ranks, count, METRIC_CGROUP_OOM_KILLS, series_total),
    };
    struct cgroup_sum quotas = {0}, limits = {0};
    struct cpus cpus = {0};
    double widest = NAN;
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        const struct allocation_record *allocation = rank->allocation;
        all.is_recorded |= allocation->exists;
        if (allocation->exists) {
            add_in_cgroup(&quotas, allocation->cpu_cgroup, allocation->cpu_quota_cores);
            add_in_cgroup(&limits, allocation->memory_cgroup, allocation->cgroup_memory_limit_bytes);
        }
        all.limit_throttles |= allocation->memory_limit_throttles == ANSWER_YES;
        all.reclaim_stall_seconds =
            fmax(all.reclaim_stall_seconds, series_total(node_series(node, METRIC_CGROUP_RECLAIM_STALL, rank->entity)));
        all.affinity_cores = fmax(all.affinity_cores, allocation->affinity_cores);
        all.machine_memory_bytes = fmax(all.machine_memory_bytes, allocation->machine_memory_bytes);
        widest = fmax(widest, series_peak(node_series(node, METRIC_JOB_USABLE_CORES, rank->entity)));
        if (count > 1 && cpus_add_list(&cpus, allocation->affinity))
            all.affinity_cores = fmax(all.affinity_cores, cpus_count(&cpus));
    }
    all.quota_cores = finish_sum(&quotas, true);
    all.cgroup_memory_bytes = finish_sum(&limits, true);
    all.cores = all.is_recorded ? fmin(fmax(all.affinity_cores, widest), all.quota_cores) : NAN;
    return all;
}

struct allotment allotment_of_node(const struct node *node)
{
    struct ranks ranks = ranks_of_node(node);
    struct allotment all = allotment_of(node, ranks.items, ranks.count);
    free(ranks.items);
    return all;
}
