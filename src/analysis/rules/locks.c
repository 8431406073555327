/* The finding about a lock, a file lock or a pipe at which workers take turns. Most waits in a futex are for work or
 * for a result, so only the frames tell which are for a lock. */
#include "analysis/code/thread_mix.h"
#include "analysis/profile/patterns.h"
#include "analysis/rules/finding_code.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MIN_SHARE 0.2
#define NOTABLE_HOLDER_SHARE 0.3

// clang-format off
#define TAKES_LOCK \
    "<built-in * *ock.acquire|*ock.__enter__|flock|lockf;" \
    "*/multiprocessing/synchronize.py *__enter__;" \
    "*/logging/__init__.py *acquire|*handle;" \
    "* *pthread_mutex_lock*|*pthread_rwlock_*lock|*lll_lock_wait*|*pthread_spin_lock|flock|lockf*|*fcntl*;" \
    "* *utex*::lock*|*RwLock*::write*;" \
    "* GOMP_critical_*|GOMP_atomic_*|omp_set_lock*|__kmpc_critical*"
#define AWAITS_WORK \
    "*/threading.py *wait|*join;" \
    "*/queue.py|*/queues.py *;" \
    "*/multiprocessing/synchronize.py *wait;" \
    "<built-in * *Queue.get|*join;" \
    "<frozen importlib* *;" \
    "* *pthread_cond_*wait*|*pthread_*join*|*barrier_wait*"
/* A semaphore waits as a queue does, in a condition. */
#define TAKES_SEMAPHORE "*/threading.py Semaphore.acquire|acquire"
/* These sleep between their tries. */
#define POLLS_LOCK \
    "*/filelock/*|*/portalocker/*|*/fasteners/* *acquire*;" \
    "libsqlite3* *Busy*|sqlite3_step|sqlite3OsSleep;" \
    "<built-in sqlite3> *"
// clang-format on

struct lock_signs {
    struct signs takes_lock, awaits_work, takes_semaphore, polls_lock;
    bool *spins_at_lock; /* Each frame has one. GNU OpenMP goes on spinning in a function without a name. */
};

static bool waits_its_turn(struct lock_signs *signs, const struct total_meaning *total)
{
    const struct profile_dictionary *dictionary = &signs->takes_lock.path->profile->dictionary;
    switch (total->wait.kind) {
    case WAIT_SLEEP:
        return signs_in_total(&signs->polls_lock, total);
    case WAIT_PIPE:
        return total->activity->holder && origin_is_own(total->place.origin) &&
               total->activity->flags & ACTIVITY_WRITES;
    case WAIT_SPIN:
        return signs->spins_at_lock[total->place.frame] || signs_in_total(&signs->takes_lock, total);
    case WAIT_LOCK: {
        /* A pool's own threads wait for work at locks too. */
        if (!origin_is_own(total->place.origin))
            return *total->wait.target == '/';
        bool has_no_call = !total->place.callee && !*total->wait.target &&
                           profile_frame(dictionary, total->place.frame)->language == LANGUAGE_PYTHON;
        bool takes_lock = has_no_call || *total->wait.target == '/' || signs_in_total(&signs->takes_lock, total);
        return signs_in_total(&signs->takes_semaphore, total) ||
               (takes_lock && !signs_in_total(&signs->awaits_work, total));
    }
    default:
        return false;
    }
}

struct contention {
    struct code_places waiters;
    double *shares;      /* For this share of each window, some thread waited its turn. */
    bool *has_waited;    /* Each thread has one. */
    double most_threads; /* So many have worked or waited at once. */
    double seconds, gain, waiting, active;
    const struct profile *profile;
};

/* If the waiting threads did what the active ones do, the cores and the GIL would limit how many can work at once. */
static double gain_share(struct thread_mix mix, double waiting, double cores, bool is_one_process)
{
    double most = fmin(mix.active + waiting, mix.active * cores / mix.running);
    most = is_one_process ? fmin(most, mix.active / mix.holding_gil) : most;
    return fmax(1 - mix.active / most, 0);
}

