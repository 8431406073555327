#include "analysis/rank_members.h"

#include <math.h>

static bool is_main_thread(const struct total_meaning *total)
{
    return total->thread->tid == total->thread->pid;
}

/* A library's own threads wait for the network whatever the rank does, and a loader's processes work ahead. */
static bool speaks_for_rank(const struct total_meaning *total)
{
    bool is_chosen = is_main_thread(total) ? !total->place.is_worker : origin_is_own(total->place.origin);
    return is_chosen && (total->wait.rank_call || !total->is_idle);
}

static const struct profile_window *window_with_most_waiting(const struct critical_path *path)
{
    const struct profile_window *best = NULL;
    double most = 0;
    ARRAY_EACH (window, path->profile->windows.all) {
        double seconds = 0;
        WINDOW_EACH (count, path->profile, window)
            if (speaks_for_rank(&path->totals[count->total]) && path->totals[count->total].wait.rank_call)
                seconds += count->seconds;
        best = seconds > most ? window : best;
        most = fmax(most, seconds);
    }
    return best;
}

/* The slowest process may never be seen waiting, but it runs the same program as those that are, and beside them. */
static void find_launched_processes(struct item_set *pids, const struct critical_path *path)
{
    const struct profile_window *window = window_with_most_waiting(path);
    if (!window)
        return;
    struct item_set programs = {0};
    double *active = xcalloc((size_t)item_set_size(&path->profile->dictionary.threads) + 1, sizeof(*active));
    WINDOW_EACH (count, path->profile, window)
        if (speaks_for_rank(&path->totals[count->total]) && path->totals[count->total].wait.rank_call)
            item_set_add(&programs, &path->totals[count->total].thread->program, sizeof(profile_id));
    WINDOW_EACH (count, path->profile, window) {
        const struct total_meaning *total = &path->totals[count->total];
        bool is_active = total->wait.rank_call || total->role == ROLE_RUNS || origin_is_own(total->place.origin);
        if (!is_active || !is_main_thread(total) || !speaks_for_rank(total) ||
            !item_set_find(&programs, &total->thread->program, sizeof(profile_id)))
            continue;
        active[total->total->thread] += count->seconds;
        if (total->thread->pid && active[total->total->thread] > (window->to - window->from) / 2)
            item_set_add(pids, &total->thread->pid, sizeof(uint32_t));
    }
    free(active);
    item_set_free(&programs);
}

uint32_t *rank_members_find(struct timed_ranks *found, const struct critical_path *path, const struct ranks *ranks)
{
    struct item_set keys = {0};
    if (ranks->count == 1)
        find_launched_processes(&keys, path);
    bool are_processes = item_set_size(&keys) > 1;
    if (!are_processes)
        item_set_free(&keys);
    ARRAY_EACH (rank, *ranks) {
        struct timed_rank timed = {rank->number, 0, rank_succeeded(rank->end), rank->to - rank->from};
        for (uint32_t i = 1; are_processes && i <= item_set_size(&keys); i++) {
            timed.pid = *(const uint32_t *)item_set_at(&keys, i);
            *ARRAY_PUSH(*found) = timed;
        }
        if (!are_processes && rank->id &&
            item_set_add(&keys, &(uint32_t){(uint32_t)rank->number}, sizeof(uint32_t)) > found->count)
            *ARRAY_PUSH(*found) = timed;
    }
    uint32_t *members = xcalloc(path->profile->totals.count + 1, sizeof(*members));
    for (size_t i = 0; i < path->profile->totals.count; i++) {
        const struct total_meaning *total = &path->totals[i];
        if (speaks_for_rank(total))
            members[i] =
                item_set_find(&keys, are_processes ? &total->thread->pid : &total->thread->rank, sizeof(uint32_t));
    }
    item_set_free(&keys);
    return members;
}
