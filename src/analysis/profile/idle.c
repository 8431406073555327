#include "analysis/profile/idle.h"

#include "analysis/profile/patterns.h"
#include "model/built_in.h"
#include "model/names.h"

/* A process's name has at most 15 characters. */
#define LAUNCHERS                                                                                              \
    "mpirun*|mpiexec*|orterun|orted|prterun|prte|prted|hydra_*|srun|torchrun|pt_elastic|deepspeed|accelerate|" \
    "jobmeter*|jm-*|timeout|time|xargs|make|gmake|ninja|uv|sudo|su|apptainer|singularity|starter*"
#define QUEUE_IN_C BUILT_IN_FILE_START " queue>"
/* A goroutine that waits gives up its thread, so these are never the program's own locks or sleeps. */
#define GO_RESTS "runtime.futex|runtime.futex.abi0|runtime.usleep|runtime.usleep.abi0"
#define GO_POLLER "runtime.netpoll"
#define GO_POLLER_DEPTH 4
#define GO_SCHEDULER "runtime.sysmon|runtime.findRunnable|runtime.findrunnable|runtime.wakep"
#define GO_SCHEDULER_DEPTH 8
/* A thread that ran for less than this share of its time was asleep throughout. */
#define ASLEEP_SHARE 0.01
/* A process that ran for this share of a thread's time went on without that thread. */
#define BUSY_SHARE 0.5

struct thread_load {
    double seconds, running, process_running;
    bool is_awaited, is_launcher;
};

static void sum_processes(struct idleness *idleness, size_t count)
{
    const struct profile_dictionary *dictionary = &idleness->profile->dictionary;
    struct item_set pids = {0};
    double *running = xcalloc(count + 1, sizeof(*running));
    for (profile_id id = 1; id <= count; id++) {
        const struct profile_thread *thread = profile_thread(dictionary, id);
        running[item_set_add(&pids, &thread->pid, sizeof(thread->pid))] += idleness->threads[id].running;
        idleness->threads[id].is_launcher = matches_any(profile_text(dictionary, thread->program), LAUNCHERS);
    }
    for (profile_id id = 1; id <= count; id++)
        idleness->threads[id].process_running =
            running[item_set_find(&pids, &profile_thread(dictionary, id)->pid, sizeof(uint32_t))];
    item_set_free(&pids);
    free(running);
}

void idleness_make(struct idleness *idleness, const struct profile *profile, const struct meanings *meanings)
{
    size_t count = item_set_size(&profile->dictionary.threads);
    *idleness = (struct idleness){profile, meanings, xcalloc(count + 1, sizeof(struct thread_load))};
    ARRAY_EACH (total, profile->totals) {
        const struct profile_activity *activity = profile_activity(&profile->dictionary, total->activity);
        idleness->threads[total->thread].seconds += total->seconds;
        if (activity->wait == WAIT_NONE)
            idleness->threads[total->thread].running += total->seconds;
        /* A process stands for its main thread, which is often only its parent's child or the end of a pipe. */
        else if (activity->wait == WAIT_LOCK)
            idleness->threads[activity->holder].is_awaited = true;
    }
    sum_processes(idleness, count);
}

static bool is_among_innermost(const struct profile_dictionary *dictionary, profile_id stack, size_t depth,
                               const char *functions)
{
    for (; stack && depth; stack = profile_stack(dictionary, stack)->caller, depth--)
        if (matches_any(frame_names(dictionary, profile_stack(dictionary, stack)->frame).function, functions))
            return true;
    return false;
}

static bool is_go_poller(const struct profile_dictionary *dictionary, const struct profile_activity *activity)
{
    return is_among_innermost(dictionary, activity->stack, GO_POLLER_DEPTH, GO_POLLER);
}

bool wait_is_for_goroutine(const struct idleness *idleness, const struct profile_total *total)
{
    const struct profile_dictionary *dictionary = &idleness->profile->dictionary;
    const struct profile_activity *activity = profile_activity(dictionary, total->activity);
    const struct thread_load *load = &idleness->threads[total->thread];
    /* On a busy machine, threads that only look for work spend long in the queue for a CPU. */
    if (activity->wait == WAIT_NONE)
        return total->queued_seconds > total->seconds / 2 &&
               is_among_innermost(dictionary, activity->stack, GO_SCHEDULER_DEPTH, GO_SCHEDULER "|" GO_RESTS);
    /* One thread polls for all goroutines. That says what a process waits for only if it does little else. */
    return activity->wait != WAIT_STORAGE &&
           (is_among_innermost(dictionary, activity->stack, 1, GO_RESTS) ||
            (load->process_running >= BUSY_SHARE * load->seconds && is_go_poller(dictionary, activity)));
}

bool wait_is_idle(const struct idleness *idleness, const struct profile_total *total, struct activity_wait wait)
{
    const struct profile_activity *activity = profile_activity(&idleness->profile->dictionary, total->activity);
    const struct profile_thread *thread = profile_thread(&idleness->profile->dictionary, total->thread);
    const struct thread_load *load = &idleness->threads[total->thread];
    struct stack_place place = meanings_place(idleness->meanings, activity->stack);
    bool is_own = origin_is_own(place.origin);
    if (activity->wait == WAIT_NONE || wait.kind == WAIT_GIL || wait.kind == WAIT_GPU || wait.kind == WAIT_STORAGE)
        return false;
    if ((!is_own && (load->is_launcher || wait.kind == WAIT_CHILD)) || wait_is_for_goroutine(idleness, total))
        return true;
    if (is_go_poller(&idleness->profile->dictionary, activity))
        return false;
    if ((thread->tid == thread->pid && !place.is_worker) || load->is_awaited ||
        (wait.kind == WAIT_LOCK && activity->holder))
        return false;
    /* A pool may have been given a library's function that downloads, so the network alone is in doubt. */
    bool may_download = wait.kind == WAIT_NETWORK && place.origin >= ORIGIN_PYTHON_WRAPPER &&
                        !text_starts_with(wait.target, TARGET_LISTENING);
    if (place.frame && !is_own && !may_download)
        return true;
    /* A pool waits for work through a queue or a condition. A line that takes a lock itself may be in a deadlock. */
    bool takes_lock_itself = is_own && place.callee_origin < ORIGIN_PYTHON_WRAPPER &&
                             !text_equal(frame_names(&idleness->profile->dictionary, place.callee).file, QUEUE_IN_C) &&
                             profile_frame(&idleness->profile->dictionary, place.frame)->language == LANGUAGE_PYTHON;
    return load->running < ASLEEP_SHARE * load->seconds &&
           ((wait.kind == WAIT_LOCK && !takes_lock_itself) || load->process_running >= BUSY_SHARE * load->seconds);
}

void idleness_free(struct idleness *idleness)
{
    free(idleness->threads);
}
