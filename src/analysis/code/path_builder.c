#include "analysis/code/path_builder.h"

#include "analysis/code/signs.h"
#include "analysis/code/wait_chain.h"
#include "analysis/profile/idle.h"
#include "model/names.h"

#include <string.h>

/* A fast disk leaves much of this work to the calling thread. */
#define SYNCS                                    \
    "libc*|libpthread* *fsync|*fdatasync|msync;" \
    "<built-in * fsync|fdatasync|Connection.commit;libsqlite3* sqlite3PagerCommit*"
#define FINDS_FILES                                                                  \
    "<built-in io> open|*.__exit__|*.close;"                                         \
    "<built-in os> open|close|stat|lstat|access|mkdir|unlink|remove|rename|replace;" \
    "libc.so*|libc-* "                                                               \
    "open|open64|openat*|*fopen*|*fclose*|close|stat|stat64|lstat*|fstatat*|statx|access|mkdir|unlink|rename"
/* What these do with files is a part of their own work. */
#define USES_FILES "*-packages/*|*/subprocess.py|*/multiprocessing/popen*|<frozen importlib* *"
/* A Manager's work is the answer to a request, which is its client's to change. */
#define ASKS_MANAGER "*/multiprocessing/managers.py *_callmethod"
#define IS_MANAGER "*/multiprocessing/managers.py *serve_client"
#define BLOCKED_BY_RUNNING 1.5

static enum total_role role_of(const struct profile_activity *activity, struct activity_wait wait)
{
    switch (wait.kind) {
    case WAIT_NONE:
        return ROLE_RUNS;
    case WAIT_SLEEP:
        return ROLE_SLEEPS;
    case WAIT_GIL:
    case WAIT_LOCK:
    case WAIT_CHILD:
    case WAIT_SPIN:
        return ROLE_WAITS_INSIDE;
    case WAIT_PIPE:
        return activity->holder || !*wait.target || text_equal(wait.target, TARGET_OWN_PROCESS) ? ROLE_WAITS_INSIDE
                                                                                                : ROLE_WAITS_OUTSIDE;
    /* A request is the client's to change, even if the job has started the server. */
    case WAIT_NETWORK:
        return activity->holder && !strchr(wait.target, ':') ? ROLE_WAITS_INSIDE : ROLE_WAITS_OUTSIDE;
    case WAIT_OTHER:
        return ROLE_WAITS_INSIDE;
    default:
        return ROLE_WAITS_OUTSIDE;
    }
}

static void explain_totals(struct critical_path *path)
{
    const struct profile *profile = path->profile;
    struct idleness idleness;
    idleness_make(&idleness, profile, &path->meanings);
    path->totals = xcalloc(profile->totals.count + 1, sizeof(*path->totals));
    ARRAY_EACH (total, profile->totals) {
        const struct profile_activity *activity = profile_activity(&profile->dictionary, total->activity);
        struct activity_wait wait = meanings_wait(&path->meanings, total->activity);
        if (wait_is_for_goroutine(&idleness, total))
            wait = (struct activity_wait){WAIT_OTHER, "a goroutine that can run"};
        path->totals[total - profile->totals.items] = (struct total_meaning){
            .total = total,
            .thread = profile_thread(&profile->dictionary, total->thread),
            .activity = activity,
            .place = meanings_place(&path->meanings, activity->stack),
            .wait = wait,
            .role = role_of(activity, wait),
            .is_idle = wait_is_idle(&idleness, total, wait),
        };
    }
    idleness_free(&idleness);
}

struct stack_times {
    double running, queued, blocked;
    const struct total_meaning *wait; /* This is the stack's longest. */
};

/* On a busy machine, a thread whose wait has ended stays in that call until it gets a CPU. Where a stack otherwise
 * mostly waits, that time is a part of the wait. */
