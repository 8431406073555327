#include "report/stacks/listing.h"

#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"
#include "report/profile/profiles.h"
#include "report/stacks/last_threads.h"

void stack_lister_init(struct stack_lister *lister)
{
    *lister = (struct stack_lister){.now_unix = clock_unix()};
    struct stack_listing *listing = stack_listing_init(&lister->listing);
    listing->ended_threads = 0;
    listing->groups.exists = listing->problems.exists = true;
    ARRAY_RESERVE(listing->unsampled_ranks, 1);
}

static void add_thread(struct stack_lister *lister, const struct node *node, const struct idleness *idleness,
                       profile_id id)
{
    double age = lister->now_unix - (node->started_unix + node->profile.last.items[id - 1].alive_until);
    /* Another node's clock may be ahead of this one. */
    age = age < 0 ? 0 : age;
    groups_add_thread(&lister->listing, &lister->group_keys, node, idleness, id)->age_seconds = age;
    lister->listing.age_seconds = fmin(lister->listing.age_seconds, age);
}

static void add_problems(struct stack_listing *listing, const struct records *records)
{
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++) {
        const struct profile_layer_record *record = RECORD_GET(records, profile_layer, profile_layer_name(layer));
        bool is_known = false;
        ARRAY_EACH (problem, listing->problems)
            is_known |= problem->layer == layer;
        if (record->reason && !is_known)
            *ARRAY_PUSH(listing->problems) =
                (struct layer_problem){layer, record->available, xstrdup(record->reason), text_duplicate(record->fix)};
    }
}

void stack_lister_add_node(struct stack_lister *lister, const struct node *node)
{
    struct meanings meanings;
    struct idleness idleness;
    int earlier;
    struct thread_ids threads = last_threads_of(&node->profile, node->state == RUN_RUNNING, &earlier);
    lister->listing.ended_threads += lister->accepts ? 0 : earlier;
    meanings_make(&meanings, &node->profile.dictionary);
    idleness_make(&idleness, &node->profile, &meanings);
    ARRAY_EACH (id, threads)
        if (!lister->accepts ||
            lister->accepts(lister->context, (pid_t)profile_thread(&node->profile.dictionary, *id)->pid))
            add_thread(lister, node, &idleness, *id);
    add_problems(&lister->listing, &node->records);
    idleness_free(&idleness);
    meanings_free(&meanings);
    free(threads.items);
}

static int add_visited_node(void *context, const struct node *node, struct error *err)
{
    (void)err;
    stack_lister_add_node(context, node);
    return 0;
}

static int ascending(const void *a, const void *b)
{
    return compare_numbers(*(const int *)a, *(const int *)b);
}

static void add_unsampled_rank(struct stack_listing *listing, struct item_set *known, int rank)
{
    uint32_t unused;
    if (item_set_add_new(known, &rank, sizeof(rank), &unused))
        *ARRAY_PUSH(listing->unsampled_ranks) = rank;
}

static void find_unsampled_ranks(struct stack_listing *listing, const struct summary *summary)
{
    struct item_set known = {0};
    ARRAY_EACH (group, listing->groups)
        ARRAY_EACH (thread, group->threads)
            item_set_add(&known, &thread->rank, sizeof(thread->rank));
    ARRAY_EACH (rank, summary->ranks)
        add_unsampled_rank(listing, &known, rank->rank);
    ARRAY_EACH (rank, summary->missing_ranks)
        add_unsampled_rank(listing, &known, *rank);
    ARRAY_SORT(listing->unsampled_ranks, ascending);
    item_set_free(&known);
}

int stack_lister_add_run(struct stack_lister *lister, const struct report *report, struct error *err)
{
    struct stack_listing *listing = &lister->listing;
    int round = report->run->nodes.items[0].round;
    for (int later; (later = run_next_round(report->run, round > 0 ? round : 0));)
        round = later;
    struct run latest = run_view_of_round(report->run, round);
    listing->name = text_duplicate(report->summary->run.name);
    listing->id = text_duplicate(report->summary->run.id);
    listing->directory = text_duplicate(report->summary->run.directory);
    listing->round = round ? round : NO_INTEGER;
    listing->state = report->summary->run.state;
    int status = profiles_require(&(struct report){report->summary, &latest}, err);
    if (status == 0)
        status = profiles_visit(&latest, add_visited_node, lister, err);
    if (profiles_have_several_ranks(report))
        find_unsampled_ranks(listing, report->summary);
    free(latest.nodes.items);
    return status;
}

void stack_lister_finish(struct stack_lister *lister)
{
    groups_finish(&lister->listing);
    item_set_free(&lister->group_keys);
}
