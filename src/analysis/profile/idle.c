#include "analysis/profile/idle.h"

#include "analysis/profile/patterns.h"
#include "model/names.h"

/* A process's name has at most 15 characters. */
#define LAUNCHERS                                                                                              \
    "mpirun*|mpiexec*|orterun|orted|prterun|prte|prted|hydra_*|srun|torchrun|pt_elastic|deepspeed|accelerate|" \
    "jobmeter*|jm-*|timeout|time|xargs|make|gmake|ninja|uv|sudo|su|apptainer|singularity|starter*"
/* A thread that ran for less than this share of its time was asleep throughout. */
#define ASLEEP_SHARE 0.01
/* A process that ran for this share of a thread's time went on without that thread. */
#define BUSY_SHARE 0.5

struct thread_load {
    double seconds, running, process_running;
    bool is_awaited, is_launcher;
};

static void sum_processes(struct idle_judge *judge, size_t count)
{
    const struct profile_dictionary *dictionary = &judge->profile->dictionary;
    struct item_set pids = {0};
    double *running = xcalloc(count + 1, sizeof(*running));
    for (profile_id id = 1; id <= count; id++) {
        const struct profile_thread *thread = profile_thread(dictionary, id);
        running[item_set_add(&pids, &thread->pid, sizeof(thread->pid))] += judge->threads[id].running;
        judge->threads[id].is_launcher = matches_any(profile_text(dictionary, thread->program), LAUNCHERS);
    }
    for (profile_id id = 1; id <= count; id++)
        judge->threads[id].process_running =
            running[item_set_find(&pids, &profile_thread(dictionary, id)->pid, sizeof(uint32_t))];
    item_set_free(&pids);
    free(running);
}

void idle_judge_make(struct idle_judge *judge, const struct profile *profile, const struct meanings *meanings)
{
    size_t count = item_set_size(&profile->dictionary.threads);
    *judge = (struct idle_judge){profile, meanings, xcalloc(count + 1, sizeof(struct thread_load))};
    ARRAY_EACH (total, profile->totals) {
        const struct profile_activity *activity = profile_activity(&profile->dictionary, total->activity);
        judge->threads[total->thread].seconds += total->seconds;
        if (activity->wait == WAIT_NONE)
            judge->threads[total->thread].running += total->seconds;
        /* A process stands for its main thread, which is often only its parent's child or the end of a pipe. */
        else if (activity->wait == WAIT_LOCK)
            judge->threads[activity->holder].is_awaited = true;
    }
    sum_processes(judge, count);
}

bool wait_is_idle(const struct idle_judge *judge, const struct profile_total *total, struct activity_wait wait)
{
    const struct profile_activity *activity = profile_activity(&judge->profile->dictionary, total->activity);
    const struct profile_thread *thread = profile_thread(&judge->profile->dictionary, total->thread);
    const struct thread_load *load = &judge->threads[total->thread];
    struct stack_place place = meanings_place(judge->meanings, activity->stack);
    bool is_own = place.origin >= ORIGIN_OWN_UNNAMED;
    if (activity->wait == WAIT_NONE || wait.kind == WAIT_GIL || wait.kind == WAIT_GPU || wait.kind == WAIT_STORAGE)
        return false;
    if (!is_own && (load->is_launcher || wait.kind == WAIT_CHILD))
        return true;
    if ((thread->tid == thread->pid && !place.is_worker) || load->is_awaited ||
        (wait.kind == WAIT_LOCK && activity->holder))
        return false;
    /* A pool may have been given a library's function that downloads, so the network alone is in doubt. */
    bool may_download = wait.kind == WAIT_NETWORK && place.origin >= ORIGIN_PYTHON_PLUMBING &&
                        !text_starts_with(wait.target, TARGET_LISTENING);
    if (place.frame && !is_own && !may_download)
        return true;
    return load->running < ASLEEP_SHARE * load->seconds &&
           (wait.kind == WAIT_LOCK || load->process_running >= BUSY_SHARE * load->seconds);
}

void idle_judge_free(struct idle_judge *judge)
{
    free(judge->threads);
}
