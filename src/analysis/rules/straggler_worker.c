/* The finding about a pool of threads or processes in which some have nothing to do while the job waits for the rest.
 */
#include "analysis/code/thread_mix.h"
#include "analysis/profile/patterns.h"
#include "analysis/rules/finding_code.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define POOL_WORKERS "*/multiprocessing/pool.py worker;*/concurrent/futures/*|*/loky/* _worker|_process_worker"
/* The busiest worker has at most so many times the mean work. */
#define EVEN_WORK 1.25
#define MIN_PLACE_SHARE 0.25
#define NOTABLE_SPINNING_THREADS 0.2
/* One worker's end and the next one's start can fall on the same tick. */
#define OVERLAP_SLACK 0.15

struct pool {
    double size;     /* So many of the threads that ran the function lived at once. */
    double seconds;  /* They worked in it for this long together. */
    bool *is_member; /* Each thread has one. */
    double longest;  /* The busiest did for this long. */
};

static bool is_in_place(const struct code_place *place, const struct code_place *other)
{
    return other->is_own && text_equal(other->function, place->function);
}

/* Sums the time that each thread worked in the place's function, on the critical path or not. */
static double *work_by_thread(const struct code_place *place)
{
    const struct critical_path *path = place->path;
    double *seconds = xcalloc(item_set_size(&path->profile->dictionary.threads) + 1, sizeof(*seconds));
    struct code_places all;
    code_places_start(&all, path);
    ARRAY_EACH (total, path->profile->totals) {
        const struct total_meaning *meaning = &path->totals[total - path->profile->totals.items];
        if (meaning->role != ROLE_WAITS_INSIDE && meaning->wait.kind == place->wait.kind)
            code_places_add(&all, (struct path_step){path->profile->windows.all.items, meaning, NULL, total->seconds});
    }
    ARRAY_EACH (other, all.all)
        ARRAY_EACH (step, other->steps)
            seconds[step->end->total->thread] += is_in_place(place, other) ? step->seconds : 0;
    code_places_free(&all);
    return seconds;
}

/* A worker whose tasks were too short for any sample belongs to the pool all the same. */
static bool *find_members(const struct code_place *place, const double *work)
{
    const struct critical_path *path = place->path;
    const struct profile_thread *one = place->steps.items->end->thread;
    bool *is_member = xcalloc(item_set_size(&path->profile->dictionary.threads) + 1, sizeof(bool));
    struct signs signs = signs_of(path, POOL_WORKERS);
    bool is_in_pool = signs_in_total(&signs, place->steps.items->end);
    for (const struct total_meaning *total = path->totals; total < path->totals + path->profile->totals.count;
         total++) {
        bool is_alike =
            one->tid == one->pid ? total->thread->tid == total->thread->pid : total->thread->pid == one->pid;
        is_member[total->total->thread] |= work[total->total->thread] > 0 ||
                                           (is_in_pool && is_alike && total->is_idle && signs_in_total(&signs, total));
    }
    signs_free(&signs);
    return is_member;
}

static struct pool pool_of(const struct code_place *place)
{
    const struct profile *profile = place->path->profile;
    double *work = work_by_thread(place);
    bool *is_member = find_members(place, work);
    struct pool pool = {.is_member = is_member};
    double threads = 0;
    for (profile_id thread = 1; thread <= item_set_size(&profile->dictionary.threads); thread++) {
        threads += is_member[thread];
        pool.seconds += work[thread];
        pool.longest = fmax(pool.longest, work[thread]);
    }
    ARRAY_EACH (window, profile->windows.all) {
        double alive = 0;
        WINDOW_EACH (count, profile, window)
            alive += is_member[profile->totals.items[count->total].thread] ? count->seconds : 0;
        /* A job's last window can have a single tick. */
        pool.size = fmax(pool.size, ceil(alive / fmax(window_seconds(window), 1) - OVERLAP_SLACK));
    }
    /* Where ticks are rare, one sample can stand for more time than its window has. */
    pool.size = fmin(pool.size, threads);
    free(work);
    return pool;
}

/* A pool's caller waits in a lock or a sleep, but what it waits for is the pool's processes. */
static struct activity_wait wait_for_workers(const struct code_place *waiter, const struct code_place *place)
{
    ARRAY_EACH (step, place->steps)
        if (step->waiter && step->waiter->thread->pid != step->end->thread->pid)
            return (struct activity_wait){WAIT_CHILD, place->program};
    return waiter->wait;
}

