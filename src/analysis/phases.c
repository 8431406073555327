/* Splits a run by when its main resource works: the GPU if it uses one, and otherwise the CPU. */
#include "analysis/timeline.h"

#include <math.h>

/* Of the level at which it works. */
#define QUIET_SHARE 0.2
#define WORKING_QUANTILE 0.97
#define QUIET_GPU_PERCENT 10.0
#define QUIET_CORES 0.5
#define LEAST_WORKING_CORES 0.3
#define SHORTEST_STALL_SECONDS 1.4
#define NOTABLE_BYTES_A_SECOND 1e5

const char *phase_name(enum phase_kind kind)
{
    static const char *const names[] = {"steady", "startup", "stall", "idle_tail"};
    return names[kind];
}

static bool moves_data(const struct slice *first, const struct slice *end)
{
    double bytes_a_second = 0;
    for (const struct slice *slice = first; slice < end; slice++)
        bytes_a_second += fmax(slice->of[SIGNAL_READ] + slice->of[SIGNAL_WRITTEN], 0);
    return bytes_a_second / (double)(end - first) > NOTABLE_BYTES_A_SECOND;
}

static enum phase_kind kind_of_quiet(const struct timeline *timeline, const struct slice *first,
                                     const struct slice *end)
{
    if (first == timeline->slices.items)
        return PHASE_STARTUP;
    if (end == timeline->slices.items + timeline->slices.count)
        return timeline->working_gpus.count || !moves_data(first, end) ? PHASE_IDLE_TAIL : PHASE_STALL;
    return end[-1].to - first->from >= SHORTEST_STALL_SECONDS ? PHASE_STALL : PHASE_STEADY;
}

void timeline_split_into_phases(struct timeline *timeline)
{
    bool has_gpu = timeline->working_gpus.count > 0;
    enum signal signal = has_gpu ? SIGNAL_GPU_USE : SIGNAL_CORES;
    double level = timeline_quantile(timeline, signal, WORKING_QUANTILE);
    /* A GPU that works for a few minutes of a day has its level only in those. */
    if (has_gpu && level < QUIET_GPU_PERCENT)
        level = timeline_quantile(timeline, signal, 1);
    if (!has_gpu && !(level >= LEAST_WORKING_CORES))
        return;
    double quiet = fmin(QUIET_SHARE * level, has_gpu ? QUIET_GPU_PERCENT : QUIET_CORES);
    struct slice *last = timeline->slices.items + timeline->slices.count;
    for (struct slice *first = timeline->slices.items, *end; first < last; first = end) {
        end = first + 1;
        if (!(first->of[signal] < quiet))
            continue;
        /* The last slice can fall between the last sample and the job's end. */
        while (end < last && (end->of[signal] < quiet || (end + 1 == last && isnan(end->of[signal]))))
            end++;
        enum phase_kind kind = kind_of_quiet(timeline, first, end);
        for (struct slice *slice = first; slice < end; slice++)
            slice->phase = kind;
    }
}
