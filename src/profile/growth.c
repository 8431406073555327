#include "profile/growth.h"

#include "base/clock.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/ioctl.h>

#define TICKS_A_LOOK 4
#define FADING 0.9
#define FEWEST_RISEN_PAGES 32
/* With more faults than this for each page that it gains, a process mostly touches memory that it gives back. */
#define MOST_FAULTS_A_PAGE 2
/* This passes over a stray fault, and is still early in a run of them. */
#define FAULTS_A_SAMPLE 5
/* The kernel patches its code for the first such event and after the last, so one stays open through a pause. */
#define IDLE_EVENT_SECONDS 10.0
/* A Python stack shows where a fault was if it is read this soon, or if more faults follow within the other time. */
#define PROMPT_SECONDS 60e-6
#define LONGEST_CHECK_SECONDS 500e-6
#define PAUSE_SECONDS 20e-6

/* Returns the thread with the most new faults if the process has grown, or else NULL. */
static struct target_thread *look_at(struct target_process *process, double since)
{
    struct process_growth *growth = &process->growth;
    struct target_thread *busiest = NULL;
    double size = 0, faults = 0, most = 0;
    ARRAY_EACH (thread, process->threads) {
        struct process_stat stat;
        if (thread->last_ran <= since || !thread->activity || !targets_read_stat(process, thread, &stat))
            continue;
        double more = (double)stat.minor_faults - (double)thread->faults;
        thread->faults = stat.minor_faults;
        size = fmax(size, (double)stat.resident_pages);
        faults += fmax(more, 0);
        busiest = more > most ? thread : busiest;
        most = fmax(most, more);
    }
    /* What a process has at the first look is no growth. */
    if (growth->largest > 0) {
        double rise = fmax(size - growth->largest, 0);
        growth->recent_rise = FADING * growth->recent_rise + rise;
        growth->recent_faults = FADING * growth->recent_faults + faults;
        growth->unsampled_rise += rise;
    }
    growth->largest = fmax(growth->largest, size);
    bool keeps_most = growth->recent_faults <= MOST_FAULTS_A_PAGE * growth->recent_rise;
    return keeps_most && growth->unsampled_rise >= FEWEST_RISEN_PAGES ? busiest : NULL;
}

static void close_event(struct fault_watch *watch)
{
    if (watch->event.ring)
        perf_event_close(&watch->event);
    watch->tid = 0;
    watch->is_armed = false;
}

static bool may_have_event(const struct sampler *sampler, const struct target_thread *thread, bool *samples_kernel)
{
    return sampler->targets.perf &&
           perf_sampler_permits(sampler->targets.perf, thread->sleeps.per_second, samples_kernel);
}

static bool arm(struct sampler *sampler, const struct target_thread *thread)
{
    struct fault_watch *watch = &sampler->faults;
    bool samples_kernel;
    if (!may_have_event(sampler, thread, &samples_kernel))
        return false;
    if (watch->tid != thread->tid) {
        struct perf_event event;
        bool is_open = perf_event_attach_to_faults(&event, thread->tid, FAULTS_A_SAMPLE, samples_kernel);
        close_event(watch);
        if (!is_open)
            return false;
        watch->event = event;
        watch->tid = thread->tid;
    }
    if (!watch->is_armed)
        watch->is_armed = ioctl(watch->event.fd, PERF_EVENT_IOC_REFRESH, 1) == 0;
    return watch->is_armed;
}

/* `fault_time` is NAN if no fault is known yet. Returns whether the stack, if there is one, is that of a fault. */
static bool add_python_stack(struct sample *sample, double fault_time)
{
    struct process_stat before, after;
    double start = clock_monotonic();
    bool is_prompt = start >= fault_time && start - fault_time < PROMPT_SECONDS;
    if (!is_prompt && !targets_read_stat(sample->process, sample->thread, &before))
        return false;
    sample_add_python_stack(sample, true);
    if (is_prompt || !sample->is_in_python)
        return true;
    /* The pause also hands the CPU back to a thread that we have displaced. */
    clock_poll(NULL, 0, clock_monotonic() + PAUSE_SECONDS);
    return targets_read_stat(sample->process, sample->thread, &after) && after.minor_faults > before.minor_faults &&
           clock_monotonic() - start < LONGEST_CHECK_SECONDS;
}

