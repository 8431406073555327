#include "profile/slice_builder.h"

#include <math.h>

/* A thread that gets on a CPU less often than this is seen fairly. */
#define FEWEST_SWITCHES_PER_SECOND 20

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
    if (id != thread->id && thread->id)
        slice_builder_take_thread(builder, thread, true);
    thread->id = id;
}

void slice_builder_count(struct target_thread *thread, uint32_t samples, double seconds)
{
    struct slice_count *found = NULL;
    ARRAY_EACH (count, thread->counts)
        if (count->activity == thread->activity)
            found = count;
    if (!found)
        *(found = ARRAY_PUSH(thread->counts)) = (struct slice_count){thread->activity};
    found->samples += samples;
    found->seconds += seconds;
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

void slice_builder_take_thread(struct slice_builder *builder, struct target_thread *thread, bool has_ended)
{
    struct profile_slice *slice = &builder->slice;
    /* A thread that ends before its first sample in a slice still has its end recorded. */
    if (!thread->counts.count && has_ended && thread->activity)
        *ARRAY_PUSH(thread->counts) = (struct slice_count){thread->activity};
    if (!thread->counts.count)
        return;
    double ran = (double)(thread->counters.run_nanoseconds - thread->counters_at_slice.run_nanoseconds);
    double queued = (double)(thread->counters.queue_nanoseconds - thread->counters_at_slice.queue_nanoseconds);
    agree_with_counters(builder, thread, (ran + queued) * 1e-9);
    *ARRAY_PUSH(slice->threads) = (struct slice_thread){
        .thread = thread->id,
        .first_count = slice->counts.count,
        .count_count = thread->counts.count,
        .last_activity = thread->activity,
        .has_ended = has_ended,
        .last_ran = thread->last_ran,
        .queued_share = queued > 0 && ran >= 0 ? queued / (ran + queued) : 0,
    };
    ARRAY_EACH (count, thread->counts)
        *ARRAY_PUSH(slice->counts) = *count;
    thread->counts.count = 0;
    thread->counters_at_slice = thread->counters;
}
