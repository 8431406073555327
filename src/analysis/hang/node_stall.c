/* Makes the stall of one node from the roles of its threads. */
#include "analysis/hang/stall.h"
#include "analysis/hang/waiters.h"
#include "base/text.h"

#include <math.h>

/* Fewer samples than this do not show that a spinning thread has stayed in its call. */
#define FEWEST_CALL_SAMPLES 12
/* A worker that ended this long before the last progress may be what the others wait for. */
#define RECENT_END_SECONDS 6.0

/* These describe the blocked threads of one process. */
struct process_waits {
    size_t lock_takers;
    bool awaits_any_thread; /* One waits on a queue, an event or a thread that is not known. */
    bool is_rank, is_in_call;
};

struct node_judge {
    struct thread_roles roles;
    struct item_set pids, ranks_in_calls;
    struct process_waits *processes;
    double progress;
    bool has_cycle_of_locks, has_main_thread_in_cycle;
};

static struct process_waits *process_of(struct node_judge *judge, const struct judged_thread *thread)
{
    return &judge->processes[item_set_add(&judge->pids, &thread->thread->pid, sizeof(thread->thread->pid))];
}

static bool serves_ranks(const struct thread_roles *roles, const struct judged_thread *thread)
{
    return thread_serves_ranks(roles->dictionary, (profile_id)(thread - roles->threads.items));
}

static double last_progress(const struct judged_thread *thread, double end)
{
    const struct observed_thread *observed = thread->observed;
    switch (thread->role) {
    case HANG_ROLE_RUNS:
        return end;
    case HANG_ROLE_RESTS:
    case HANG_ROLE_AWAITS_WORKERS:
        return fmax(observed->sign_since, observed->unblocked);
    case HANG_ROLE_BLOCKED:
        return observed->last_ran;
    case HANG_ROLE_IN_CALL:
        return !thread->spins                                 ? observed->last_ran
               : observed->call_samples < FEWEST_CALL_SAMPLES ? end
                                                              : observed->sign_since;
    default:
        return 0;
    }
}

static void survey(struct node_judge *judge)
{
    const struct observation *observation = judge->roles.observation;
    judge->progress = observation->progress;
    ARRAY_EACH (thread, judge->roles.threads) {
        struct process_waits *process = process_of(judge, thread);
        judge->progress = fmax(judge->progress, last_progress(thread, observation->end));
        process->is_rank |= thread->observed->is_of_rank || serves_ranks(&judge->roles, thread);
        process->is_in_call |= thread->role == HANG_ROLE_IN_CALL;
        if (thread->role == HANG_ROLE_IN_CALL)
            item_set_add(&judge->ranks_in_calls, &thread->thread->rank, sizeof(thread->thread->rank));
        bool is_needed = thread->is_main || thread->is_own;
        if (thread->role == HANG_ROLE_BLOCKED && is_needed && waits_for_any_thread(thread)) {
            process->lock_takers += thread->takes_lock;
            process->awaits_any_thread = true;
        }
        process->awaits_any_thread |= thread->role == HANG_ROLE_AWAITS_WORKERS;
        judge->has_main_thread_in_cycle |= thread->is_in_cycle && thread->is_main;
    }
    /* A collective keeps its GPU busy for as long as it waits. */
    if (!item_set_size(&judge->ranks_in_calls))
        judge->progress = fmax(judge->progress, fmin(observation->gpu_busy, observation->end));
}

/* A pipe, a child or a file's lock points at a whole process, any thread of which may end the wait. */
static bool has_cycle_of_locks(const struct thread_roles *roles)
{
    ARRAY_EACH (start, roles->threads) {
        const struct judged_thread *thread = start;
        while (thread->is_in_cycle && thread->wait.kind == WAIT_LOCK &&
               thread->holder->thread->pid == thread->thread->pid)
            if ((thread = thread->holder) == start)
                return true;
    }
    return false;
}

static bool shares_function_with_lock_taker(const struct thread_roles *roles, const struct judged_thread *thread)
{
    const struct profile_dictionary *dictionary = roles->dictionary;
    ARRAY_EACH (other, roles->threads) {
        if (!other->takes_lock || other->role != HANG_ROLE_BLOCKED || other->thread->pid != thread->thread->pid)
            continue;
        profile_id function = profile_frame(dictionary, other->place.frame)->function;
        for (profile_id stack = thread->activity->stack; stack; stack = profile_stack(dictionary, stack)->caller)
            if (profile_frame(dictionary, profile_stack(dictionary, stack)->frame)->function == function)
                return true;
    }
    return false;
}

