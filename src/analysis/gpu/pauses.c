#include "analysis/gpu/pauses.h"

#include "analysis/gpu/device.h"
#include "analysis/gpu/use.h"
#include "base/text.h"

#include <math.h>

#define MIN_BUCKETS_A_PAUSE 3
#define MIN_FOUND_SHARE 0.8
/* Lighter work than this dips below the counter's quiet level without pausing. */
#define CLEAR_WORK_PERCENT 25
#define RELEASED_MEMORY_SHARE 0.2
#define MIN_RELEASING_SHARE 0.8

static double bucket_seconds_of(const struct timeline *timeline)
{
    double seconds = SERIES_FINEST_SECONDS;
    ARRAY_EACH (uuid, timeline->working_gpus) {
        const struct series *work = gpu_work_series(timeline->node, *uuid);
        seconds = work ? fmax(seconds, work->bucket_seconds) : seconds;
    }
    /* Readings that end early have finer buckets than the run's length allows. */
    while (seconds * SERIES_BUCKETS < timeline->node->seconds)
        seconds *= 2;
    return seconds;
}

/* Gives 1 if every GPU was quiet. A time that holds the edge of some work gets the part beside that work. */
static double idle_share(const struct timeline *timeline, double from, double to)
{
    size_t index = (size_t)((from + to) / 2 / timeline->slice_seconds);
    if (index >= timeline->slices.count)
        return 0;
    const struct slice *slice = &timeline->slices.items[index];
    /* The kernels' use does not show the video engines, and falls to nothing in another process's turn. */
    bool may_work_unseen =
        slice->of[SIGNAL_GPU_VIDEO_USE] >= timeline->quiet_level || slice->of[SIGNAL_GPU_OTHERS_USE] > GPU_IDLE_PERCENT;
    if (slice->phase != PHASE_STALL && (slice->phase != PHASE_STEADY || may_work_unseen))
        return 0;
    struct stats use = timeline_gpu_work_between(timeline, from, to);
    if (isnan(use.mean))
        return 0;
    return use.mean < timeline->quiet_level && use.maximum < timeline_burst_level(timeline)
               ? 1
               : fmin(1 - use.mean / use.maximum, nextafter(1, 0));
}

static struct pause_lists pauses_in_buckets(const struct timeline *timeline, double width)
{
    struct pause_lists lists = {0};
    double from = NAN, before = 0;
    for (int i = 0; i * width < timeline->node->seconds + width; i++) {
        double share = idle_share(timeline, i * width, (i + 1) * width);
        if (share == 1) {
            from = fmin(from, (i - before) * width);
            continue;
        }
        /* A bucket between two pauses gives each of them half of its idle time. */
        bool is_between = !isnan(from) && idle_share(timeline, (i + 1) * width, (i + 2) * width) == 1;
        before = is_between ? share / 2 : share;
        pause_lists_add(&lists, from, fmin((i + before) * width, timeline->node->seconds));
        from = NAN;
    }
    return lists;
}

static bool is_the_jobs_work(const struct timeline *timeline, const char *uuid)
{
    ARRAY_EACH (working, timeline->working_gpus)
        if (text_equal(*working, uuid))
            return gpu_work_series(timeline->node, uuid) == node_series(timeline->node, METRIC_GPU_UTILIZATION, uuid);
    return false;
}

/* The counter takes anyone's work for the job's, and has a fixed quiet level. */
static bool counter_applies(const struct timeline *timeline)
{
    const struct pause_counter *counter = timeline->node->pauses;
    if (!counter || counter->is_out_of_order)
        return false;
    ARRAY_EACH (series, timeline->node->series)
        if ((*series)->pauses && series_peak(*series) >= QUIET_GPU_PERCENT &&
            !is_the_jobs_work(timeline, (*series)->entity))
            return false;
    return counter->work_seconds > 0 && counter->work_integral >= CLEAR_WORK_PERCENT * counter->work_seconds &&
           counter->quiet_integral <= fmax(GPU_IDLE_PERCENT, timeline->quiet_level) * counter->quiet_seconds;
}

