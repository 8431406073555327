#include "report/flame/threads.h"

#include "base/sort.h"
#include "base/text.h"
#include "report/profile/profiles.h"

#define MAX_RANKS_ALL_SHOWN 128
#define MAX_CHOSEN_RANKS 32
#define MAX_THREADS 256
#define MAX_PROGRAMS_OF_A_NODE 16
/* Among threads that hardly ran, those that lived long come first. */
#define WAITING_WEIGHT 0.01

struct integers ranks_of_finding(const struct summary_finding *finding)
{
    struct integers ranks = {0};
    if (finding->evidence.busiest_rank != NO_INTEGER)
        *ARRAY_PUSH(ranks) = finding->evidence.busiest_rank;
    ARRAY_EACH (rank, finding->evidence.absent_ranks)
        *ARRAY_PUSH(ranks) = *rank;
    return ranks;
}

static void choose(struct rank_choice *choice, int rank, size_t limit)
{
    if (rank >= 0 && item_set_size(&choice->ranks) < limit)
        item_set_add(&choice->ranks, &(uint32_t){(uint32_t)rank}, sizeof(uint32_t));
}

/* The first rank of a finding's worst node stands for that node. */
static void choose_for_finding(struct rank_choice *choice, const struct summary *summary,
                               const struct summary_finding *finding)
{
    struct integers ranks = ranks_of_finding(finding);
    ARRAY_EACH (rank, ranks)
        choose(choice, *rank, MAX_CHOSEN_RANKS);
    free(ranks.items);
    ARRAY_EACH (node, summary->nodes)
        if (finding->hosts.count && node->ranks.count && text_equal(node->host, finding->hosts.items[0]))
            choose(choice, node->ranks.items[0], MAX_CHOSEN_RANKS);
}

void rank_choice_make(struct rank_choice *choice, const struct summary *summary)
{
    size_t count = summary->ranks.count, limit = count <= MAX_RANKS_ALL_SHOWN ? count : MAX_CHOSEN_RANKS;
    *choice = (struct rank_choice){profiles_have_several_ranks(&(struct report){summary})};
    if (limit < count) {
        choose(choice, summary->ranks.items[0].rank, limit);
        choose(choice, summary->run.failed_rank, limit);
        ARRAY_EACH (finding, summary->findings)
            choose_for_finding(choice, summary, finding);
    }
    for (size_t i = 0; i < limit; i++)
        choose(choice, summary->ranks.items[i * count / limit].rank, limit);
}

void rank_choice_free(struct rank_choice *choice)
{
    item_set_free(&choice->ranks);
}

struct weighed_thread {
    double weight;
    profile_id id;
};

static int heaviest_first(const void *a, const void *b)
{
    return compare_numbers(((const struct weighed_thread *)b)->weight, ((const struct weighed_thread *)a)->weight);
}

/* Returns whether the key is among the first `limit` different ones that this set is asked about. */
static bool is_among_first(struct item_set *set, uint32_t key, size_t limit)
{
    return item_set_size(set) < limit ? item_set_add(set, &key, sizeof(key)) : item_set_find(set, &key, sizeof(key));
}

uint32_t *call_tree_add_node_threads(struct call_tree *tree, const struct profile *profile, const char *host,
                                     const struct rank_choice *choice)
{
    const struct profile_dictionary *dictionary = &profile->dictionary;
    size_t count = item_set_size(&dictionary->threads), ranks = item_set_size(&choice->ranks);
    struct weighed_thread *order = xcalloc(count + 1, sizeof(*order));
    ARRAY_EACH (total, profile->totals) {
        bool runs = profile_activity(dictionary, total->activity)->wait == WAIT_NONE;
        order[total->thread].id = total->thread;
        order[total->thread].weight += total->seconds * (runs ? 1 : WAITING_WEIGHT);
    }
    sort_stably(order, count + 1, sizeof(*order), heaviest_first);

    uint32_t *numbers = xcalloc(count + 1, sizeof(*numbers));
    size_t *shown_of_rank = xcalloc(ranks + 1, sizeof(*shown_of_rank));
    struct item_set programs = {0};
    for (const struct weighed_thread *next = order; next <= order + count; next++) {
        if (!(next->weight > 0))
            continue;
        const struct profile_thread *thread = profile_thread(dictionary, next->id);
        uint32_t rank = item_set_find(&choice->ranks, &thread->rank, sizeof(thread->rank));
        bool has_entry = rank || !choice->has_ranks;
        bool is_alone = has_entry && thread->pid && shown_of_rank[rank]++ < MAX_THREADS / (ranks ? ranks : 1);
        struct tree_thread shown = {.rank = rank && choice->has_ranks ? thread->rank : ANY_RANK};
        if (is_among_first(&programs, thread->program, MAX_PROGRAMS_OF_A_NODE) || is_alone)
            shown.program = call_tree_add_text(tree, profile_text(dictionary, thread->program));
        if (has_entry)
            shown.host = call_tree_add_text(tree, host);
        if (is_alone) {
            shown.name = call_tree_add_text(tree, profile_text(dictionary, thread->name));
            shown.pid = thread->pid;
            shown.tid = thread->tid;
        }
        numbers[next->id] = call_tree_add_threads(tree, shown, 1);
    }
    item_set_free(&programs);
    free(shown_of_rank);
    free(order);
    return numbers;
}
