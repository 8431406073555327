#include "analysis/code/thread_mix.h"

/* One long wait is entered once, and only its first and last windows have less of it than the others. */
#define REPEATED_ENTRIES 2
#define REPEATED_PARTIAL_WINDOWS 3
#define FULL_WINDOW_SHARE 0.9

struct thread_mix thread_mix_in(struct mix_counter *counter, const struct profile_window *window, uint32_t pid)
{
    if (window == counter->window && pid == counter->pid)
        return counter->mix;
    struct thread_mix mix = {0};
    WINDOW_EACH (count, counter->path->profile, window) {
        const struct total_meaning *total = &counter->path->totals[count->total];
        double threads = !pid || total->thread->pid == pid ? count->seconds / window_seconds(window) : 0;
        mix.running += total->role == ROLE_RUNS ? threads : 0;
        mix.holding_gil += total->role == ROLE_RUNS && total->activity->flags & ACTIVITY_HOLDS_GIL ? threads : 0;
        mix.on_cpu +=
            total->role == ROLE_RUNS && threads > 0 ? threads - count->queued_seconds / window_seconds(window) : 0;
        mix.active += total->role != ROLE_WAITS_INSIDE && !total->is_idle ? threads : 0;
        mix.awaiting_gil += total->wait.kind == WAIT_GIL ? threads : 0;
        mix.spinning += total->wait.kind == WAIT_SPIN ? threads : 0;
    }
    *counter = (struct mix_counter){counter->path, window, pid, mix};
    return mix;
}

struct thread_mix place_thread_mix(const struct code_place *place)
{
    struct mix_counter counter = {place->path};
    struct thread_mix mean = {0};
    ARRAY_EACH (step, place->steps) {
        struct thread_mix mix = thread_mix_in(&counter, step->window, 0);
        double weight = step->seconds / place->seconds;
        mean.running += weight * mix.running;
        mean.holding_gil += weight * mix.holding_gil;
        mean.on_cpu += weight * mix.on_cpu;
        mean.active += weight * mix.active;
        mean.awaiting_gil += weight * mix.awaiting_gil;
        mean.spinning += weight * mix.spinning;
    }
    return mean;
}

struct repeats {
    uint32_t partial_windows;
    bool is_counted;
    float window_seconds; /* The total has so much of the window at hand. */
};

bool place_is_repeated(const struct code_place *place)
{
    const struct critical_path *path = place->path;
    struct repeats *repeats = xcalloc(path->profile->totals.count, sizeof(*repeats));
    size_t totals = 0;
    bool is_repeated = false;
    ARRAY_EACH (step, place->steps) {
        struct repeats *own = &repeats[step->end - path->totals];
        totals += !own->is_counted && step->end->thread->pid != place->steps.items->end->thread->pid;
        own->is_counted = true;
        if (step == place->steps.items || step->window != step[-1].window)
            WINDOW_EACH (count, path->profile, step->window)
                repeats[count->total].window_seconds = count->seconds;
        own->partial_windows += own->window_seconds < FULL_WINDOW_SHARE * window_seconds(step->window);
        /* A shell starts a new process for each sleep. */
        is_repeated = step->end->total->entries >= REPEATED_ENTRIES ||
                      own->partial_windows >= REPEATED_PARTIAL_WINDOWS ||
                      (!place->is_own && totals >= REPEATED_PARTIAL_WINDOWS);
        if (is_repeated)
            break;
    }
    free(repeats);
    return is_repeated;
}

bool place_is_mostly(const struct code_place *place, enum total_role role)
{
    double seconds = 0;
    ARRAY_EACH (step, place->steps)
        seconds += step->end->role == role ? step->seconds : 0;
    return seconds > place->seconds / 2;
}

size_t place_count_processes(const struct code_place *place)
{
    struct item_set pids = {0};
    ARRAY_EACH (step, place->steps)
        item_set_add(&pids, &step->end->thread->pid, sizeof(uint32_t));
    size_t count = item_set_size(&pids);
    item_set_free(&pids);
    return count;
}