static void measure_window(struct contention *contention, const struct node_evidence *seen, struct lock_signs *signs,
                           const struct profile_window *window)
{
    const struct critical_path *path = &seen->path;
    double waiting = 0, polling = 0, seconds = window_seconds(window), at_locks = 0, late = 0;
    uint32_t pid = 0;
    WINDOW_EACH (count, path->profile, window) {
        const struct total_meaning *total = &path->totals[count->total];
        bool *has_waited = &contention->has_waited[total->total->thread];
        late += *has_waited && total->role == ROLE_RUNS ? count->seconds : 0;
        if (!waits_its_turn(signs, total))
            continue;
        *has_waited = total->thread->tid != total->thread->pid || !path_is_root(path, total->thread);
        waiting += count->seconds / seconds;
        polling += total->role == ROLE_SLEEPS && !total->is_idle ? count->seconds / seconds : 0;
        at_locks += count->seconds;
        pid = total->thread->pid;
    }
    if (!(at_locks > 0 || late > 0))
        return;
    struct thread_mix mix = thread_mix_in(&(struct mix_counter){path}, window, 0);
    mix.active -= polling;
    bool is_one_process = thread_mix_in(&(struct mix_counter){path}, window, pid).running >= 0.9 * mix.running;
    /* A worker that had its turn last would have worked beside the others. */
    double missing = fmax(waiting, fmin(late / seconds, 1) * (contention->most_threads - mix.active));
    contention->most_threads = fmax(contention->most_threads, waiting >= 0.5 ? mix.active + waiting : 0);
    contention->gain +=
        mix.active > 0 ? seconds * gain_share(mix, missing, seen->cores_allowed, pid && is_one_process) : 0;
    /* With nobody at work, the holder is no part of the job, unless the lock is one to spin at. */
    double share = fmin(waiting, fmin(2 * mix.active + mix.spinning, 1));
    if (!(share > 0))
        return;
    WINDOW_EACH (count, path->profile, window)
        if (waits_its_turn(signs, &path->totals[count->total]))
            code_places_add(&contention->waiters, (struct path_step){window, &path->totals[count->total], NULL,
                                                                     count->seconds / at_locks * share * seconds});
    contention->shares[window - path->profile->windows.all.items] = share;
    contention->seconds += share * seconds;
    contention->waiting += share * seconds * waiting;
    contention->active += share * seconds * mix.active;
}

static double while_contended(const struct path_step *step, const void *context)
{
    const struct contention *contention = context;
    bool holds = step->end->role != ROLE_WAITS_INSIDE;
    return holds ? step->seconds * contention->shares[step->window - contention->profile->windows.all.items] : 0;
}

static void report(struct node_evidence *seen, const struct contention *contention)
{
    struct code_place place = *contention->waiters.all.items;
    if (place.wait.kind != WAIT_PIPE)
        place.wait.kind = WAIT_LOCK;
    /* The holder changes all the time, so its name says nothing. */
    if (matches_any(place.wait.target, "thread *|the main thread"))
        place.wait.target = "";
    struct finding *finding = finding_of_place(seen, &place, contention->seconds);
    finding->evidence.waiting_threads = contention->waiting / contention->seconds;
    finding->evidence.active_threads = contention->active / contention->seconds;
    finding_say(finding, "For %s of the run, workers waited in %s for %s, %.1f on average.",
                format_percent(100 * share_of_run(seen, contention->seconds)).text, place_name(&place).text,
                place_awaited(&place).text, finding->evidence.waiting_threads);
    struct code_places holders;
    code_places_of_path(&holders, &seen->path, while_contended, contention);
    const struct code_place *holder = holders.all.items;
    bool is_same = holders.all.count && text_equal(holder->function, place.function);
    if (holders.all.count && holder->seconds >= NOTABLE_HOLDER_SHARE * contention->seconds) {
        finding_say(finding, "Meanwhile the work was in %s.", place_activity(holder).text);
        if (!is_same)
            finding_add_code(finding, holder, finding->to - finding->from);
    }
    code_places_free(&holders);
    if (share_of_run(seen, contention->gain) < WARNING_SHARE) {
        finding->severity = SEVERITY_INFO;
        return;
    }
    finding_advise_place(finding, seen, &place, place.wait.kind == WAIT_PIPE ? CASE_PIPE : CASE_LOCK);
    finding->likely_gain = contention->gain;
}

void find_lock_contention(struct node_evidence *seen)
{
    if (!code_is_judged(seen))
        return;
    const struct critical_path *path = &seen->path;
    struct lock_signs signs = {signs_of(path, TAKES_LOCK), signs_of(path, AWAITS_WORK), signs_of(path, TAKES_SEMAPHORE),
                               signs_of(path, POLLS_LOCK)};
    signs.spins_at_lock = xcalloc(item_set_size(&path->profile->dictionary.frames) + 1, sizeof(bool));
    for (const struct total_meaning *total = path->totals; total < path->totals + path->profile->totals.count; total++)
        signs.spins_at_lock[total->place.frame] |=
            total->wait.kind == WAIT_SPIN && origin_is_own(total->place.origin) &&
            profile_frame(&path->profile->dictionary, total->place.frame)->line &&
            signs_in_total(&signs.takes_lock, total);
    struct contention contention = {.shares = xcalloc(path->profile->windows.all.count, sizeof(double)),
                                    .profile = path->profile};
    contention.has_waited = xcalloc(item_set_size(&path->profile->dictionary.threads) + 1, sizeof(bool));
    code_places_start(&contention.waiters, path);
    ARRAY_EACH (window, path->profile->windows.all)
        measure_window(&contention, seen, &signs, window);
    code_places_finish(&contention.waiters);
    if (share_of_run(seen, contention.seconds) >= MIN_SHARE)
        report(seen, &contention);
    code_places_free(&contention.waiters);
    free(signs.spins_at_lock);
    free(contention.shares);
    free(contention.has_waited);
    signs_free(&signs.takes_lock);
    signs_free(&signs.awaits_work);
    signs_free(&signs.takes_semaphore);
    signs_free(&signs.polls_lock);
}
