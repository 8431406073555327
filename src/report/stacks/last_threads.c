#include "report/stacks/last_threads.h"

#include <math.h>

/* The threads of a job that ends are found gone within so many ticks of each other. */
#define TICKS_OF_AN_END 2
#define OLDEST_STAND_IN_SECONDS 6.0

struct rank_end {
    double time;
    bool has_living_thread;
};

/* A thread that changed its name or its program has several numbers, of which only the latest counts. */
static struct thread_ids latest_of_each_thread(const struct profile *profile)
{
    struct thread_ids latest = {0};
    struct item_set threads = {0};
    ARRAY_RESERVE(latest, profile->last.count + 1);
    for (profile_id id = 1; id <= profile->last.count; id++) {
        const struct last_sample *last = &profile->last.items[id - 1];
        const struct profile_thread *thread = profile_thread(&profile->dictionary, id);
        uint32_t key[] = {thread->rank, thread->pid, thread->tid}, number;
        if (!last->activity)
            continue;
        if (item_set_add_new(&threads, key, sizeof(key), &number))
            *ARRAY_PUSH(latest) = id;
        const struct last_sample *known = &profile->last.items[latest.items[number - 1] - 1];
        if (last->time > known->time || (last->time == known->time && known->has_ended))
            latest.items[number - 1] = id;
    }
    item_set_free(&threads);
    return latest;
}

struct thread_ids last_threads_of(const struct profile *profile, bool is_running, int *earlier)
{
    struct thread_ids threads = latest_of_each_thread(profile);
    struct item_set ranks = {0};
    struct rank_end *ends = xcalloc(threads.count + 1, sizeof(*ends));
    ARRAY_EACH (id, threads) {
        const struct last_sample *last = &profile->last.items[*id - 1];
        uint32_t rank = profile_thread(&profile->dictionary, *id)->rank;
        struct rank_end *end = &ends[item_set_add(&ranks, &rank, sizeof(rank))];
        if (last->alive_until > end->time)
            *end = (struct rank_end){last->alive_until};
        end->has_living_thread |= !last->has_ended && last->alive_until == end->time;
    }
    double margin = TICKS_OF_AN_END * profile->seconds / fmax((double)profile->ticks, 1);
    size_t kept = 0;
    ARRAY_EACH (id, threads) {
        const struct last_sample *last = &profile->last.items[*id - 1];
        uint32_t rank = profile_thread(&profile->dictionary, *id)->rank;
        struct rank_end end = ends[item_set_find(&ranks, &rank, sizeof(rank))];
        if (!(is_running && last->has_ended && end.has_living_thread) && last->alive_at_most_until >= end.time - margin)
            threads.items[kept++] = *id;
    }
    *earlier = (int)(threads.count - kept);
    threads.count = kept;
    item_set_free(&ranks);
    free(ends);
    return threads;
}

profile_id last_telling_activity(const struct profile *profile, profile_id thread, bool is_running)
{
    const struct last_sample *last = &profile->last.items[thread - 1];
    const struct profile_activity *latest = profile_activity(&profile->dictionary, last->activity);
    bool has_woken = is_running && profile_activity(&profile->dictionary, last->usual)->wait != WAIT_NONE;
    if (latest->stack || latest->wait != WAIT_NONE || has_woken || !last->usual)
        return last->activity;
    return last->time - last->usual_time <= OLDEST_STAND_IN_SECONDS ? last->usual : last->activity;
}
