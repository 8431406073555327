#include "profile/sampler.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define BLOCKED_STACK_BYTES 32768
/* A wait that can change is described again after this long, or after a quarter of its length so far. */
#define SHORTEST_RECHECK_SECONDS 0.5
#define LONGEST_RECHECK_SECONDS 30.0
#define RECHECK_SHARE 0.25
/* Where threads queue for a CPU at least this long, a sleeping one is looked at for so many times the usual delay. */
#define NOTABLE_QUEUE_SECONDS 0.0005
#define LOOKING_BY_QUEUE 100
#define FEWEST_TELLING_SWITCHES 100

/* This is the thread that is being sampled, and what has been found of it so far. */
struct sample {
    struct sampler *sampler;
    struct target_process *process;
    struct target_thread *thread;
    double now;
    struct profile_activity activity;
    bool is_in_python;
};

static struct seen_stack seen;

void sampler_open(struct sampler *sampler, bool wants_stacks, const struct native_layer *native, double now)
{
    *sampler = (struct sampler){
        .builder = {.dictionary.generation = 1, .slice = {.start = now, .end = now}},
        .wants_stacks = wants_stacks,
    };
    address_space_limit_stack_growth();
    targets_open(&sampler->targets, native);
}

static void add_seen_frames(struct sample *sample)
{
    struct sampler_dictionary *dictionary = &sample->sampler->builder.dictionary;
    profile_id last_stack = profile_activity(&dictionary->items, sample->thread->activity)->stack;
    if (seen.is_cut && !sample->activity.stack)
        sample->activity.flags |= ACTIVITY_IS_CUT;
    sample->activity.stack = frames_add_stack(dictionary, sample->activity.stack, &seen, last_stack);
}

static void add_python_stack(struct sample *sample)
{
    struct target_process *process = sample->process;
    seen.count = 0;
    seen.is_cut = false;
    sample->is_in_python = sample->sampler->wants_stacks && process->has_python &&
                           python_read_stack(process->python, sample->thread->tid, &seen) && seen.count;
    if (!sample->is_in_python)
        return;
    layers_note_success(&sample->sampler->targets.layers, LAYER_PYTHON);
    add_seen_frames(sample);
}

static void add_native_stack(struct sample *sample, const struct thread_state *state)
{
    struct targets *targets = &sample->sampler->targets;
    struct target_process *process = sample->process;
    seen.count = 0;
    seen.is_cut = false;
    targets->native->unwind(process->native, state,
                            sample->is_in_python ? python_interpreter_code(process->python) : NULL, &seen);
    if (seen.count || sample->is_in_python)
        layers_note_success(&targets->layers, LAYER_NATIVE);
    add_seen_frames(sample);
}

static void count(struct sample *sample, uint32_t samples, double seconds)
{
    sample->thread->activity = profile_add_activity(&sample->sampler->builder.dictionary.items, sample->activity);
    slice_builder_count(sample->thread, samples, seconds);
}

static void collect_armed_sample(struct sampler *sampler, struct target_process *process, struct target_thread *thread,
                                 bool is_last_try)
{
    struct thread_state state;
    enum perf_outcome outcome = perf_sampler_collect(sampler->targets.perf, thread->perf, is_last_try, &state);
    if (outcome == PERF_PENDING)
        return;
    struct sample sample = {sampler, process, thread, 0, thread->armed_activity, thread->armed_in_python};
    /* Another thread's exec may have closed the layers meanwhile. */
    if (outcome == PERF_SAMPLED && process->native && (process->has_python || !sample.is_in_python))
        add_native_stack(&sample, &state);
    else if (outcome == PERF_IN_KERNEL)
        sample.activity.flags |= ACTIVITY_IN_KERNEL;
    thread->is_armed = false;
    count(&sample, thread->armed_count.samples, thread->armed_count.seconds);
}

static void collect_armed_samples(struct sampler *sampler, bool is_last_try)
{
    ARRAY_EACH (process, sampler->targets.processes)
        ARRAY_EACH (thread, (*process)->threads)
            if (thread->is_armed)
                collect_armed_sample(sampler, *process, thread, is_last_try);
}

static void await_armed_samples(struct sampler *sampler)
{
    perf_sampler_await(sampler->targets.perf);
    collect_armed_samples(sampler, false);
}

static double switches_per_second(const struct target_thread *thread, double now)
{
    const struct thread_counters *life = &thread->counters;
    if (thread->found < now || life->switches < FEWEST_TELLING_SWITCHES)
        return thread->switches_per_second;
    return (double)life->switches / ((double)(life->run_nanoseconds + life->queue_nanoseconds) * 1e-9);
}

