#include "profile/running.h"

#include "model/built_in.h"

/*
 * With more runnable threads than rings, they take turns. One that runs no Python leaves the rings to others until it
 * has had the first amount of CPU time, and its last stack stands for it up to the second. That only lowers its rate.
 */
#define TURN_NANOSECONDS 100000000
#define STANDING_NANOSECONDS 500000000

/*
 * On a full node the profiler displaces a thread, and those that exchange data with it soon spin. So a thread that has
 * run in so many samples in a row is sampled late, when the profiler has left. A Python stack cannot wait for that.
 */
#define STEADY_SAMPLES 3

/* A Python line whose last so many native stacks showed no extension gets only one in as many. */
#define EMPTY_STACKS_TO_SPARE 12

/* A thread that is ready to run in one of these has just woken, and will be in its next call before a sample comes. */
static bool is_in_built_in_wait(const struct sample *sample)
{
    static const char *const files[] = {"<built-in time>", "<built-in _thread>", "<built-in _queue>",
                                        "<built-in select>", NULL};
    const struct profile_dictionary *items = &sample->sampler->builder.dictionary.items;
    profile_id frame = profile_stack(items, sample->activity.stack)->frame;
    return text_is_one_of(profile_text(items, profile_frame(items, frame)->file), files);
}

static uint8_t *count_of_empty_stacks(struct sampler *sampler, profile_id stack)
{
    const struct profile_dictionary *items = &sampler->builder.dictionary.items;
    profile_id frame = profile_stack(items, stack)->frame;
    /* A built-in function such as sum may lead into an extension from one line, and not from another. */
    if (file_is_built_in(profile_text(items, profile_frame(items, frame)->file)))
        frame = profile_stack(items, profile_stack(items, stack)->caller)->frame;
    ARRAY_RESERVE(sampler->empty_stacks, frame + 1);
    return &sampler->empty_stacks.items[frame];
}

/* A thread that is off its CPU stands still too, so on a busy machine plain bytecode looks like an extension. */
static bool may_be_in_extension(const struct sample *sample)
{
    if (is_in_built_in_wait(sample) || !python_is_at_same_instruction(sample->process->python, sample->thread->tid))
        return false;
    uint8_t *empty = count_of_empty_stacks(sample->sampler, sample->activity.stack);
    if (*empty >= EMPTY_STACKS_TO_SPARE && ++*empty == 2 * EMPTY_STACKS_TO_SPARE)
        *empty = EMPTY_STACKS_TO_SPARE - 1;
    return *empty < EMPTY_STACKS_TO_SPARE;
}

static void note_extension(const struct sample *sample, profile_id python_stack)
{
    uint8_t *empty = count_of_empty_stacks(sample->sampler, python_stack);
    if (sample->activity.stack != python_stack)
        *empty = 0;
    else if (*empty < EMPTY_STACKS_TO_SPARE)
        ++*empty;
}

static bool has_native_stack_within(const struct sample *sample, uint64_t nanoseconds)
{
    const struct target_thread *thread = sample->thread;
    return !sample->is_in_python && thread->native_activity &&
           thread->counters.run_nanoseconds - thread->native_run_nanoseconds < nanoseconds;
}

static void let_last_stack_stand(struct sample *sample)
{
    if (has_native_stack_within(sample, STANDING_NANOSECONDS))
        sample->activity =
            *profile_activity(&sample->sampler->builder.dictionary.items, sample->thread->native_activity);
}

void running_collect(struct sampler *sampler, struct target_process *process, struct target_thread *thread,
                     bool is_last_try)
{
    struct thread_state state;
    enum perf_outcome outcome = perf_sampler_collect(sampler->targets.perf, thread->perf, is_last_try, &state);
    if (outcome == PERF_PENDING)
        return;
    struct sample sample = {sampler, process, thread, 0, thread->armed_activity, thread->armed_in_python};
    /* Another thread's exec may have closed the layers meanwhile. */
    if (outcome == PERF_SAMPLED && process->native && (process->has_python || !sample.is_in_python))
        sample_add_native_stack(&sample, &state);
    else if (outcome == PERF_IN_KERNEL)
        sample.activity.flags |= ACTIVITY_IN_KERNEL;
    else if (outcome == PERF_MISSED)
        let_last_stack_stand(&sample);
    if (outcome == PERF_SAMPLED && sample.is_in_python)
        note_extension(&sample, thread->armed_activity.stack);
    thread->is_armed = false;
    sample_count(&sample, thread->armed_count.samples, thread->armed_count.seconds);
    if (outcome == PERF_MISSED) {
        thread->running_samples = 0;
        return;
    }
    thread->native_activity = sample.is_in_python ? 0 : thread->activity;
    thread->native_run_nanoseconds = thread->counters.run_nanoseconds;
}

void running_collect_all(struct sampler *sampler, bool is_last_try)
{
    ARRAY_EACH (process, sampler->targets.processes)
        ARRAY_EACH (thread, (*process)->threads)
            if (thread->is_armed)
                running_collect(sampler, *process, thread, is_last_try);
}

void running_await(struct sampler *sampler)
{
    perf_sampler_await(sampler->targets.perf);
    running_collect_all(sampler, false);
}

void running_sample(struct sample *sample, double seconds)
{
    struct target_process *process = sample->process;
    struct target_thread *thread = sample->thread;
    sample_add_python_stack(sample, true);
    if (process->has_python && python_gil_holder(process->python) == thread->tid)
        sample->activity.flags |= ACTIVITY_HOLDS_GIL;
    /* A thread that has gone on to other bytecode is in no extension for long enough that a native stack would fit. */
    bool wants_native = process->native && (!sample->is_in_python || may_be_in_extension(sample));
    struct perf_sampler *perf = sample->sampler->targets.perf;
    bool has_had_turn = has_native_stack_within(sample, TURN_NANOSECONDS) && perf_sampler_lacks_rings(perf);
    bool is_late = !sample->is_in_python && thread->running_samples >= STEADY_SAMPLES;
    thread->running_samples += thread->running_samples < STEADY_SAMPLES;
    thread->is_armed = wants_native && !has_had_turn &&
                       perf_sampler_arm(perf, &thread->perf, thread->tid, thread->sleeps.per_second, is_late);
    /* A running thread's counters may stand still from one tick to the next. */
    thread->recheck_time = 0;
    if (!thread->is_armed) {
        let_last_stack_stand(sample);
        sample_count(sample, 1, seconds);
        return;
    }
    thread->armed_activity = sample->activity;
    thread->armed_in_python = sample->is_in_python;
    thread->armed_count = (struct slice_count){.samples = 1, .seconds = seconds};
}
