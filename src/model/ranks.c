#include "model/ranks.h"

#include "base/sort.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <string.h>

#define LARGEST_RANK 1000000000L

static struct rank rank_named(const struct node *node, const char *id)
{
    const struct lost_record *lost = RECORD_GET(&node->records, lost, id);
    long number = strtol(id, NULL, 10);
    struct rank rank = {
        .number = number >= 0 && number < LARGEST_RANK ? (int)number : 0,
        .id = id,
        .entity = id,
        .end = RECORD_GET(&node->records, end, id),
        .remainder = RECORD_GET(&node->records, remainder, id),
        .allocation = RECORD_GET(&node->records, allocation, id),
    };
    const struct end_record *end = rank.end;
    rank.state = end->exists                                  ? RUN_COMPLETE
                 : lost->exists || node->state != RUN_RUNNING ? RUN_INTERRUPTED
                                                              : RUN_RUNNING;
    rank.from = fmax(fmin(RECORD_GET(&node->records, start, id)->monotonic, end->started) - node->origin, 0);
    rank.to = fmax(fmin((end->exists ? end->monotonic : lost->monotonic) - node->origin, node->seconds), rank.from);
    return rank;
}

static int by_number(const void *a, const void *b)
{
    return ((const struct rank *)a)->number - ((const struct rank *)b)->number;
}

struct ranks ranks_of_node(const struct node *node)
{
    struct ranks ranks = {0};
    ARRAY_EACH (start, node->records.of.start)
        *ARRAY_PUSH(ranks) = rank_named(node, start->id);
    ARRAY_EACH (end, node->records.of.end)
        if (!RECORD_GET(&node->records, start, end->id)->exists)
            *ARRAY_PUSH(ranks) = rank_named(node, end->id);
    if (!ranks.count)
        *ARRAY_PUSH(ranks) = (struct rank){.end = RECORD_GET(&node->records, end, NULL),
                                           .remainder = RECORD_GET(&node->records, remainder, NULL),
                                           .allocation = RECORD_FIRST(&node->records, allocation),
                                           .state = node->state,
                                           .to = node->seconds};
    if (ranks.count == 1)
        ranks.items[0].entity = NULL;
    ARRAY_SORT(ranks, by_number);
    return ranks;
}

int ranks_expected_on(const struct node *node)
{
    int count = launch_of(node)->local_size;
    return count > 0 ? count : 0;
}

bool rank_owns(const struct rank *rank, const char *entity)
{
    return !rank->entity || (text_starts_with(entity, rank->entity) && entity[strlen(rank->entity)] == '/');
}

int ranks_exit_code(const struct node *node)
{
    const struct records *records = &node->records;
    int status = 0;
    ARRAY_EACH (end, records->of.end)
        if (status <= 0 || end->exit_code == KILLED_STATUS)
            status = integer_or(end->exit_code, -1);
    return status == 0 && (!records->of.end.count || node->state != RUN_COMPLETE || ranks_have_failure(records))
               ? -1
               : status;
}

const struct launch_facts *launch_of(const struct node *node)
{
    return &RECORD_ONLY(&node->records, run)->launch;
}

bool rank_was_killed_with_all(const struct node *node, const struct end_record *end)
{
    return end->exit_code == KILLED_STATUS && RECORD_GET(&node->records, trouble, TROUBLE_RECORDER "/")->exists;
}

bool rank_succeeded(const struct end_record *end)
{
    return end->exists && integer_or(end->exit_code, 0) == 0 && !RANK_WAS_CUT_SHORT(end);
}

bool ranks_have_failure(const struct records *records)
{
    ARRAY_EACH (end, records->of.end)
        if (!rank_succeeded(end))
            return true;
    return false;
}