static void sample_running(struct sample *sample, double seconds)
{
    struct target_process *process = sample->process;
    struct target_thread *thread = sample->thread;
    add_python_stack(sample);
    if (process->has_python && python_gil_holder(process->python) == thread->tid)
        sample->activity.flags |= ACTIVITY_HOLDS_GIL;
    /* A thread that has gone on to other bytecode is in no extension for long enough that a native stack would fit. */
    bool wants_native =
        process->native && (!sample->is_in_python || python_is_at_same_instruction(process->python, thread->tid));
    thread->is_armed = wants_native && perf_sampler_arm(sample->sampler->targets.perf, &thread->perf, thread->tid,
                                                        switches_per_second(thread, sample->now));
    /* A running thread's counters may stand still from one tick to the next. */
    thread->recheck_time = 0;
    if (!thread->is_armed) {
        count(sample, 1, seconds);
        return;
    }
    thread->armed_activity = sample->activity;
    thread->armed_in_python = sample->is_in_python;
    thread->armed_count = (struct slice_count){.samples = 1, .seconds = seconds};
}

static void name_wait(struct sample *sample, struct wait *wait)
{
    struct slice_builder *builder = &sample->sampler->builder;
    struct target_process *process;
    const struct target_thread *holder =
        wait->holder ? targets_find_thread(&sample->sampler->targets, wait->holder, &process) : NULL;
    if (holder)
        sample->activity.holder = holder->id ? holder->id : slice_builder_thread_id(builder, process, holder);
    if (holder && !*wait->target && process != sample->process)
        text_copy(wait->target, sizeof(wait->target), process->program);
    else if (holder && !*wait->target && holder->tid == process->pid)
        text_copy(wait->target, sizeof(wait->target), "the main thread");
    else if (holder && !*wait->target)
        snprintf(wait->target, sizeof(wait->target), "thread %d (%s)", (int)holder->tid, holder->name);
    sample->activity.wait = wait->kind;
    sample->activity.target = frames_add_masked_text(&builder->dictionary, wait->target);
}

static void add_blocked_native_stack(struct sample *sample, const struct system_call *call)
{
    static uint8_t stack[BLOCKED_STACK_BYTES];
    struct thread_state state = {.pc = call->pc, .sp = call->sp, .stack = stack};
    struct thread_counters counters;
    state.stack_size = address_space_read_some(&sample->process->space, call->sp, stack, sizeof(stack));
    /* A thread that has woken meanwhile may have written over the frames. */
    if (!targets_read_counters(sample->process, sample->thread, &counters) ||
        counters.switches != sample->thread->counters.switches)
        state.stack_size = 0;
    add_native_stack(sample, &state);
}

static void sample_blocked(struct sample *sample, const struct system_call *call, double seconds)
{
    struct target_process *process = sample->process;
    struct target_thread *thread = sample->thread;
    struct wait wait;
    add_python_stack(sample);
    wait_describe(sample->sampler->targets.waits,
                  &(struct blocked_thread){process->pid, thread->tid, call, &process->space, &thread->stat_fd,
                                           &thread->schedstat_fd, thread->counters.switches},
                  sample->now, &wait);
    pid_t gil_holder = process->has_python ? python_gil_holder(process->python) : 0;
    if (gil_holder == thread->tid)
        sample->activity.flags |= ACTIVITY_HOLDS_GIL;
    else if (process->has_python && wait.futex && python_is_gil_futex(process->python, wait.futex))
        wait = (struct wait){WAIT_GIL, .holder = gil_holder, .may_change = true};
    if (process->native && call->state != CALL_UNKNOWN && wait.kind != WAIT_GIL)
        add_blocked_native_stack(sample, call);
    name_wait(sample, &wait);
    double pause = fmax((sample->now - thread->last_ran) * RECHECK_SHARE, SHORTEST_RECHECK_SECONDS);
    thread->recheck_time = wait.may_change ? sample->now + fmin(pause, LONGEST_RECHECK_SECONDS) : INFINITY;
    count(sample, 1, seconds);
}

/* The thread stays in the list until it is reaped, or it would be found again at each tick. */
static void stop_sampling(struct sample *sample)
{
    slice_builder_take_thread(&sample->sampler->builder, sample->thread, true);
    sample->thread->activity = 0;
    sample->thread->recheck_time = INFINITY;
}

