/* Splits a run by when its main resource works: the GPU if it uses one, and otherwise the CPU. */
#include "analysis/timeline.h"

#include <math.h>

/* The resource is quiet below this share of the level at which it works. */
#define QUIET_SHARE 0.2
#define WORKING_QUANTILE 0.97
#define QUIET_CORES 0.5
#define MIN_WORKING_CORES 0.3
/* A burst is use of at least so many times the quiet level. */
#define BURST_FACTOR 2.5
#define MIN_REPEATED_BURSTS 3
#define NOTABLE_BYTES_A_SECOND 1e5

static bool moves_data(const struct slice *first, const struct slice *end)
{
    double bytes_a_second = 0;
    for (const struct slice *slice = first; slice < end; slice++)
        bytes_a_second += fmax(slice->of[SIGNAL_READ] + slice->of[SIGNAL_WRITTEN], 0);
    return bytes_a_second / (double)(end - first) > NOTABLE_BYTES_A_SECOND;
}

double timeline_burst_level(const struct timeline *timeline)
{
    return fmax(BURST_FACTOR * timeline->quiet_level, GPU_IDLE_PERCENT);
}

/* A gap in the GPU's readings is no work, so the quiet on both of its sides is of one kind. */
static bool has_work(const struct timeline *timeline, const struct slice *first, const struct slice *end)
{
    for (const struct slice *slice = first; slice < end; slice++)
        if (!timeline->working_gpus.count || slice->of[SIGNAL_GPU_USE] >= timeline->quiet_level)
            return true;
    return false;
}

static enum phase_kind kind_of_quiet(const struct timeline *timeline, const struct slice *first,
                                     const struct slice *end)
{
    if (!has_work(timeline, timeline->slices.items, first))
        return PHASE_STARTUP;
    if (!has_work(timeline, end, timeline->slices.items + timeline->slices.count))
        return timeline->working_gpus.count || !moves_data(first, end) ? PHASE_IDLE_TAIL : PHASE_STALL;
    return end[-1].to - first->from >= SHORTEST_STALL_SECONDS ? PHASE_STALL : PHASE_STEADY;
}

/* In a long run, work that is brief leaves its slice quiet. Where it comes again and again, the job has begun or has
 * not ended, and what lies between is pauses. */
static void keep_bursts_out_of(struct timeline *timeline, enum phase_kind kind)
{
    size_t bursts = 0;
    double first = NAN, last = NAN;
    ARRAY_EACH (slice, timeline->slices) {
        if (slice->phase != kind || !(slice->of[SIGNAL_GPU_USE] > 0) ||
            slice->of[SIGNAL_GPU_OTHERS_USE] > GPU_IDLE_PERCENT ||
            !(timeline_gpu_work_between(timeline, slice->from, slice->to).maximum >= timeline_burst_level(timeline)))
            continue;
        bursts += !(slice->from - last < SHORTEST_STALL_SECONDS);
        first = fmin(first, slice->from);
        last = slice->from;
    }
    ARRAY_EACH (slice, timeline->slices)
        if (bursts >= MIN_REPEATED_BURSTS && slice->phase == kind &&
            (kind == PHASE_STARTUP ? slice->from >= first : slice->from <= last))
            slice->phase = PHASE_STALL;
}

void timeline_split_into_phases(struct timeline *timeline)
{
    bool has_gpu = timeline->working_gpus.count > 0;
    enum signal signal = has_gpu ? SIGNAL_GPU_USE : SIGNAL_CORES;
    double level = timeline_quantile(timeline, signal, WORKING_QUANTILE);
    /* A GPU that works for a few minutes of a day has its level only in those. */
    if (has_gpu && level < QUIET_GPU_PERCENT)
        level = timeline_quantile(timeline, signal, 1);
    if (!has_gpu && !(level >= MIN_WORKING_CORES))
        return;
    double quiet = fmin(QUIET_SHARE * level, has_gpu ? QUIET_GPU_PERCENT : QUIET_CORES);
    timeline->quiet_level = quiet;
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
    keep_bursts_out_of(timeline, PHASE_STARTUP);
    keep_bursts_out_of(timeline, PHASE_IDLE_TAIL);
}
