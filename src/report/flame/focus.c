#include "report/flame/focus.h"

#include "base/text.h"

#include <math.h>

/* A thread with less than this share of the leading thread's time only passed through the code. */
#define NOTABLE_SHARE 0.1

static uint32_t find_frame(const struct call_tree *tree, const struct summary_code *code)
{
    char *name = code->own ? call_tree_function_name(text_or(code->function, "")) : xstrdup(text_or(code->program, ""));
    uint32_t found = 0;
    for (uint32_t id = 1; id <= item_set_size(&tree->frames) && !found; id++) {
        const struct tree_frame *frame = item_set_at(&tree->frames, id);
        if (frame->kind == (code->own ? FRAME_OWN : FRAME_PROGRAM) &&
            text_equal(call_tree_text(tree, frame->name), name) &&
            (!code->file || text_equal(call_tree_text(tree, frame->source), code->file)))
            found = id;
    }
    free(name);
    return found;
}

/* A finding is about the innermost of the user's own frames, so a further one ends its part of the tree. */
static bool *find_stacks(const struct call_tree *tree, uint32_t frame)
{
    bool *is_inside = xcalloc((size_t)item_set_size(&tree->stacks) + 1, sizeof(*is_inside));
    for (uint32_t id = 1; id <= item_set_size(&tree->stacks); id++) {
        const struct tree_stack *stack = item_set_at(&tree->stacks, id);
        bool is_own = ((const struct tree_frame *)item_set_at(&tree->frames, stack->frame))->kind == FRAME_OWN;
        is_inside[id] = stack->frame == frame || (is_inside[stack->caller] && !is_own);
    }
    return is_inside;
}

static double seconds_in_span(const float *seconds, const struct window_edges *edges,
                              const struct summary_finding *finding)
{
    double sum = 0;
    for (size_t i = 0; i + 1 < edges->count; i++)
        if (!(edges->items[i + 1] <= finding->start_seconds) && !(edges->items[i] >= finding->end_seconds))
            sum += seconds[i];
    return sum;
}

static bool is_of_ranks(const struct tree_thread *thread, const struct integers *ranks)
{
    ARRAY_EACH (rank, *ranks)
        if (thread->rank == (uint32_t)*rank)
            return true;
    return !ranks->count;
}

static void choose_threads(struct focus *focus, const struct summary_finding *finding, const struct call_tree *tree,
                           const struct window_edges *edges, const bool *is_inside)
{
    size_t count = item_set_size(&tree->threads);
    double *seconds = xcalloc(count + 1, sizeof(*seconds)), most = 0;
    struct integers ranks = ranks_of_finding(finding);
    for (uint32_t id = 1; id <= item_set_size(&tree->rows); id++) {
        const struct tree_row *row = item_set_at(&tree->rows, id);
        if (row->state != focus->state || !is_inside[row->stack] ||
            !is_of_ranks(item_set_at(&tree->threads, row->thread), &ranks))
            continue;
        seconds[row->thread] +=
            seconds_in_span(call_tree_seconds(tree, id), edges, finding) / tree->thread_counts.items[row->thread - 1];
        most = fmax(most, seconds[row->thread]);
    }
    for (uint32_t id = 1; id <= count; id++)
        if (seconds[id] > NOTABLE_SHARE * most)
            *ARRAY_PUSH(focus->threads) = id;
    free(ranks.items);
    free(seconds);
}

struct focus focus_of_finding(const struct summary_finding *finding, const struct call_tree *tree,
                              const struct window_edges *edges)
{
    static const enum tree_state for_work[] = {STATE_RUNNING, STATE_WAITING, STATE_IDLE};
    static const enum tree_state for_wait[] = {STATE_WAITING, STATE_IDLE, STATE_RUNNING};
    struct focus focus = {.frame = finding->code.count ? find_frame(tree, finding->code.items) : 0};
    bool *is_inside = find_stacks(tree, focus.frame);
    for (size_t i = 0; focus.frame && !focus.threads.count && i < STATE_COUNT; i++) {
        focus.state = (finding->wait.exists ? for_wait : for_work)[i];
        choose_threads(&focus, finding, tree, edges, is_inside);
    }
    free(is_inside);
    return focus;
}