static void sample_thread(struct sample *sample, double seconds)
{
    struct target_process *process = sample->process;
    struct target_thread *thread = sample->thread;
    struct system_call call;
    struct process_stat stat = {0};
    if (process->is_jobmeter) {
        stop_sampling(sample);
        return;
    }
    slice_builder_follow_names(&sample->sampler->builder, process, thread);
    access_read_call(&process->access, thread->tid, &thread->syscall_fd, &call);
    bool may_have_left = call.state == CALL_UNKNOWN || (call.state != CALL_RUNNING && !call.sp);
    if (may_have_left && (!targets_read_stat(process, thread, &stat) || stat.state == 'Z' || stat.state == 'X')) {
        stop_sampling(sample);
    } else if (call.state == CALL_RUNNING || stat.state == 'R') {
        sample_running(sample, seconds);
    } else {
        sample_blocked(sample, &call, seconds);
    }
}

/* The counters of a thread that has been woken move only when it gets a CPU. */
static bool is_queued(const struct target_process *process, struct target_thread *thread, double now)
{
    struct process_stat stat;
    double usual_delay = (double)thread->counters.queue_nanoseconds * 1e-9 / (double)thread->counters.switches;
    return thread->activity && usual_delay > NOTABLE_QUEUE_SECONDS &&
           now - thread->last_ran < usual_delay * LOOKING_BY_QUEUE && targets_read_stat(process, thread, &stat) &&
           stat.state == 'R';
}

static void sample_process(struct sampler *sampler, struct target_process *process, double now, double seconds)
{
    bool is_prepared = false;
    targets_update_threads(&sampler->targets, process, now);
    ARRAY_EACH (thread, process->threads) {
        if (thread->is_armed && (thread->is_gone || thread->has_moved))
            collect_armed_sample(sampler, process, thread, true);
        if (thread->perf)
            perf_sampler_spare(sampler->targets.perf, thread->perf, thread->switches_per_second);
        if (thread->is_gone) {
            slice_builder_take_thread(&sampler->builder, thread, true);
        } else if (thread->is_armed) {
            /* It has had no CPU since it was armed, so the sample to come stands for this tick too. */
            thread->armed_count.samples++;
            thread->armed_count.seconds += seconds;
        } else if (thread->has_moved || now >= thread->recheck_time || is_queued(process, thread, now)) {
            if (!is_prepared)
                targets_prepare_process(&sampler->targets, process, now);
            is_prepared = true;
            if (sampler->targets.perf && perf_sampler_is_full(sampler->targets.perf))
                await_armed_samples(sampler);
            sample_thread(&(struct sample){sampler, process, thread, now}, seconds);
        } else if (thread->activity) {
            slice_builder_count(thread, 1, seconds);
        }
    }
}

void sampler_tick(struct sampler *sampler, double now, double seconds)
{
    struct targets *targets = &sampler->targets;
    collect_armed_samples(sampler, false);
    targets_discover(targets, now);
    /* A thread may wait for a new process, which can be named only once its threads are known. */
    ARRAY_EACH (process, targets->processes)
        if (!(*process)->threads.count)
            targets_update_threads(targets, *process, now);
    ARRAY_EACH (process, targets->processes)
        sample_process(sampler, *process, now, seconds);
    if (targets->perf)
        await_armed_samples(sampler);
    targets_remove_gone(targets, now);
    if (targets->processes.count)
        layers_note_success(&targets->layers, LAYER_WAITS);
    sampler->builder.slice.ticks++;
    sampler->builder.slice.end = now;
}

const struct profile_slice *sampler_end_slice(struct sampler *sampler)
{
    collect_armed_samples(sampler, true);
    ARRAY_EACH (process, sampler->targets.processes)
        ARRAY_EACH (thread, (*process)->threads)
            slice_builder_take_thread(&sampler->builder, thread, false);
    return &sampler->builder.slice;
}

void sampler_begin_slice(struct sampler *sampler, bool empties_dictionary)
{
    struct profile_slice *slice = &sampler->builder.slice;
    slice->start = slice->end;
    slice->ticks = 0;
    slice->threads.count = slice->counts.count = 0;
    if (!empties_dictionary)
        return;
    frames_begin_generation(&sampler->builder.dictionary);
    ARRAY_EACH (process, sampler->targets.processes) {
        ARRAY_EACH (thread, (*process)->threads) {
            thread->id = thread->activity = 0;
            thread->recheck_time = 0;
        }
    }
}