static void add_wake_ups_to_waits(struct critical_path *path)
{
    struct stack_times *stacks = xcalloc(item_set_size(&path->profile->dictionary.stacks) + 1, sizeof(*stacks));
    struct total_meaning *end = path->totals + path->profile->totals.count;
    for (struct total_meaning *total = path->totals; total < end; total++) {
        struct stack_times *times = &stacks[total->activity->stack];
        if (total->activity->wait == WAIT_NONE) {
            times->running += total->total->seconds - total->total->queued_seconds;
            times->queued += total->total->queued_seconds;
        } else if (total->activity->wait != WAIT_GIL && total->activity->wait != WAIT_OTHER) {
            times->blocked += total->total->seconds;
            times->wait = times->wait && times->wait->total->seconds >= total->total->seconds ? times->wait : total;
        }
    }
    for (struct total_meaning *total = path->totals; total < end; total++) {
        const struct stack_times *times = &stacks[total->activity->stack];
        if (total->role != ROLE_RUNS || !total->activity->stack || !times->wait || times->queued < times->running ||
            times->blocked < BLOCKED_BY_RUNNING * times->running)
            continue;
        total->activity = times->wait->activity;
        total->wait = times->wait->wait;
        total->role = times->wait->role;
        total->is_idle = times->wait->is_idle;
    }
    free(stacks);
}

static void count_manager_as_server(struct critical_path *path)
{
    struct signs asks = signs_of(path, ASKS_MANAGER), serves = signs_of(path, IS_MANAGER);
    for (struct total_meaning *total = path->totals; total < path->totals + path->profile->totals.count; total++) {
        if (signs_in_total(&asks, total) && total->wait.kind != WAIT_GIL) {
            total->role = ROLE_WAITS_OUTSIDE;
            total->wait.kind = WAIT_NETWORK;
            total->is_idle = false;
        } else if (!origin_is_own(total->place.origin) && signs_in_total(&serves, total)) {
            total->role = ROLE_WAITS_INSIDE;
            total->is_idle = true;
        }
    }
    signs_free(&asks);
    signs_free(&serves);
}

static void count_file_calls_as_waits(struct critical_path *path)
{
    struct signs syncs = signs_of(path, SYNCS), finds = signs_of(path, FINDS_FILES), uses = signs_of(path, USES_FILES);
    for (struct total_meaning *total = path->totals; total < path->totals + path->profile->totals.count; total++) {
        if (total->role != ROLE_RUNS)
            continue;
        if (signs_in_total(&syncs, total) ||
            (origin_is_own(total->place.origin) && signs_in_total(&finds, total) && !signs_in_total(&uses, total))) {
            total->role = ROLE_WAITS_OUTSIDE;
            total->wait.kind = WAIT_STORAGE;
        }
    }
    signs_free(&syncs);
    signs_free(&finds);
    signs_free(&uses);
}

/* Where a recording has lost its records of the starts, each rank's first thread stands in. */
static void find_roots(struct critical_path *path, const struct node *node)
{
    ARRAY_EACH (start, node->records.of.start)
        if (start->pid > 0)
            item_set_add(&path->roots, &(uint32_t){(uint32_t)start->pid}, sizeof(uint32_t));
    if (item_set_size(&path->roots))
        return;
    struct item_set ranks = {0};
    ARRAY_EACH (total, path->profile->totals) {
        const struct profile_thread *thread = profile_thread(&path->profile->dictionary, total->thread);
        uint32_t number;
        if (item_set_add_new(&ranks, &thread->rank, sizeof(thread->rank), &number))
            item_set_add(&path->roots, &thread->pid, sizeof(thread->pid));
    }
    item_set_free(&ranks);
}

void critical_path_make(struct critical_path *path, const struct node *node)
{
    *path = (struct critical_path){&node->profile};
    if (!node->profile.totals.count)
        return;
    meanings_make(&path->meanings, &node->profile.dictionary);
    explain_totals(path);
    add_wake_ups_to_waits(path);
    count_file_calls_as_waits(path);
    count_manager_as_server(path);
    find_roots(path, node);
    wait_chains_follow(path);
}

void critical_path_free(struct critical_path *path)
{
    meanings_free(&path->meanings);
    item_set_free(&path->roots);
    free(path->totals);
    free(path->steps.items);
}
