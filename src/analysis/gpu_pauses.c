#include "analysis/gpu_pauses.h"

#include "analysis/gpu_use.h"

#include <math.h>

/* Giving up a GPU and getting it back takes a checkpoint and a new start. That pays for any pause of some minutes, and
 * for a shorter one only if there are few. */
#define LONG_PAUSE_SECONDS 300
#define RARE_PAUSE_SECONDS 60
#define MOST_RARE_PAUSES 3
#define FEWEST_BUCKETS_A_PAUSE 3
#define LEAST_FOUND_SHARE 0.8

struct pause {
    double from, seconds;
};

struct pause_list {
    struct pause *items;
    size_t count, capacity;
};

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

/* 1 if every GPU was quiet. A time that holds the edge of some work gets the part beside that work. */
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

static struct pause_list list_pauses(const struct timeline *timeline, double width)
{
    struct pause_list pauses = {0};
    struct pause pause = {0};
    double before = 0;
    for (int i = 0; i * width < timeline->node->seconds + width; i++) {
        double share = idle_share(timeline, i * width, (i + 1) * width);
        if (share == 1) {
            if (pause.seconds == 0)
                pause = (struct pause){(i - before) * width, before * width};
            pause.seconds += width;
            continue;
        }
        /* A bucket between two pauses gives each of them half of its idle time. */
        bool is_between = pause.seconds > 0 && idle_share(timeline, (i + 1) * width, (i + 2) * width) == 1;
        before = is_between ? share / 2 : share;
        if (pause.seconds > 0 && pause.seconds + before * width >= SHORTEST_STALL_SECONDS)
            *ARRAY_PUSH(pauses) = (struct pause){pause.from, pause.seconds + before * width};
        pause.seconds = 0;
    }
    return pauses;
}

static void add_to_group(struct pause_group *group, struct pause pause)
{
    group->shortest = group->count++ ? fmin(group->shortest, pause.seconds) : pause.seconds;
    group->seconds += pause.seconds;
    if (pause.seconds > group->longest) {
        group->longest = pause.seconds;
        group->longest_from = pause.from;
    }
}

struct gpu_pauses gpu_pauses_of(const struct timeline *timeline, const struct stretch *stalls)
{
    double width = bucket_seconds_of(timeline);
    struct pause_list list = list_pauses(timeline, width);
    struct gpu_pauses pauses = {.from = stalls->from, .to = stalls->to};
    struct pause_group *brief = &pauses.short_ones;
    size_t rare = 0;
    ARRAY_EACH (pause, list)
        rare += pause->seconds >= RARE_PAUSE_SECONDS;
    double long_seconds = rare <= MOST_RARE_PAUSES ? RARE_PAUSE_SECONDS : LONG_PAUSE_SECONDS;
    ARRAY_EACH (pause, list) {
        add_to_group(pause->seconds >= long_seconds ? &pauses.long_ones : brief, *pause);
        pauses.from = fmin(pauses.from, pause->from);
        pauses.to = fmin(fmax(pauses.to, pause->from + pause->seconds), timeline->node->seconds);
    }
    free(list.items);
    double rest = stalls->seconds - pauses.long_ones.seconds;
    bool are_near_the_width = brief->count && brief->seconds < FEWEST_BUCKETS_A_PAUSE * width * (double)brief->count;
    bool misses_time = rest - brief->seconds > (1 - LEAST_FOUND_SHARE) * stalls->seconds;
    pauses.lacks_some = misses_time || (are_near_the_width && width > timeline->node->interval);
    if (pauses.lacks_some) {
        brief->seconds = fmax(brief->seconds, rest);
        brief->longest = fmax(brief->longest + width, SHORTEST_STALL_SECONDS + 2 * width);
    }
    return pauses;
}
