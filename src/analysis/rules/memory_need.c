#include "analysis/rules/memory_need.h"

#include <math.h>

struct stats needed_between(const struct node_evidence *seen, double from, double to)
{
    struct stats memory = node_sum_between(seen->node, METRIC_JOB_MEMORY, from, to);
    /* Ranks map the same files. */
    double least = 0, most = 0;
    size_t cursor = 0;
    for (const struct series *series; (series = node_next_series(seen->node, METRIC_JOB_MAPPED_FILES, &cursor));) {
        struct stats mapped = series_between(series, from, to);
        least = fmax(least, mapped.minimum);
        most = fmax(most, mapped.maximum);
    }
    memory.minimum -= least;
    memory.maximum -= most;
    return memory;
}
