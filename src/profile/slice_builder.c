#include "profile/slice_builder.h"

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

void slice_builder_count(struct target_thread *thread, double seconds)
{
    struct slice_count *found = NULL;
    ARRAY_EACH (count, thread->counts)
        if (count->activity == thread->activity)
            found = count;
    if (!found)
        *(found = ARRAY_PUSH(thread->counts)) = (struct slice_count){thread->activity};
    found->samples++;
    found->seconds += seconds;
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
