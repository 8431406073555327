/* Each round has a recording of its own. One stands for the run in the charts and findings. */
#include "store/load.h"

#include "base/json.h"
#include "model/records.h"

static int by_length(const void *a, const void *b)
{
    const struct node *left = a, *right = b;
    return (left->seconds > right->seconds) - (left->seconds < right->seconds);
}

static int in_order(const void *a, const void *b)
{
    return ((const struct node *)a)->round - ((const struct node *)b)->round;
}

/* The one that failed, since its findings say why; or else the one of middle length. */
static int round_to_show(struct run *run)
{
    const struct node *last = &run->nodes.items[run->nodes.count - 1];
    if (last->round < 0 || last->state != RUN_COMPLETE ||
        json_int_at(records_first(last->records, RECORD_END), "exit_code", 0))
        return last->round;
    size_t first = 0;
    while (run->nodes.items[first].round < 0)
        first++;
    qsort(run->nodes.items + first, run->nodes.count - first, sizeof(*run->nodes.items), by_length);
    return run->nodes.items[first + (run->nodes.count - first - 1) / 2].round;
}

void run_set_other_rounds_aside(struct run *run)
{
    ARRAY_EACH (node, run->nodes)
        if (!node->round)
            return;
    qsort(run->nodes.items, run->nodes.count, sizeof(*run->nodes.items), in_order);
    int shown = round_to_show(run);
    size_t kept = 0;
    ARRAY_EACH (node, run->nodes) {
        if (node->round == shown)
            run->nodes.items[kept++] = *node;
        else
            *ARRAY_PUSH(run->other_rounds) = *node;
    }
    run->nodes.count = kept;
}
