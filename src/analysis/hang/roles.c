#include "analysis/hang/roles.h"

#include "analysis/profile/patterns.h"
#include "model/names.h"

/* Nobody need ever come to these. A UNIX socket to a program outside the job may be a window that waits for the user.
 */
#define OPEN_PEERS TARGET_LISTENING "*|" TARGET_CLIENTS "*|" TARGET_UDP_PORT "|/*|@*|InfiniBand"
#define LOCKING_CALLS "*ock.acquire|*ock.__enter__"

static bool is_blocked(const struct judged_thread *thread)
{
    if (thread->activity->flags & ACTIVITY_HAS_ALTERNATIVE || (thread->activity->holder && !thread->holder))
        return false;
    switch (thread->wait.kind) {
    case WAIT_LOCK:
    case WAIT_STORAGE:
    case WAIT_CHILD:
    case WAIT_GIL:
        return true;
    case WAIT_PIPE:
        return thread->holder || text_equal(thread->wait.target, TARGET_OWN_PROCESS);
    case WAIT_NETWORK:
        return thread->holder || (*thread->wait.target && !matches_any(thread->wait.target, OPEN_PEERS));
    default:
        return false;
    }
}

static bool is_background(const struct thread_roles *roles, const struct judged_thread *thread, profile_id id)
{
    enum sign_kind sign = thread->observed->sign.kind;
    bool is_runtimes_own = !thread->is_main && !thread->is_own && !thread->place.is_worker;
    bool is_heartbeat = !thread->is_main && thread->is_own && !is_blocked(thread) &&
                        function_is_heartbeat(frame_names(roles->dictionary, thread->place.frame).function);
    return sign == SIGN_BACKGROUND || is_heartbeat ||
           (is_runtimes_own && (sign == SIGN_RUNTIME || thread->wait.kind == WAIT_SPIN) && sign != SIGN_RANK_CALL) ||
           thread_is_background(roles->dictionary, id);
}

static enum hang_role role_of(const struct thread_roles *roles, const struct judged_thread *thread, profile_id id)
{
    enum sign_kind sign = thread->observed->sign.kind;
    if (!observed_is_alive(roles->observation, thread->observed))
        return HANG_ROLE_IGNORED;
    if (text_starts_with(thread->wait.target, TARGET_STOPPED) || thread_is_remote_client(roles->dictionary, id))
        return HANG_ROLE_RUNS;
    if (is_background(roles, thread, id))
        return HANG_ROLE_IGNORED;
    if (sign == SIGN_RANK_CALL)
        return HANG_ROLE_IN_CALL;
    if (thread->activity->wait == WAIT_NONE || thread->wait.kind == WAIT_GPU)
        return HANG_ROLE_RUNS;
    if (is_blocked(thread))
        return HANG_ROLE_BLOCKED;
    return sign == SIGN_AWAITS_WORKERS ? HANG_ROLE_AWAITS_WORKERS : HANG_ROLE_RESTS;
}

static bool takes_lock(const struct profile_dictionary *dictionary, const struct judged_thread *thread)
{
    if (!thread->is_own || thread->wait.kind != WAIT_LOCK || !frame_names(dictionary, thread->place.frame).is_python)
        return false;
    return thread->place.callee_origin <= ORIGIN_SYSTEM ||
           matches_any(frame_names(dictionary, thread->place.callee).function, LOCKING_CALLS);
}

static bool joins_a_thread(const struct profile_dictionary *dictionary, const struct judged_thread *thread)
{
    for (profile_id stack = thread->activity->stack; stack; stack = profile_stack(dictionary, stack)->caller) {
        struct frame_names frame = frame_names(dictionary, profile_stack(dictionary, stack)->frame);
        if (matches_any(frame.function, "join|Thread.join") && matches_any(frame.file, "*/threading.py"))
            return true;
    }
    return false;
}

/* Python does not show which thread is joined, but in a process of two it can only be the other. */
static void find_joined_thread(struct thread_roles *roles, struct judged_thread *thread)
{
    if (thread->role != HANG_ROLE_BLOCKED || thread->wait.kind != WAIT_LOCK || thread->holder ||
        !joins_a_thread(roles->dictionary, thread))
        return;
    size_t others = 0;
    ARRAY_EACH (other, roles->threads)
        if (other != thread && other->thread->pid == thread->thread->pid &&
            observed_is_alive(roles->observation, other->observed))
            thread->holder = others++ ? NULL : other;
}

static struct judged_thread *awaited_by(const struct judged_thread *thread)
{
    return thread->role == HANG_ROLE_BLOCKED ? thread->holder : NULL;
}

/* Each thread waits for at most one other, so a walk either ends or comes back to a thread of its own. */
static void mark_cycles(struct thread_roles *roles)
{
    struct judged_thread *all = roles->threads.items;
    size_t *walks = xcalloc(roles->threads.count + 1, sizeof(*walks));
    for (size_t start = 1; start < roles->threads.count; start++) {
        struct judged_thread *thread = all + start;
        for (; thread && !walks[thread - all]; thread = awaited_by(thread))
            walks[thread - all] = start;
        if (!thread || walks[thread - all] != start)
            continue;
        for (; !thread->is_in_cycle; thread = awaited_by(thread))
            thread->is_in_cycle = true;
    }
    free(walks);
}

void thread_roles_make(struct thread_roles *roles, const struct observation *observation)
{
    const struct profile_dictionary *dictionary = &observation->profile.dictionary;
    *roles = (struct thread_roles){observation, dictionary};
    meanings_make(&roles->meanings, dictionary);
    ARRAY_RESERVE(roles->threads, observation->threads.count + 1);
    roles->threads.count = observation->threads.count;
    for (profile_id id = 0; id < roles->threads.count; id++) {
        const struct observed_thread *observed = &observation->threads.items[id];
        const struct profile_activity *activity = profile_activity(dictionary, observed->activity);
        struct judged_thread *thread = &roles->threads.items[id];
        *thread = (struct judged_thread){observed, profile_thread(dictionary, id), activity,
                                         meanings_wait(&roles->meanings, observed->activity),
                                         meanings_place(&roles->meanings, activity->stack)};
        if (activity->holder < roles->threads.count &&
            observed_is_alive(observation, &observation->threads.items[activity->holder]))
            thread->holder = &roles->threads.items[activity->holder];
        thread->is_own = origin_is_own(thread->place.origin);
        thread->is_main = thread->thread->tid == thread->thread->pid;
        thread->takes_lock = takes_lock(dictionary, thread);
        thread->role = role_of(roles, thread, id);
        thread->spins = thread->role == HANG_ROLE_IN_CALL &&
                        (activity->wait == WAIT_NONE || activity->wait == WAIT_SLEEP || thread->wait.kind == WAIT_GPU);
    }
    ARRAY_EACH (thread, roles->threads)
        find_joined_thread(roles, thread);
    mark_cycles(roles);
}

bool waits_for_any_thread(const struct judged_thread *thread)
{
    if (thread->wait.kind == WAIT_LOCK)
        return !thread->holder;
    return text_equal(thread->wait.target, TARGET_OWN_PROCESS);
}

void thread_roles_free(struct thread_roles *roles)
{
    meanings_free(&roles->meanings);
    free(roles->threads.items);
}