/* Without a `fault` from the kernel, only a Python thread that happens to be faulting gives a sample. */
static void take_sample(struct sample sample, const struct perf_sample *fault)
{
    struct target_process *process = sample.process;
    if (!process->is_open || !sample.thread->id || !sample.thread->activity)
        return;
    targets_prepare_process(&sample.sampler->targets, process, sample.now);
    if (process->has_python && !add_python_stack(&sample, fault ? (double)fault->clock * 1e-9 : NAN))
        return;
    if (fault && process->native)
        sample_add_native_stack(&sample, &fault->state);
    sample.activity.flags |= ACTIVITY_TOUCHES_MEMORY;
    if (sample.activity.stack)
        slice_builder_add(
            sample.thread,
            (struct slice_count){profile_add_activity(&sample.sampler->builder.dictionary.items, sample.activity), 1});
}

static void look(struct sampler *sampler, double now)
{
    struct fault_watch *watch = &sampler->faults;
    struct sample chosen = {sampler, .now = now};
    ARRAY_EACH (process, sampler->targets.processes) {
        struct target_thread *thread = look_at(*process, watch->last_look);
        /* Each process so gets samples by its share of the growth. */
        if (thread && (!chosen.process || (*process)->growth.unsampled_rise > chosen.process->growth.unsampled_rise)) {
            chosen.process = *process;
            chosen.thread = thread;
        }
    }
    watch->last_look = now;
    if (!chosen.process)
        return;
    chosen.process->growth.unsampled_rise = 0;
    watch->last_growth = now;
    watch->polled_tid = arm(sampler, chosen.thread) ? 0 : chosen.thread->tid;
}

static void close_unwanted_event(struct sampler *sampler, double now)
{
    struct fault_watch *watch = &sampler->faults;
    struct target_process *process;
    const struct target_thread *thread = targets_find_thread(&sampler->targets, watch->tid, &process);
    bool samples_kernel;
    if (now - watch->last_growth > IDLE_EVENT_SECONDS || (thread && !may_have_event(sampler, thread, &samples_kernel)))
        close_event(watch);
}

void growth_look(struct sampler *sampler, double now)
{
    struct fault_watch *watch = &sampler->faults;
    struct sample sample = {sampler, .now = now};
    if (!sampler->wants_stacks)
        return;
    if (++watch->ticks % TICKS_A_LOOK == 0) {
        watch->polled_tid = 0;
        look(sampler, now);
    }
    if (watch->tid)
        close_unwanted_event(sampler, now);
    if (watch->polled_tid)
        sample.thread = targets_find_thread(&sampler->targets, watch->polled_tid, &sample.process);
    if (sample.thread && sample.thread->has_moved && sample.process->has_python)
        take_sample(sample, NULL);
}

int growth_descriptor(const struct sampler *sampler)
{
    return sampler->faults.is_armed ? sampler->faults.event.fd : -1;
}

void growth_collect(struct sampler *sampler)
{
    struct fault_watch *watch = &sampler->faults;
    struct perf_sample fault;
    struct sample sample = {sampler, .now = clock_monotonic()};
    enum perf_news news = perf_event_peek(&watch->event, &fault);
    sample.thread = targets_find_thread(&sampler->targets, watch->tid, &sample.process);
    if (news == PERF_NEWS_SAMPLE && sample.thread)
        take_sample(sample, &fault);
    perf_event_empty_ring(&watch->event);
    watch->is_armed = false;
    /* Only the end of its thread wakes an event without a sample. */
    if (news == PERF_NEWS_NONE)
        close_event(watch);
}
