/* A window keeps no order, so a wait is divided among what the awaited threads did in the whole window. They explain
 * it only for as long as they were busy. The rest stays with the thread that waited. */
#include "analysis/code/wait_chain.h"

#include "base/sort.h"
#include "base/text.h"

#include <math.h>

#define MAX_CHAIN_LINKS 24
/* A wait that is a smaller share of its window is not followed, which bounds the work. */
#define SMALLEST_SHARE 0.002

struct entry {
    const struct total_meaning *meaning;
    double seconds;
    double blamed;
    const struct total_meaning *waiter; /* This is the waiter of the heaviest chain that ends here. */
    double waiter_seconds;
};

/* A member is a thread as one window shows it. */
struct member {
    struct entry *entries;
    size_t entry_count;
    const struct profile_thread *thread;
    double alive, busy, asleep;
    bool is_on_chain;
    struct member *first_of_rank; /* A rank's members follow each other. */
    size_t count_of_rank;         /* Only the first of them has this. */
};

struct walk {
    double seconds; /* This is the window's length. */
    ARRAY(struct entry) entries;
    ARRAY(struct member) members;
    struct member **member_of_thread;
    size_t links;
};

/* This says which threads may explain a wait, and by which of their time. */
struct search {
    struct member *items;
    size_t count;
    const struct profile_thread *process; /* Unless it is NULL, only this thread's process counts. */
    bool takes_sleep;
};

static bool is_work(const struct total_meaning *meaning)
{
    return meaning->role == ROLE_RUNS || (meaning->role == ROLE_WAITS_OUTSIDE && !meaning->is_idle);
}

static bool is_sleep(const struct total_meaning *meaning)
{
    return meaning->role == ROLE_SLEEPS && !meaning->is_idle;
}

static void blame(struct entry *entry, double seconds, const struct total_meaning *waiter)
{
    entry->blamed += seconds;
    if (seconds > entry->waiter_seconds) {
        entry->waiter = waiter;
        entry->waiter_seconds = seconds;
    }
}

static double found_seconds(const struct member *member, struct search search)
{
    bool is_in_scope = !search.process || member->thread->pid == search.process->pid;
    return !is_in_scope || member->is_on_chain ? 0 : search.takes_sleep ? member->asleep : member->busy;
}

/* A thread that hardly rests is more likely to set the pace than one that often waits for it. */
static double pace_weight(const struct member *member, struct search search)
{
    double seconds = found_seconds(member, search);
    return seconds > 0 ? seconds * pow(seconds / member->alive, 2) : 0;
}

/* Gives up to `seconds` to the threads that were found, and returns how much they took. Each of their seconds can
 * hold up `waiters` threads. */
static double give_to_found(struct search search, double seconds, double waiters, const struct total_meaning *waiter)
{
    double found = 0, weights = 0;
    ARRAY_EACH (member, search) {
        found += found_seconds(member, search);
        weights += pace_weight(member, search);
    }
    double taken = fmin(seconds, waiters * found);
    if (!(taken > 0 && weights > 0))
        return 0;
    ARRAY_EACH (member, search) {
        double weight = pace_weight(member, search);
        for (struct entry *entry = member->entries; weight > 0 && entry < member->entries + member->entry_count;
             entry++)
            if (search.takes_sleep ? is_sleep(entry->meaning) : is_work(entry->meaning))
                blame(entry, taken * weight / weights * entry->seconds / found_seconds(member, search), waiter);
    }
    return taken;
}

/* Returns for how long at least some other thread worked. Threads that live side by side may all work at once. */
static double covered_seconds(const struct walk *walk, struct search search)
{
    double all = 0, most = 0, alive = 0;
    ARRAY_EACH (member, search) {
        double found = found_seconds(member, search);
        all += found;
        most = fmax(most, found);
        alive += found > 0 ? member->alive : 0;
    }
    return fmax(most, all / fmax(alive / walk->seconds, 1));
}

static void follow(struct walk *walk, struct member *member, struct entry *entry, double seconds,
                   const struct total_meaning *waiter);

