#include "profile/sampler.h"

#include "base/text.h"
#include "model/names.h"
#include "profile/growth.h"
#include "profile/running.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define BLOCKED_STACK_BYTES 32768
/* A wait that can change is described again after this long, or after a quarter of its length so far. */
#define SHORTEST_RECHECK_SECONDS 0.5
#define LONGEST_RECHECK_SECONDS 30.0
#define RECHECK_SHARE 0.25
/* Where threads queue for a CPU at least this long, a sleeping one is looked at for so many times the usual delay. */
#define NOTABLE_QUEUE_SECONDS 0.0005
#define LOOKING_BY_QUEUE 100

void sampler_open(struct sampler *sampler, bool wants_stacks, const struct native_layer *native, double now)
{
    *sampler = (struct sampler){
        .builder = {.dictionary.generation = 1, .slice = {.start = now, .end = now}},
        .wants_stacks = wants_stacks,
    };
    address_space_limit_stack_growth();
    targets_open(&sampler->targets, native);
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
        snprintf(wait->target, sizeof(wait->target), TARGET_THREAD "%d (%s)", (int)holder->tid, holder->name);
    sample->activity.wait = wait->kind;
    sample->activity.flags |= wait->has_alternative ? ACTIVITY_HAS_ALTERNATIVE : 0;
    sample->activity.flags |= wait->writes ? ACTIVITY_WRITES : 0;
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
    sample_add_native_stack(sample, &state);
}

static void sample_blocked(struct sample *sample, const struct system_call *call, double seconds)
{
    struct target_process *process = sample->process;
    struct target_thread *thread = sample->thread;
    struct wait wait;
    thread->native_activity = thread->running_samples = 0;
    sample_add_python_stack(sample, call->state == CALL_UNKNOWN || call->number == SYS_futex);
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
    /* An interpreter may lie in mappings that are not read yet, or may have finished starting since the last look. */
    wait.may_change |= !process->has_python && (process->space.is_suspect || python_is_starting(process->python));
    double pause = fmax((sample->now - thread->last_ran) * RECHECK_SHARE, SHORTEST_RECHECK_SECONDS);
    thread->recheck_time = wait.may_change ? sample->now + fmin(pause, LONGEST_RECHECK_SECONDS) : INFINITY;
    sample_count(sample, 1, seconds);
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
        running_sample(sample, seconds);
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
            running_collect(sampler, process, thread, true);
        if (thread->perf && thread->has_moved)
            perf_sampler_spare(sampler->targets.perf, thread->perf, thread->sleeps.per_second);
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
                running_await(sampler);
            sample_thread(&(struct sample){sampler, process, thread, now}, seconds);
        } else if (thread->activity) {
            slice_builder_count(thread, 1, seconds);
        }
    }
}

void sampler_tick(struct sampler *sampler, double now, double seconds)
{
    struct targets *targets = &sampler->targets;
    running_collect_all(sampler, false);
    targets_discover(targets, now);
    /* A thread may wait for a new process, which can be named only once its threads are known. */
    ARRAY_EACH (process, targets->processes)
        if (!(*process)->threads.count)
            targets_update_threads(targets, *process, now);
    ARRAY_EACH (process, targets->processes)
        sample_process(sampler, *process, now, seconds);
    if (targets->perf)
        running_await(sampler);
    targets_remove_gone(targets, now);
    growth_look(sampler, now);
    if (targets->processes.count)
        layers_note_success(&targets->layers, LAYER_WAITS);
    sampler->builder.slice.ticks++;
    sampler->builder.slice.end = now;
}

const struct profile_slice *sampler_end_slice(struct sampler *sampler)
{
    running_collect_all(sampler, true);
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
    free(sampler->empty_stacks.items);
    memset(&sampler->empty_stacks, 0, sizeof(sampler->empty_stacks));
    ARRAY_EACH (process, sampler->targets.processes) {
        ARRAY_EACH (thread, (*process)->threads) {
            thread->id = thread->activity = thread->native_activity = 0;
            thread->recheck_time = 0;
        }
    }
}
