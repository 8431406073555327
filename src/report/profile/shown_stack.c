#include "report/profile/shown_stack.h"

#include "base/text.h"

static void add_mark(struct shown_stack *stack, char *name)
{
    *ARRAY_PUSH(*stack) = (struct shown_frame){name};
}

struct shown_stack shown_stack_of_code(const struct profile_dictionary *dictionary, profile_id activity)
{
    const struct profile_activity *item = profile_activity(dictionary, activity);
    struct shown_stack stack = {0};
    if (item->flags & ACTIVITY_IS_CUT)
        add_mark(&stack, xstrdup(MARK_CUT));
    for (profile_id at = item->stack; at; at = profile_stack(dictionary, at)->caller)
        ARRAY_PUSH(stack);
    size_t place = stack.count;
    for (profile_id at = item->stack; at; at = profile_stack(dictionary, at)->caller) {
        profile_id frame = profile_stack(dictionary, at)->frame;
        stack.items[--place] = (struct shown_frame){frame_function_name(dictionary, frame), frame};
    }
    return stack;
}

char *shown_mark_of(const struct profile_activity *activity, struct activity_wait wait)
{
    if (wait.kind != WAIT_NONE)
        return xformat("[%s%s%s]", wait_kind_name(wait.kind), *wait.target ? ": " : "", wait.target);
    return activity->flags & ACTIVITY_IN_KERNEL ? xstrdup("[" KERNEL_WORD "]") : NULL;
}

struct shown_stack shown_stack_of(const struct profile_dictionary *dictionary, profile_id activity, bool is_queued)
{
    struct shown_stack stack = shown_stack_of_code(dictionary, activity);
    char *mark = is_queued ? xstrdup(MARK_QUEUED)
                           : shown_mark_of(profile_activity(dictionary, activity), activity_wait(dictionary, activity));
    if (mark)
        add_mark(&stack, mark);
    return stack;
}

void shown_stack_fill_if_empty(struct shown_stack *stack)
{
    if (!stack->count)
        add_mark(stack, xstrdup("[no stack]"));
}

void shown_stack_free(struct shown_stack *stack)
{
    ARRAY_EACH (frame, *stack)
        free(frame->name);
    free(stack->items);
    *stack = (struct shown_stack){0};
}

void shown_frame_append(struct buffer *out, const struct profile_dictionary *dictionary,
                        const struct shown_frame *shown)
{
    const struct profile_frame *frame = profile_frame(dictionary, shown->frame);
    buffer_add(out, shown->name);
    if (frame->file && frame->line)
        buffer_printf(out, " (%s:%u)", profile_text(dictionary, frame->file), frame->line);
    else if (frame->file)
        buffer_printf(out, " (%s)", profile_text(dictionary, frame->file));
    else if (frame->module && frame->function)
        buffer_printf(out, " (%s)", text_basename(profile_text(dictionary, frame->module)));
}