/* A holder's own rest, and its waits for the thread that waits for it, took place at another time. */
static bool can_hold_up(const struct walk *walk, const struct total_meaning *meaning)
{
    const struct member *holder = walk->member_of_thread[meaning->activity->holder];
    return !(holder && holder->is_on_chain) && (!meaning->is_idle || meaning->wait.kind == WAIT_CHILD);
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_CHAIN_LINKS bounds it.
static double give_to_holder(struct walk *walk, struct member *holder, double seconds,
                             const struct total_meaning *waiter)
{
    double found = 0;
    if (!holder || holder->is_on_chain)
        return 0;
    for (struct entry *entry = holder->entries; entry < holder->entries + holder->entry_count; entry++)
        found += can_hold_up(walk, entry->meaning) ? entry->seconds : 0;
    double taken = fmin(seconds, found);
    for (struct entry *entry = holder->entries; taken > 0 && entry < holder->entries + holder->entry_count; entry++)
        if (can_hold_up(walk, entry->meaning))
            follow(walk, holder, entry, taken * entry->seconds / found, waiter);
    return taken;
}

static bool waits_for_ranks(const struct total_meaning *meaning)
{
    return meaning->wait.rank_call != NULL;
}

/* Returns the part of the wait that other threads explain. */
static double pass_on(struct walk *walk, const struct total_meaning *wait, double seconds,
                      const struct total_meaning *waiter)
{
    struct member *first = walk->member_of_thread[wait->total->thread]->first_of_rank;
    struct search search = {first, first->count_of_rank};
    if (wait->role == ROLE_SLEEPS)
        return give_to_found(search, fmin(seconds, covered_seconds(walk, search)), 1, waiter);
    /* The holder that was seen may be only one of the children or workers that are waited for. */
    bool names_one = wait->wait.kind != WAIT_CHILD && wait->wait.kind != WAIT_PIPE;
    struct member *holder = walk->member_of_thread[wait->activity->holder];
    double taken = names_one ? give_to_holder(walk, holder, seconds, waiter) : 0;
    if (wait->wait.kind == WAIT_GIL || wait->wait.kind == WAIT_SPIN)
        search.process = wait->thread;
    if (!names_one && holder &&
        (holder->busy + holder->asleep < holder->alive / 2 || origin_is_own(wait->place.origin)))
        taken += give_to_holder(walk, holder, seconds, waiter);
    taken += give_to_found(search, seconds - taken, 1, waiter);
    search.takes_sleep = true;
    return taken + give_to_found(search, seconds - taken, 1, waiter);
}

static void follow(struct walk *walk, struct member *member, struct entry *entry, double seconds,
                   const struct total_meaning *waiter)
{
    const struct total_meaning *meaning = entry->meaning;
    bool may_go_on = meaning->role == ROLE_WAITS_INSIDE || meaning->role == ROLE_SLEEPS;
    if (may_go_on && !waits_for_ranks(meaning) && walk->links < MAX_CHAIN_LINKS &&
        seconds >= SMALLEST_SHARE * walk->seconds) {
        member->is_on_chain = true;
        walk->links++;
        seconds -= pass_on(walk, meaning, seconds, origin_is_own(meaning->place.origin) ? meaning : waiter);
        walk->links--;
        member->is_on_chain = false;
    }
    blame(entry, seconds, waiter);
}

/* All ranks' waits for each other are passed on at once, since a node can have hundreds. */
static void pass_on_waits_for_ranks(struct walk *walk)
{
    double waiting = 0;
    ARRAY_EACH (entry, walk->entries)
        waiting += waits_for_ranks(entry->meaning) ? entry->blamed : 0;
    double least_waiting = INFINITY, ranks = 0;
    ARRAY_EACH (member, walk->members) {
        double seconds = 0, blamed = 0;
        for (struct entry *entry = member->entries; entry < member->entries + member->entry_count; entry++) {
            seconds += waits_for_ranks(entry->meaning) ? entry->blamed : 0;
            blamed += entry->blamed;
        }
        least_waiting = blamed > walk->seconds / 2 ? fmin(least_waiting, seconds) : least_waiting;
        ranks += blamed > walk->seconds / 2;
    }
    /* What even the slowest rank waits is communication, or the work of another node. */
    double excess = waiting - ranks * least_waiting;
    if (!(excess > 0))
        return;
    struct search search = {walk->members.items, walk->members.count};
    double taken = give_to_found(search, excess, ranks, NULL);
    search.takes_sleep = true;
    taken += give_to_found(search, excess - taken, ranks, NULL);
    ARRAY_EACH (entry, walk->entries)
        entry->blamed *= waits_for_ranks(entry->meaning) ? 1 - taken / waiting : 1;
}

static int by_rank_and_thread(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    if (left->meaning->thread->rank != right->meaning->thread->rank)
        return left->meaning->thread->rank < right->meaning->thread->rank ? -1 : 1;
    if (left->meaning->total->thread != right->meaning->total->thread)
        return left->meaning->total->thread < right->meaning->total->thread ? -1 : 1;
    return (left->meaning > right->meaning) - (left->meaning < right->meaning);
}

static void enter_window(struct walk *walk, const struct critical_path *path, const struct profile_window *window)
{
    ARRAY_EACH (member, walk->members)
        walk->member_of_thread[member->entries->meaning->total->thread] = NULL;
    walk->entries.count = walk->members.count = 0;
    walk->seconds = window->to - window->from;
    WINDOW_EACH (count, path->profile, window)
        if (count->seconds > 0)
            *ARRAY_PUSH(walk->entries) = (struct entry){&path->totals[count->total], count->seconds};
    ARRAY_SORT(walk->entries, by_rank_and_thread);
    struct member *member = NULL;
    ARRAY_EACH (entry, walk->entries) {
        if (!member || member->thread != entry->meaning->thread)
            *(member = ARRAY_PUSH(walk->members)) = (struct member){entry, .thread = entry->meaning->thread};
        member->entry_count++;
        member->alive += entry->seconds;
        member->busy += is_work(entry->meaning) ? entry->seconds : 0;
        member->asleep += is_sleep(entry->meaning) ? entry->seconds : 0;
    }
    ARRAY_EACH (each, walk->members) {
        walk->member_of_thread[each->entries->meaning->total->thread] = each;
        bool is_first = each == walk->members.items || each[-1].thread->rank != each->thread->rank;
        each->first_of_rank = is_first ? each : each[-1].first_of_rank;
        each->first_of_rank->count_of_rank++;
    }
}

/* Returns how many ranks' main threads the window has. */
static double follow_main_threads(struct walk *walk, const struct critical_path *path)
{
    double alive = 0;
    ARRAY_EACH (member, walk->members) {
        if (member->thread->tid != member->thread->pid || !path_is_root(path, member->thread))
            continue;
        alive += member->alive;
        for (struct entry *entry = member->entries; entry < member->entries + member->entry_count; entry++)
            follow(walk, member, entry, entry->seconds, NULL);
    }
    if (alive > 0)
        pass_on_waits_for_ranks(walk);
    else
        give_to_found((struct search){walk->members.items, walk->members.count}, walk->seconds, 1, NULL);
    return fmax(alive / walk->seconds, 1);
}

void wait_chains_follow(struct critical_path *path)
{
    size_t threads = item_set_size(&path->profile->dictionary.threads);
    struct walk walk = {.member_of_thread = (struct member **)xcalloc(threads + 1, sizeof(struct member *))};
    ARRAY_EACH (window, path->profile->windows.all) {
        if (!(window->to > window->from))
            continue;
        enter_window(&walk, path, window);
        double ranks = follow_main_threads(&walk, path);
        ARRAY_EACH (entry, walk.entries)
            if (entry->blamed > 0)
                *ARRAY_PUSH(path->steps) =
                    (struct path_step){window, entry->meaning, entry->waiter, entry->blamed / ranks};
    }
    free(walk.entries.items);
    free(walk.members.items);
    free((void *)walk.member_of_thread);
}
