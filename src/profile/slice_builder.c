#include "profile/slice_builder.h"

#include <math.h>

/* A thread that gets on a CPU less often than this is seen fairly. */
#define FEWEST_SWITCHES_PER_SECOND 20
#define YOUNG_NANOSECONDS 10000000

profile_id slice_builder_thread_id(struct slice_builder *builder, const struct target_process *process,
                                   const struct target_thread *thread)
{
    struct sampler_dictionary *dictionary = &builder->dictionary;
    return profile_add_thread(&dictionary->items,
                              (struct profile_thread){(uint32_t)process->rank, (uint32_t)process->pid,
                                                      (uint32_t)thread->tid,
                                                      frames_add_masked_text(dictionary, process->program),
                                                      frames_add_masked_text(dictionary, thread->name)});
}

void slice_builder_follow_names(struct slice_builder *builder, const struct target_process *process,
                                struct target_thread *thread)
{
    profile_id id = slice_builder_thread_id(builder, process, thread);
    if (id != thread->id && thread->id) {
        slice_builder_take_thread(builder, thread, true);
        thread->native_activity = 0;
    }
    thread->id = id;
}

void slice_builder_add(struct target_thread *thread, struct slice_count more)
{
    struct slice_count *found = NULL;
    ARRAY_EACH (count, thread->counts)
        if (count->activity == more.activity)
            found = count;
    if (!found)
        *(found = ARRAY_PUSH(thread->counts)) = (struct slice_count){more.activity};
    found->samples += more.samples;
    found->seconds += more.seconds;
}

void slice_builder_count(struct target_thread *thread, uint32_t samples, double seconds)
{
    slice_builder_add(thread, (struct slice_count){thread->activity, samples, seconds});
}

static bool is_running(const struct slice_builder *builder, const struct slice_count *count)
{
    return profile_activity(&builder->dictionary.items, count->activity)->wait == WAIT_NONE;
}

/*
 * The kernel serves our timer together with a thread's own, and gives us a CPU most readily when a thread leaves it. So
 * ticks do not meet a thread of short naps at random. The scheduler's counters are exact, and the samples are weighted
 * to agree with them. No weight changes by more than a factor of two, and what is left over goes to the next slice.
 */
static void agree_with_counters(const struct slice_builder *builder, struct target_thread *thread, double runnable)
{
    double running = 0, waiting = 0;
    ARRAY_EACH (count, thread->counts)
        *(is_running(builder, count) ? &running : &waiting) += count->seconds;
    double all = running + waiting, deficit = thread->running_deficit + runnable - running;
    double switches = (double)(thread->counters.switches - thread->counters_at_slice.switches);
    thread->running_deficit = 0;
    /* The counters lack the time that a hypervisor steals, which must not pass for a busy thread's waiting. */
    if (switches < FEWEST_SWITCHES_PER_SECOND * fmax(all, 1) || (deficit < 0 && runnable > all / 2))
        return;
    double moved = fmin(fmax(deficit, -fmin(running / 2, waiting)), fmin(running, waiting / 2));
    thread->running_deficit = fmin(fmax(deficit - moved, -all / 4), all / 4);
    if (running > 0 && waiting > 0)
        ARRAY_EACH (count, thread->counts)
            count->seconds *= 1 + (is_running(builder, count) ? moved / running : -moved / waiting);
}

/* `ran` and `queued` are the counters' seconds in this slice. */
static double queued_share(const struct slice_builder *builder, const struct target_thread *thread, double ran,
                           double queued)
{
    const struct thread_counters *life = &thread->counters;
    struct slice_count all = {0};
    bool has_waited = false;
    ARRAY_EACH (count, thread->counts) {
        all.samples += count->samples;
        all.seconds += count->seconds;
        has_waited |= !is_running(builder, count);
    }
    /* A time in the queue is counted only when it ends. */
    bool may_be_queued = life->run_nanoseconds < YOUNG_NANOSECONDS || life->queue_nanoseconds > life->run_nanoseconds;
    if (builder->has_seen_counters && may_be_queued && !has_waited && all.samples > 2 && ran + queued < all.seconds / 2)
        return 1 - ran / all.seconds;
    if (ran + queued == 0) {
        ran = (double)life->run_nanoseconds;
        queued = (double)life->queue_nanoseconds;
    }
    return queued > 0 ? queued / (ran + queued) : 0;
}

void slice_builder_take_thread(struct slice_builder *builder, struct target_thread *thread, bool has_ended)
{
    struct profile_slice *slice = &builder->slice;
    /* A thread that ends before its first sample in a slice still has its end recorded. */
    if (!thread->counts.count && has_ended && thread->activity)
        *ARRAY_PUSH(thread->counts) = (struct slice_count){thread->activity};
    if (!thread->counts.count)
        return;
    const struct thread_counters *now = &thread->counters, *before = &thread->counters_at_slice;
    /* The counters fall when another thread calls exec, and so takes over this one's number. */
    double ran = fmax((double)now->run_nanoseconds - (double)before->run_nanoseconds, 0) * 1e-9;
    double queued = fmax((double)now->queue_nanoseconds - (double)before->queue_nanoseconds, 0) * 1e-9;
    builder->has_seen_counters |= now->switches > 0;
    agree_with_counters(builder, thread, ran + queued);
    *ARRAY_PUSH(slice->threads) = (struct slice_thread){
        .thread = thread->id,
        .first_count = slice->counts.count,
        .count_count = thread->counts.count,
        .last_activity = thread->activity,
        .has_ended = has_ended,
        .last_ran = thread->last_ran,
        .queued_share = queued_share(builder, thread, ran, queued),
    };
    ARRAY_EACH (count, thread->counts)
        *ARRAY_PUSH(slice->counts) = *count;
    thread->counts.count = 0;
    thread->counters_at_slice = thread->counters;
}
