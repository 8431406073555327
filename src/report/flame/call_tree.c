#include "report/flame/call_tree.h"

#include <string.h>

#define MARK_LIGHT_CALLS "[light calls]"

uint32_t call_tree_add_text(struct call_tree *tree, const char *text)
{
    return *text ? item_set_add(&tree->texts, text, strlen(text) + 1) : 0;
}

const char *call_tree_text(const struct call_tree *tree, uint32_t text)
{
    return text ? item_set_at(&tree->texts, text) : "";
}

uint32_t call_tree_add_frame(struct call_tree *tree, const char *name, const char *source, enum tree_frame_kind kind)
{
    struct tree_frame frame = {call_tree_add_text(tree, name), .kind = kind};
    frame.source = call_tree_add_text(tree, source);
    return item_set_add(&tree->frames, &frame, sizeof(frame));
}

uint32_t call_tree_add_stack(struct call_tree *tree, uint32_t caller, uint32_t frame)
{
    return item_set_add(&tree->stacks, &(struct tree_stack){caller, frame}, sizeof(struct tree_stack));
}

uint32_t call_tree_add_threads(struct call_tree *tree, struct tree_thread thread, uint32_t count)
{
    uint32_t number;
    if (item_set_add_new(&tree->threads, &thread, sizeof(thread), &number))
        ARRAY_PUSH(tree->thread_counts);
    tree->thread_counts.items[number - 1] += count;
    return number;
}

uint32_t call_tree_add_row(struct call_tree *tree, struct tree_row row)
{
    uint32_t number;
    if (item_set_add_new(&tree->rows, &row, sizeof(row), &number)) {
        tree->seconds.count += tree->windows;
        ARRAY_RESERVE(tree->seconds, tree->seconds.count);
    }
    return number;
}

void call_tree_add_line(struct call_tree *tree, struct tree_line line, double seconds)
{
    uint32_t number;
    if (item_set_add_new(&tree->lines, &line, sizeof(line), &number))
        ARRAY_PUSH(tree->line_seconds);
    tree->line_seconds.items[number - 1] += seconds;
}

float *call_tree_seconds(const struct call_tree *tree, uint32_t row)
{
    return tree->seconds.items + (row - 1) * tree->windows;
}

double call_tree_row_total(const struct call_tree *tree, uint32_t row)
{
    const float *seconds = call_tree_seconds(tree, row);
    double total = 0;
    for (size_t window = 0; window < tree->windows; window++)
        total += seconds[window];
    return total;
}

/* Returns each stack's new number. */
static uint32_t *join_stacks(struct call_tree *tree, const struct call_tree *more, const bool *keeps)
{
    uint32_t *stacks = xcalloc((size_t)item_set_size(&more->stacks) + 1, sizeof(*stacks));
    uint32_t *frames = xcalloc((size_t)item_set_size(&more->frames) + 1, sizeof(*frames));
    for (uint32_t id = 1; id <= item_set_size(&more->stacks); id++) {
        const struct tree_stack *stack = item_set_at(&more->stacks, id);
        const struct tree_frame *frame = item_set_at(&more->frames, stack->frame);
        if (keeps && !keeps[id]) {
            uint32_t mark = call_tree_add_frame(tree, MARK_LIGHT_CALLS, "", FRAME_MARK);
            bool is_outermost = !stack->caller || keeps[stack->caller];
            stacks[id] = is_outermost ? call_tree_add_stack(tree, stacks[stack->caller], mark) : stacks[stack->caller];
            tree->is_pruned = true;
            continue;
        }
        if (!frames[stack->frame])
            frames[stack->frame] = call_tree_add_frame(tree, call_tree_text(more, frame->name),
                                                       call_tree_text(more, frame->source), frame->kind);
        stacks[id] = call_tree_add_stack(tree, stacks[stack->caller], frames[stack->frame]);
    }
    free(frames);
    return stacks;
}

static uint32_t *join_threads(struct call_tree *tree, const struct call_tree *more)
{
    uint32_t *threads = xcalloc((size_t)item_set_size(&more->threads) + 1, sizeof(*threads));
    for (uint32_t id = 1; id <= item_set_size(&more->threads); id++) {
        struct tree_thread thread = *(const struct tree_thread *)item_set_at(&more->threads, id);
        thread.program = call_tree_add_text(tree, call_tree_text(more, thread.program));
        thread.name = call_tree_add_text(tree, call_tree_text(more, thread.name));
        thread.host = call_tree_add_text(tree, call_tree_text(more, thread.host));
        threads[id] = call_tree_add_threads(tree, thread, more->thread_counts.items[id - 1]);
    }
    return threads;
}

void call_tree_join(struct call_tree *tree, const struct call_tree *more, const bool *keeps)
{
    uint32_t *stacks = join_stacks(tree, more, keeps), *threads = join_threads(tree, more);
    bool halves = tree->windows < more->windows;
    for (uint32_t id = 1; id <= item_set_size(&more->rows); id++) {
        const struct tree_row *row = item_set_at(&more->rows, id);
        uint32_t joined =
            call_tree_add_row(tree, (struct tree_row){threads[row->thread], stacks[row->stack], row->state});
        const float *from = call_tree_seconds(more, id);
        float *to = call_tree_seconds(tree, joined);
        for (size_t window = 0; window < more->windows; window++)
            to[window >> halves] += from[window];
    }
    for (uint32_t id = 1; id <= item_set_size(&more->lines); id++) {
        const struct tree_line *line = item_set_at(&more->lines, id);
        if (!keeps || keeps[line->stack])
            call_tree_add_line(tree, (struct tree_line){stacks[line->stack], line->line},
                               more->line_seconds.items[id - 1]);
    }
    tree->is_pruned |= more->is_pruned;
    free(stacks);
    free(threads);
}

void call_tree_free(struct call_tree *tree)
{
    struct item_set *sets[] = {&tree->texts, &tree->frames, &tree->stacks, &tree->threads, &tree->rows, &tree->lines};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        item_set_free(sets[i]);
    free(tree->seconds.items);
    free(tree->line_seconds.items);
    free(tree->thread_counts.items);
    *tree = (struct call_tree){0};
}