static void name_waiter(struct finding *finding, const struct code_place *place)
{
    struct code_places waiters;
    code_places_start(&waiters, place->path);
    waiters.ignores_waits = true;
    ARRAY_EACH (step, place->steps)
        if (step->waiter)
            code_places_add(&waiters, (struct path_step){step->window, step->waiter, NULL, step->seconds});
    code_places_finish(&waiters);
    if (waiters.all.count)
        finding_set_wait(finding, wait_for_workers(waiters.all.items, place));
    else if (place_thread_mix(place).spinning >= NOTABLE_SPINNING_THREADS)
        finding_set_wait(finding, (struct activity_wait){WAIT_SPIN, ""});
    if (waiters.all.count && !is_in_place(place, waiters.all.items)) {
        finding_say(finding, "%s waited for them.", place_name(waiters.all.items).text);
        finding_add_code(finding, waiters.all.items, finding->to - finding->from);
    }
    code_places_free(&waiters);
}

/* Returns false unless the workers spent much of the lost time waiting in the user's own code. */
static bool name_workers_wait(struct finding *finding, const struct node_evidence *seen, const struct pool *pool,
                              double lost)
{
    const struct critical_path *path = &seen->path;
    struct code_places waits;
    code_places_start(&waits, path);
    ARRAY_EACH (window, path->profile->windows.all) {
        WINDOW_EACH (count, path->profile, window) {
            const struct total_meaning *total = &path->totals[count->total];
            if (pool->is_member[total->total->thread] && total->role == ROLE_WAITS_INSIDE &&
                origin_is_own(total->place.origin))
                code_places_add(&waits, (struct path_step){window, total, NULL, count->seconds / pool->size});
        }
    }
    code_places_finish(&waits);
    const struct code_place *place = waits.all.items;
    bool is_found = waits.all.count && place->seconds >= lost / 2;
    if (is_found) {
        finding_say(finding, "Their work was even, but they waited for each other in %s.", place_name(place).text);
        finding_add_code(finding, place, finding->to - finding->from);
        finding_set_wait(finding, place->wait);
        finding_advise_place(finding, seen, place, CASE_TURNS);
        finding->verdict = rule_table[RULE_LOCK_CONTENDED].verdict;
    }
    code_places_free(&waits);
    return is_found;
}

static void report(struct node_evidence *seen, const struct code_place *place, const struct pool *pool, double lost)
{
    struct finding *finding = finding_of_place(seen, place, lost);
    finding->evidence.workers = pool->size;
    finding->evidence.active_threads = pool->seconds / place->seconds;
    finding->evidence.most_seconds = pool->longest;
    finding->evidence.mean_seconds = pool->seconds / pool->size;
    finding_say(finding, "For %s of the run only %.1f of %.0f workers had work, on average, in %s.",
                format_percent(100 * share_of_run(seen, place->seconds)).text, finding->evidence.active_threads,
                pool->size, place_activity(place).text);
    if (pool->longest > EVEN_WORK * finding->evidence.mean_seconds || !name_workers_wait(finding, seen, pool, lost)) {
        finding_say(finding, "The busiest had %s of it.", format_percent(100 * pool->longest / pool->seconds).text);
        name_waiter(finding, place);
        finding_advise_place(finding, seen, place, CASE_STRAGGLER);
    }
    finding->likely_gain = lost;
}

/* Go moves a goroutine from thread to thread, so its threads are no workers. */
static bool is_in_goroutine(const struct code_place *place)
{
    const char *file = frame_names(&place->path->profile->dictionary, place->steps.items->end->place.frame).file;
    return matches_any(file, "*.go") || place_seconds_under(place, "* runtime.goexit*|runtime.asmcgocall*", NULL) > 0;
}

void find_straggling_workers(struct node_evidence *seen)
{
    const struct code_place *place = NULL;
    ARRAY_EACH (each, seen->places.all)
        place = !place && !each->is_import ? each : place;
    /* Ranks have a rule of their own, and workers that take turns are not uneven. */
    if (!place || !code_is_judged(seen) || seen->ranks > 1 || !place->is_own ||
        share_of_run(seen, place->seconds) < MIN_PLACE_SHARE || finding_exists(seen, RULE_LOCK_CONTENDED) ||
        finding_exists(seen, RULE_GIL_CONTENDED) || is_in_goroutine(place))
        return;
    struct pool pool = pool_of(place);
    double workers = place->wait.kind == WAIT_NONE ? fmin(pool.size, floor(seen->cores_allowed)) : pool.size;
    double lost = place->seconds - pool.seconds / workers;
    if (workers >= 2 && pool.seconds > 0 && share_of_run(seen, lost) >= WARNING_SHARE)
        report(seen, place, &pool, lost);
    free(pool.is_member);
}
