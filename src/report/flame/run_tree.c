#include "report/flame/run_tree.h"

#include "base/parallel.h"
#include "base/progress.h"
#include "report/flame/prune.h"
#include "store/load.h"

#include <math.h>

#define MAX_WORKERS 16
#define MAX_WINDOWS 200
#define MIN_WINDOWS 25
/* A tree has a number for each row in each window. This many take 4 MB. */
#define MAX_CELLS 1000000
/* This is several times what a page holds, since a stack that is light on each node may be heavy on all together. */
#define STACKS_WHILE_SUMMING 40000
#define MAX_CELLS_WHILE_SUMMING 8000000

struct sum {
    struct call_tree *tree;
    struct tree_plan plan;
    ARRAY(const struct node *) nodes;
    struct progress progress;
    bool has_time, lacks_a_node;
};

/* A condensed node has given up its profile, which is then read into `loaded`. Returns NULL if that fails. */
static const struct profile *profile_of(const struct node *node, struct profile *loaded)
{
    struct error err = {0};
    if (node->source || node->series.count || node->profile.totals.count)
        return &node->profile;
    return load_profile(loaded, node->path, &err) == 0 ? loaded : NULL;
}

static void *make_tree(void *context, size_t index)
{
    const struct sum *sum = context;
    const struct node *node = sum->nodes.items[index];
    struct profile loaded = {0};
    const struct profile *profile = profile_of(node, &loaded);
    if (!profile)
        return NULL;
    struct call_tree tree = call_tree_of_node(profile, node->host, &sum->plan);
    profile_free(&loaded);
    return xmemdup(&tree, sizeof(tree));
}

static void join_tree(void *context, size_t index, void *result)
{
    struct sum *sum = context;
    struct call_tree *tree = sum->tree, *more = result;
    progress_show(&sum->progress, index + 1);
    sum->lacks_a_node |= !more;
    if (!more)
        return;
    sum->has_time |= more->seconds.count > 0;
    call_tree_join(tree, more, NULL);
    call_tree_free(more);
    free(more);
    size_t stacks = item_set_size(&tree->stacks);
    if (stacks > 2 * (size_t)STACKS_WHILE_SUMMING || tree->seconds.count > MAX_CELLS_WHILE_SUMMING)
        call_tree_prune(tree, stacks / 2 < STACKS_WHILE_SUMMING ? stacks / 2 : STACKS_WHILE_SUMMING);
}

static bool sum_nodes(struct sum *sum)
{
    sum->progress = progress_start("Reading profiles", sum->nodes.count);
    parallel_run(&(struct parallel_tasks){sum->nodes.count, make_tree, join_tree, sum}, MAX_WORKERS);
    progress_end(&sum->progress);
    free((void *)sum->nodes.items);
    return sum->has_time && !sum->lacks_a_node;
}

static void take_edges(struct window_edges *edges, const struct profile *profile)
{
    size_t count = profile->windows.all.count;
    double affordable = fmin(fmax(MAX_CELLS / (double)(profile->totals.count + 1), MIN_WINDOWS), MAX_WINDOWS);
    size_t step = (size_t)ceil((double)count / affordable);
    for (size_t i = 0; i < count; i += step)
        *ARRAY_PUSH(*edges) = profile->windows.all.items[i].from;
    if (count)
        *ARRAY_PUSH(*edges) = profile->windows.all.items[count - 1].to;
}

/* The windows are those of the longest node that has a profile, since they cover the others'. */
static void find_edges(struct window_edges *edges, const struct run *run)
{
    double longest = -1;
    ARRAY_EACH (node, run->nodes) {
        /* Each further try reads a file, so one that would gain under 1% is not made. */
        if (!(node->seconds > 1.01 * longest))
            continue;
        struct profile loaded = {0};
        const struct profile *profile = profile_of(node, &loaded);
        if (profile && profile->windows.all.count) {
            edges->count = 0;
            take_edges(edges, profile);
            longest = node->seconds;
        }
        profile_free(&loaded);
    }
}

static bool has_profile(const struct report *report)
{
    return report->run && report->summary->profile.exists && report->summary->profile.samples > 0;
}

bool call_tree_of_run(struct call_tree *tree, struct window_edges *edges, const struct report *report)
{
    if (has_profile(report))
        find_edges(edges, report->run);
    if (!edges->count)
        return false;
    tree->windows = edges->count - 1;
    struct sum sum = {tree, {*edges, .scale = 1}};
    rank_choice_make(&sum.plan.ranks, report->summary);
    ARRAY_EACH (node, report->run->nodes)
        *ARRAY_PUSH(sum.nodes) = node;
    bool is_whole = sum_nodes(&sum);
    rank_choice_free(&sum.plan.ranks);
    return is_whole;
}

static void list_round(struct sum *sum, const struct run *run, int round)
{
    ARRAY_EACH (node, run->nodes)
        if (node->round == round)
            *ARRAY_PUSH(sum->nodes) = node;
    ARRAY_EACH (node, run->other_rounds)
        if (node->round == round)
            *ARRAY_PUSH(sum->nodes) = node;
}

bool call_tree_add_side(struct call_tree *tree, const struct report *report, uint32_t side)
{
    if (!has_profile(report))
        return false;
    struct sum sum = {tree, {{(double[]){0, INFINITY}, 2}, .is_for_comparison = true, .side = side}};
    size_t rounds = 0;
    ARRAY_EACH (round, report->summary->rounds) {
        if (round_succeeded(report->summary, round)) {
            list_round(&sum, report->run, round->round);
            rounds++;
        }
    }
    if (!rounds)
        list_round(&sum, report->run, report->run->nodes.items[0].round);
    sum.plan.scale = rounds ? 1 / (double)rounds : 1;
    return sum_nodes(&sum);
}
