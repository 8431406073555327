#include "report/flame/prune.h"

#include "base/sort.h"

/* Idle threads have most of many jobs' time, and are shown only on request. */
#define IDLE_WEIGHT 0.1

static uint32_t view_of(struct item_set *views, const struct call_tree *tree, const struct tree_row *row)
{
    const struct tree_thread *thread = item_set_at(&tree->threads, row->thread);
    uint32_t key[] = {thread->rank, row->state};
    return item_set_add(views, key, sizeof(key));
}

/* A stack weighs by its share of the graphs that show it, so the one rank that differs from the rest keeps its own. */
static double *weigh_stacks(const struct call_tree *tree)
{
    size_t rows = item_set_size(&tree->rows);
    double *weights = xcalloc((size_t)item_set_size(&tree->stacks) + 1, sizeof(*weights));
    double *view_seconds = xcalloc(rows + 1, sizeof(*view_seconds));
    struct item_set views = {0};
    for (uint32_t id = 1; id <= rows; id++)
        view_seconds[view_of(&views, tree, item_set_at(&tree->rows, id))] += call_tree_row_total(tree, id);
    for (uint32_t id = 1; id <= rows; id++) {
        const struct tree_row *row = item_set_at(&tree->rows, id);
        double seconds = call_tree_row_total(tree, id), whole = view_seconds[view_of(&views, tree, row)];
        if (seconds > 0)
            weights[row->stack] += seconds / whole * (row->state == STATE_IDLE ? IDLE_WEIGHT : 1);
    }
    for (uint32_t id = item_set_size(&tree->stacks); id; id--)
        weights[((const struct tree_stack *)item_set_at(&tree->stacks, id))->caller] += weights[id];
    item_set_free(&views);
    free(view_seconds);
    return weights;
}

struct weighed_stack {
    double weight;
    uint32_t id;
};

/* A caller weighs at least as much as its callee and has a lower number, so it comes first. */
static int heaviest_first(const void *a, const void *b)
{
    const struct weighed_stack *left = a, *right = b;
    return left->weight != right->weight ? compare_numbers(right->weight, left->weight)
                                         : compare_numbers(left->id, right->id);
}

void call_tree_prune(struct call_tree *tree, size_t count)
{
    size_t stacks = item_set_size(&tree->stacks);
    if (stacks <= count)
        return;
    double *weights = weigh_stacks(tree);
    ARRAY(struct weighed_stack) order = {0};
    for (uint32_t id = 1; id <= stacks; id++)
        *ARRAY_PUSH(order) = (struct weighed_stack){weights[id], id};
    ARRAY_SORT(order, heaviest_first);
    bool *keeps = xcalloc(stacks + 1, sizeof(*keeps));
    for (size_t i = 0; i < count; i++)
        keeps[order.items[i].id] = true;
    struct call_tree pruned = {tree->windows};
    call_tree_join(&pruned, tree, keeps);
    call_tree_free(tree);
    *tree = pruned;
    free(keeps);
    free(order.items);
    free(weights);
}