static bool is_awaited_by_name(const struct thread_roles *roles, const struct judged_thread *thread)
{
    ARRAY_EACH (other, roles->threads)
        if (other->holder == thread && other->role != HANG_ROLE_IGNORED)
            return true;
    return false;
}

static bool is_rank_outside_call(struct node_judge *judge, const struct judged_thread *thread)
{
    if (judge->roles.observation->is_launched)
        return !item_set_find(&judge->ranks_in_calls, &thread->thread->rank, sizeof(thread->thread->rank));
    const struct process_waits *process = process_of(judge, thread);
    return !process->is_in_call && process->is_rank;
}

/* It will wake by itself, but the other ranks may spin for hours until then. */
static bool is_sleeping_rank(struct node_judge *judge, const struct judged_thread *thread)
{
    return thread->role == HANG_ROLE_RESTS && thread->is_main && thread->is_own &&
           (thread->wait.kind == WAIT_SLEEP || thread->wait.kind == WAIT_OTHER) &&
           thread->observed->sign.kind != SIGN_AWAITS_WORKERS && is_rank_outside_call(judge, thread);
}

enum rest_meaning {
    REST_SAYS_NOTHING,
    REST_LEAVES_DOUBT,
    REST_RULES_OUT_HANG,
};

/* A thread that rests will go on by itself. The question is whether the blocked threads may be waiting for that. */
static enum rest_meaning meaning_of_rest(struct node_judge *judge, const struct judged_thread *thread)
{
    const struct process_waits *process = process_of(judge, thread);
    bool wakes_often = thread->observed->last_ran > (judge->progress + judge->roles.observation->end) / 2;
    if (judge->has_cycle_of_locks)
        return judge->has_main_thread_in_cycle || !thread->is_main ? REST_SAYS_NOTHING : REST_LEAVES_DOUBT;
    if (is_sleeping_rank(judge, thread))
        return REST_LEAVES_DOUBT;
    if (thread->is_main || thread->wait.kind == WAIT_TERMINAL)
        return REST_RULES_OUT_HANG;
    if (!thread->is_own && !thread->place.is_worker && !process->awaits_any_thread)
        return is_awaited_by_name(&judge->roles, thread) ? REST_RULES_OUT_HANG : REST_SAYS_NOTHING;
    if (!wakes_often || is_awaited_by_name(&judge->roles, thread))
        return REST_RULES_OUT_HANG;
    if (process->awaits_any_thread &&
        (process->lock_takers < 2 || shares_function_with_lock_taker(&judge->roles, thread)))
        return REST_RULES_OUT_HANG;
    return REST_LEAVES_DOUBT;
}

/* Returns false if a thread's rest rules out a hang. */
static bool weigh_rests(struct node_judge *judge, struct hang_record *hang)
{
    judge->has_cycle_of_locks = has_cycle_of_locks(&judge->roles);
    ARRAY_EACH (thread, judge->roles.threads) {
        enum rest_meaning meaning =
            thread->role == HANG_ROLE_RESTS ? meaning_of_rest(judge, thread) : REST_SAYS_NOTHING;
        if (meaning == REST_RULES_OUT_HANG)
            return false;
        if (meaning == REST_LEAVES_DOUBT && !hang->doubt)
            hang->doubt = waiters_describe_timer(&judge->roles, thread);
    }
    return true;
}

static void count_call(struct stall *stall, const struct thread_roles *roles, const struct judged_thread *thread)
{
    const char *call = thread->observed->sign.call;
    /* A Python loop keeps its state where ACTIVITY_CALLED_AGAIN does not look. */
    bool is_python = frame_names(roles->dictionary, thread->place.frame).is_python;
    unsigned sides = rank_call_sides(call);
    struct stall one = {.in_calls = 1,
                        .spinning = thread->spins,
                        .senders = (sides & CALL_SENDS) != 0,
                        .receivers = (sides & CALL_RECEIVES) != 0,
                        .point_to_point = sides != CALL_IS_COLLECTIVE,
                        .collective = sides == CALL_IS_COLLECTIVE ? (char *)call : NULL,
                        .spinners_share_cpus = thread->spins && thread->observed->shares_cpu && is_python};
    stall_join(stall, &one);
}

