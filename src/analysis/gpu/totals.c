#include "analysis/gpu/totals.h"

#include <math.h>

static struct figure figure_of(const struct summary_gpu *gpu, const struct field *field, const struct field *own_field)
{
    struct figure card = value_figure((struct value){field, (void *)gpu});
    if (!own_field || gpu->used_by_others != ANSWER_YES)
        return card;
    struct figure own = value_figure((struct value){own_field, (void *)gpu});
    return figure_known(own) ? own : figure_label(card, QUALITY_ESTIMATED, "it includes other processes on the GPU");
}

struct gpu_totals gpu_own_totals_of(const struct summary *summary, const struct field *field,
                                    const struct field *own_field)
{
    struct gpu_totals totals = {.least = NAN};
    totals.sum = totals.largest = figure_none("there is no GPU");
    ARRAY_EACH (gpu, summary->gpus) {
        struct figure one = figure_of(gpu, field, own_field);
        totals.sum = figure_add(totals.sum, one);
        totals.largest = figure_larger(totals.largest, one);
        totals.least = fmin(totals.least, one.value);
        totals.known += figure_known(one);
        if (one.value == totals.largest.value)
            totals.largest_index = (size_t)(gpu - summary->gpus.items);
    }
    totals.mean = figure_derive(totals.sum, totals.sum.value / fmax((double)totals.known, 1));
    return totals;
}

struct gpu_totals gpu_totals_of(const struct summary *summary, const struct field *field)
{
    return gpu_own_totals_of(summary, field, NULL);
}

size_t gpus_unused_by_job(const struct summary *summary)
{
    size_t unused = 0;
    ARRAY_EACH (gpu, summary->gpus)
        unused += gpu->used_by_job == ANSWER_NO;
    return unused;
}
