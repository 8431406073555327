#include "report/profile/trace_activities.h"

#include "analysis/profile/meaning.h"
#include "report/profile/shown_stack.h"

static struct trace_sample intern_stack(struct trace_writer *writer, const struct profile_dictionary *dictionary,
                                        profile_id activity, bool is_queued)
{
    struct shown_stack stack = shown_stack_of(dictionary, activity, is_queued);
    struct trace_names frames = {0};
    struct buffer name = {0};
    shown_stack_fill_if_empty(&stack);
    ARRAY_EACH (frame, stack) {
        buffer_truncate(&name, 0);
        shown_frame_append(&name, dictionary, frame);
        *ARRAY_PUSH(frames) = trace_frame(writer, buffer_text(&name));
    }
    struct trace_sample sample = {.name = trace_name(writer, buffer_text(&name))};
    sample.callstack = trace_callstack(writer, frames.items, frames.count);
    buffer_free(&name);
    free(frames.items);
    shown_stack_free(&stack);
    return sample;
}

const struct traced_activity *traced_activities_find(struct traced_activities *known, struct trace_writer *writer,
                                                     const struct profile_dictionary *dictionary, profile_id id,
                                                     bool was_queued)
{
    while (known->count <= id)
        *ARRAY_PUSH(*known) = (struct traced_activity){0};
    struct traced_activity *activity = &known->items[id];
    if (was_queued && !activity->stacks[1].callstack)
        activity->stacks[1] = intern_stack(writer, dictionary, id, true);
    if (activity->stacks[0].callstack)
        return activity;
    activity->wait = activity_wait(dictionary, id).kind;
    activity->stacks[0] = intern_stack(writer, dictionary, id, false);
    struct shown_stack code = shown_stack_of_code(dictionary, id);
    activity->has_whole_stack = code.count && code.items[0].frame;
    ARRAY_EACH (frame, code)
        if (frame->frame && origin_is_own(origin_of(frame_names(dictionary, frame->frame), known->python_prefixes)))
            *ARRAY_PUSH(activity->own_functions) = trace_name(writer, frame->name);
    shown_stack_free(&code);
    return activity;
}

void traced_activities_clear(struct traced_activities *known)
{
    ARRAY_EACH (activity, *known)
        free(activity->own_functions.items);
    free(known->items);
    *known = (struct traced_activities){.python_prefixes = known->python_prefixes};
}