/* Returns how much the thread tells of the cause. */
static enum waiter_weight count_blocked(struct node_judge *judge, struct stall *stall,
                                        const struct judged_thread *thread)
{
    bool leads = thread->is_main && !thread->place.is_worker;
    bool is_link = thread->wait.kind == WAIT_CHILD || (thread->holder && thread->wait.kind != WAIT_NETWORK);
    bool is_idle = !leads && waits_for_any_thread(thread) && !thread->takes_lock && !*thread->wait.target;
    bool is_download = thread->place.is_worker && thread->wait.kind == WAIT_NETWORK;
    /* A thread that cannot write has work in hand, even if it is a library's, as a queue's feeder is. */
    bool fills_pipe = thread->wait.kind == WAIT_PIPE && thread->activity->flags & ACTIVITY_WRITES;
    if (!thread->is_in_cycle && !thread->is_own && !is_download && !fills_pipe && (!leads || is_link))
        return WAITER_UNLISTED;
    is_idle = !fills_pipe && (is_idle || (!leads && thread->wait.kind == WAIT_PIPE));
    if (thread->wait.kind != WAIT_CHILD || thread->is_in_cycle)
        ++*(is_idle ? &stall->idle : &stall->blocked);
    stall->outside_calls += thread->wait.kind != WAIT_CHILD && is_rank_outside_call(judge, thread);
    if (thread->is_in_cycle)
        return WAITER_IN_CYCLE;
    if (is_link || thread->observed->sign.kind == SIGN_AWAITS_WORKERS)
        return WAITER_FOR_OTHERS;
    return is_idle ? WAITER_IDLE : WAITER_AT_END;
}

static bool is_lost_worker(const struct node_judge *judge, const struct judged_thread *thread)
{
    bool is_rank = thread->observed->is_of_rank;
    return thread->observed->has_ended && thread->is_main &&
           (is_rank ? item_set_size(&judge->ranks_in_calls) > 0 : thread->place.is_worker) &&
           thread->observed->seen >= judge->progress - RECENT_END_SECONDS;
}

static void count_threads(struct node_judge *judge, struct stall *stall)
{
    ARRAY_EACH (thread, judge->roles.threads) {
        enum waiter_weight weight = is_lost_worker(judge, thread) ? WAITER_ENDED : WAITER_UNLISTED;
        if (thread->role == HANG_ROLE_BLOCKED) {
            weight = count_blocked(judge, stall, thread);
        } else if (thread->role == HANG_ROLE_IN_CALL) {
            count_call(stall, &judge->roles, thread);
            weight = WAITER_IN_CALL;
        } else if (thread->role == HANG_ROLE_AWAITS_WORKERS) {
            stall->awaiting_workers++;
            weight = thread->is_own ? WAITER_FOR_OTHERS : WAITER_UNLISTED;
        } else if (is_sleeping_rank(judge, thread)) {
            stall->sleeping_ranks++;
            weight = WAITER_AT_END;
        }
        stall->may_have_unseen_ranks |= !stall->is_launched && serves_ranks(&judge->roles, thread);
        /* A thread that still wakes might end any wait for its process. */
        stall->hang.is_deadlock |= thread->is_in_cycle && (judge->has_cycle_of_locks || !stall->hang.doubt);
        if (weight != WAITER_UNLISTED)
            waiters_add_thread(&stall->hang, &judge->roles, thread, weight);
    }
}

static void judge_node(struct stall *stall, const struct observation *observation)
{
    struct node_judge judge = {.processes = xcalloc(observation->threads.count + 1, sizeof(struct process_waits))};
    struct hang_record *hang = &stall->hang;
    thread_roles_make(&judge.roles, observation);
    survey(&judge);
    hang->exists = true;
    hang->start_seconds = judge.progress - observation->origin;
    hang->seconds = fmax(observation->end - judge.progress, 0);
    stall->is_launched = observation->is_launched;
    stall->stalled_nodes = hang->seconds > 0 && weigh_rests(&judge, hang);
    if (stall->stalled_nodes)
        count_threads(&judge, stall);
    thread_roles_free(&judge.roles);
    item_set_free(&judge.pids);
    item_set_free(&judge.ranks_in_calls);
    free(judge.processes);
}

void stall_of_recording(struct stall *stall, const struct stall_source *source)
{
    struct observation observation;
    stall_start(stall);
    if (observation_read(&observation, source) && observation.is_complete)
        judge_node(stall, &observation);
    stall->other_nodes = !stall->stalled_nodes;
    observation_free(&observation);
}