static struct pause_lists counted_pauses(const struct pause_counter *counter)
{
    struct pause_lists lists;
    pause_lists_copy(&lists, &counter->lists);
    pause_lists_add(&lists, counter->latest_from, counter->latest_to);
    return lists;
}

bool gpu_memory_was_released(const struct timeline *timeline, enum phase_kind kind, double from, double seconds)
{
    const struct node *node = timeline->node;
    double to = from + seconds, reach = 2 * node->interval + timeline->slice_seconds;
    ARRAY_EACH (uuid, timeline->working_gpus) {
        const struct series *memory = node_series(node, METRIC_GPU_MEMORY, *uuid);
        if (!memory || gpu_record_of(node, *uuid)->shares_system_memory == ANSWER_YES)
            return false;
        double held = series_between(memory, from + seconds / 4, from + 3 * seconds / 4).mean;
        double before = kind == PHASE_STARTUP ? INFINITY : series_between(memory, from - reach, from).maximum;
        double after = kind == PHASE_IDLE_TAIL ? INFINITY : series_between(memory, to, to + reach).maximum;
        double least_in_work = fmax(held / RELEASED_MEMORY_SHARE, held + GPU_CONTEXT_BYTES);
        if (!(before >= least_in_work && after >= least_in_work && held - memory->minimum < GPU_CONTEXT_BYTES))
            return false;
    }
    return true;
}

/* A blip in the start-up or the tail does not make pauses of those. */
static bool is_between_start_and_tail(const struct timeline *timeline, const struct pause_group *group)
{
    size_t index = (size_t)((group->from + group->to) / 2 / timeline->slice_seconds);
    enum phase_kind phase = index < timeline->slices.count ? timeline->slices.items[index].phase : PHASE_IDLE_TAIL;
    return phase == PHASE_STEADY || phase == PHASE_STALL;
}

static struct pause_group join_list(const struct timeline *timeline, const struct pause_list *list,
                                    bool *releases_memory)
{
    struct pause_group all = {.from = NAN, .to = NAN};
    size_t releasing = 0;
    ARRAY_EACH (group, list->groups) {
        if (!is_between_start_and_tail(timeline, group))
            continue;
        pause_group_join(&all, group);
        if (gpu_memory_was_released(timeline, PHASE_STALL, group->longest_from, group->longest))
            releasing += group->count;
    }
    *releases_memory = releasing && (double)releasing >= MIN_RELEASING_SHARE * (double)all.count;
    return all;
}

/* Frees the lists. */
static struct gpu_pauses join_lists(const struct timeline *timeline, struct pause_lists lists,
                                    const struct stretch *stalls)
{
    struct gpu_pauses pauses = {0};
    pauses.long_ones = join_list(timeline, &lists.long_ones, &pauses.long_ones_release_memory);
    pauses.short_ones = join_list(timeline, &lists.short_ones, &pauses.short_ones_release_memory);
    pauses.from = fmin(stalls->from, fmin(pauses.long_ones.from, pauses.short_ones.from));
    pauses.to = fmax(stalls->to, fmax(pauses.long_ones.to, pauses.short_ones.to));
    pause_lists_free(&lists);
    return pauses;
}

struct gpu_pauses gpu_pauses_of(const struct timeline *timeline, const struct stretch *stalls)
{
    if (counter_applies(timeline))
        return join_lists(timeline, counted_pauses(timeline->node->pauses), stalls);
    if (stalls->seconds == 0)
        return (struct gpu_pauses){0};
    double width = bucket_seconds_of(timeline);
    struct gpu_pauses pauses = join_lists(timeline, pauses_in_buckets(timeline, width), stalls);
    struct pause_group *brief = &pauses.short_ones;
    double rest = stalls->seconds - pauses.long_ones.seconds;
    bool are_near_the_width = brief->count && brief->seconds < MIN_BUCKETS_A_PAUSE * width * (double)brief->count;
    bool misses_time = rest - brief->seconds > (1 - MIN_FOUND_SHARE) * stalls->seconds;
    pauses.lacks_some = misses_time || (are_near_the_width && width > timeline->node->interval);
    if (pauses.lacks_some) {
        brief->seconds = fmax(brief->seconds, rest);
        pauses.short_ones_release_memory = false;
    }
    return pauses;
}
