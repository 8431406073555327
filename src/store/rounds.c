/* Each round has a recording of its own. One stands for the run in the charts and findings. */
#include "store/load.h"

#include "base/sort.h"
#include "model/ranks.h"

#include <limits.h>
#include <math.h>

struct round {
    int number;
    double seconds; /* This is the time of the round's longest node. */
    size_t nodes;
    bool has_failed;
};

static int by_length(const void *a, const void *b)
{
    const struct round *left = a, *right = b;
    return compare_numbers(left->seconds, right->seconds);
}

static struct round round_numbered(const struct run *run, int number)
{
    struct round round = {number};
    ARRAY_EACH (node, run->nodes) {
        if (node->round == number) {
            round.seconds = fmax(round.seconds, node->seconds);
            round.nodes++;
            round.has_failed |= node->state != RUN_COMPLETE || ranks_have_failure(&node->records);
        }
    }
    return round;
}

static int last_warm_up(const struct run *run)
{
    int last = INT_MIN;
    ARRAY_EACH (node, run->nodes)
        last = node->round > last ? node->round : last;
    return last;
}

/* Returns the first round that failed or lost a node, since its findings say why, or else the one of middle length. */
static int round_to_show(const struct run *run)
{
    ARRAY(struct round) rounds = {0};
    size_t most_nodes = 0;
    for (int number = 0; (number = run_next_round(run, number));) {
        struct round round = round_numbered(run, number);
        *ARRAY_PUSH(rounds) = round;
        most_nodes = round.nodes > most_nodes ? round.nodes : most_nodes;
    }
    if (!rounds.count)
        return last_warm_up(run);
    int shown = 0;
    ARRAY_EACH (round, rounds)
        if (!shown && (round->has_failed || round->nodes < most_nodes))
            shown = round->number;
    ARRAY_SORT(rounds, by_length);
    shown = shown ? shown : rounds.items[(rounds.count - 1) / 2].number;
    free(rounds.items);
    return shown;
}

void run_set_other_rounds_aside(struct run *run)
{
    ARRAY_EACH (node, run->nodes)
        if (!node->round)
            return;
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
