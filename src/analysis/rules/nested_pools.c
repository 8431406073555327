#include "analysis/rules/nested_pools.h"

#include "analysis/code/thread_mix.h"
#include "analysis/rules/finding_code.h"
#include "base/units.h"

#include <math.h>

#define MIN_SHARE 0.2
#define CROWDED_THREADS_A_CORE 1.5
/* One pool has a thread for each core, of which the caller is one. */
#define SEVERAL_POOLS 1.3
/* Threads that only take turns lose little. Those that spin at a barrier for one that has no core lose much. */
#define NOTABLE_SPINNING_SHARE 0.25
#define SWARM_A_CORE 3
/* Switching between the threads costs too. On three real jobs, one thread for each worker won 1.4 to 1.7 times the
 * spinning. */
#define GAIN_BY_SPINNING 1.4
#define MOST_GAIN_SHARE 0.9
#define POOL_THREADS \
    "libgomp*|libomp*|libiomp*|*openblas*|libmkl_*|libblis*|libtbb* *;* *._omp_fn.*|.omp_outlined*|blas_thread_server"

struct crowding {
    const struct profile *profile;
    bool *is_crowded; /* Each window has one. */
    double seconds, ready, spinning, pooled, pooled_with_stack;
};

/* A thread belongs to a pool if a library started it. Without native stacks, it shows as a thread without Python. */
static bool *find_pool_threads(const struct critical_path *path)
{
    size_t count = item_set_size(&path->profile->dictionary.threads) + 1;
    bool *is_pooled = xcalloc(count, sizeof(bool)), *has_python = xcalloc(count, sizeof(bool));
    const struct total_meaning *end = path->totals + path->profile->totals.count;
    struct signs signs = signs_of(path, POOL_THREADS);
    struct item_set python_processes = {0};
    for (const struct total_meaning *total = path->totals; total < end; total++) {
        bool is_python = profile_frame(&path->profile->dictionary, total->place.frame)->language == LANGUAGE_PYTHON;
        has_python[total->total->thread] |= is_python;
        if (is_python)
            item_set_add(&python_processes, &total->thread->pid, sizeof(uint32_t));
    }
    for (const struct total_meaning *total = path->totals; total < end; total++)
        is_pooled[total->total->thread] |=
            total->thread->tid != total->thread->pid && !has_python[total->total->thread] &&
            (signs_in_total(&signs, total) || item_set_find(&python_processes, &total->thread->pid, sizeof(uint32_t)));
    item_set_free(&python_processes);
    signs_free(&signs);
    free(has_python);
    return is_pooled;
}

static void measure(struct crowding *crowding, const struct critical_path *path, double cores)
{
    bool *is_pooled = find_pool_threads(path);
    ARRAY_EACH (window, path->profile->windows.all) {
        double ready = 0, spinning = 0, pooled = 0, with_stack = 0, seconds = window_seconds(window);
        WINDOW_EACH (count, path->profile, window) {
            const struct total_meaning *total = &path->totals[count->total];
            double ready_seconds = total->activity->wait == WAIT_NONE ? count->seconds : 0;
            ready += ready_seconds;
            pooled += is_pooled[total->total->thread] ? ready_seconds : 0;
            with_stack += is_pooled[total->total->thread] && total->activity->stack ? ready_seconds : 0;
            /* A thread that yields its turn is mostly met in the kernel. */
            spinning += total->wait.kind == WAIT_SPIN ||
                                (is_pooled[total->total->thread] && total->activity->flags & ACTIVITY_IN_KERNEL)
                            ? ready_seconds
                            : 0;
        }
        if (!(ready >= CROWDED_THREADS_A_CORE * cores * seconds && ready - pooled >= SEVERAL_POOLS * seconds &&
              pooled >= SEVERAL_POOLS * fmax(cores - 1, 1) * seconds))
            continue;
        crowding->is_crowded[window - path->profile->windows.all.items] = true;
        crowding->seconds += seconds;
        crowding->ready += ready;
        crowding->spinning += spinning;
        crowding->pooled += pooled;
        crowding->pooled_with_stack += with_stack;
    }
    free(is_pooled);
}

static void report(struct node_evidence *seen, const struct crowding *crowding, const struct code_place *place)
{
    struct finding *finding = finding_of_place(seen, place, crowding->seconds);
    double spinning = crowding->spinning / crowding->ready;
    finding->evidence.ready_threads = crowding->ready / crowding->seconds;
    finding->evidence.usable_cores = seen->cores_allowed;
    finding->evidence.workers = round((crowding->ready - crowding->pooled) / crowding->seconds);
    finding_say(finding,
                "For %s of the run, %.0f threads were ready to run on %s core%s, since %.0f workers each had a pool of "
                "threads, in %s%s.",
                format_percent(100 * share_of_run(seen, crowding->seconds)).text, finding->evidence.ready_threads,
                format_number(seen->cores_allowed).text, PLURAL(seen->cores_allowed), finding->evidence.workers,
                place_name(place).text, place_call(place).text);
    finding_advise_place(finding, seen, place, CASE_NESTED_POOLS);
    finding_set_wait(finding, (struct activity_wait){spinning < NOTABLE_SPINNING_SHARE ? WAIT_NONE : WAIT_SPIN, ""});
    if (spinning < NOTABLE_SPINNING_SHARE) {
        bool sees_spinning = crowding->pooled_with_stack > crowding->pooled / 2;
        if (sees_spinning && finding->evidence.ready_threads < SWARM_A_CORE * seen->cores_allowed)
            finding->severity = SEVERITY_INFO;
        return;
    }
    finding->evidence.spinning_percent = 100 * spinning;
    finding->likely_gain = crowding->seconds * fmin(GAIN_BY_SPINNING * spinning, MOST_GAIN_SHARE);
    finding_say(finding, "%s of them only spun.", format_percent(100 * spinning).text);
}

bool find_nested_pools(struct node_evidence *seen)
{
    if (!code_is_judged(seen))
        return false;
    const struct critical_path *path = &seen->path;
    struct crowding crowding = {path->profile, xcalloc(path->profile->windows.all.count, sizeof(bool))};
    measure(&crowding, path, seen->cores_allowed);
    struct code_places places;
    code_places_start(&places, path);
    places.ignores_waits = true;
    /* The pools' own threads have no frames of the user's. */
    ARRAY_EACH (window, path->profile->windows.all)
        WINDOW_EACH (count, path->profile, window) {
            const struct total_meaning *total = &path->totals[count->total];
            if (crowding.is_crowded[window - path->profile->windows.all.items] && total->activity->wait == WAIT_NONE &&
                origin_is_own(total->place.origin))
                code_places_add(&places, (struct path_step){window, total, NULL,
                                                            count->seconds * crowding.seconds /
                                                                (crowding.ready - crowding.pooled)});
        }
    if (places.seconds < crowding.seconds / 4)
        ARRAY_EACH (step, path->steps)
            if (crowding.is_crowded[step->window - path->profile->windows.all.items])
                code_places_add(&places, *step);
    code_places_finish(&places);
    bool is_found = share_of_run(seen, crowding.seconds) >= MIN_SHARE && places.all.count;
    if (is_found)
        report(seen, &crowding, places.all.items);
    code_places_free(&places);
    free(crowding.is_crowded);
    return is_found;
}
