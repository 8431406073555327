#include "analysis/gpu/totals.h"

#include "base/json.h"
#include "model/summary.h"

#include <math.h>

static struct figure own_figure(const json_t *summary, size_t index, const char *key)
{
    struct figure card = summary_figure(summary, "/gpus/%zu/%s", index, key);
    struct figure own = summary_figure(summary, "/gpus/%zu/job_%s", index, key);
    if (!json_true_at(json_array_get(json_object_get(summary, "gpus"), index), "used_by_others"))
        return card;
    return figure_known(own) ? own : figure_label(card, QUALITY_ESTIMATED, "it includes other processes on the GPU");
}

static struct gpu_totals totals_of(const json_t *summary, const char *key, bool is_own)
{
    struct gpu_totals totals = {.least = NAN};
    totals.sum = totals.largest = figure_none("there is no GPU");
    for (size_t i = 0; i < json_array_size(json_object_get(summary, "gpus")); i++) {
        struct figure one = is_own ? own_figure(summary, i, key) : summary_figure(summary, "/gpus/%zu/%s", i, key);
        totals.sum = figure_add(totals.sum, one);
        totals.largest = figure_larger(totals.largest, one);
        totals.least = fmin(totals.least, one.value);
        totals.known += figure_known(one);
        if (one.value == totals.largest.value)
            totals.largest_index = i;
    }
    totals.mean = figure_derive(totals.sum, totals.sum.value / fmax((double)totals.known, 1));
    return totals;
}

struct gpu_totals old_gpu_totals_of(const json_t *summary, const char *key)
{
    return totals_of(summary, key, false);
}

struct gpu_totals old_gpu_own_totals_of(const json_t *summary, const char *key)
{
    return totals_of(summary, key, true);
}

size_t old_gpus_unused_by_job(const json_t *summary)
{
    size_t index, unused = 0;
    json_t *gpu;
    json_array_foreach (json_object_get(summary, "gpus"), index, gpu)
        unused += json_is_false(json_object_get(gpu, "used_by_job"));
    return unused;
}
