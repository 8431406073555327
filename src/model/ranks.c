#include "model/ranks.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <string.h>

#define LARGEST_RANK 1000000000L

static struct rank rank_named(const struct node *node, const char *id)
{
    const struct lost_record *lost = RECORD_GET(&node->typed_records, lost, id);
    long number = strtol(id, NULL, 10);
    struct rank rank = {
        .number = number >= 0 && number < LARGEST_RANK ? (int)number : 0,
        .id = id,
        .entity = id,
        .end = records_get(node->records, RECORD_END, id),
        .remainder = records_get(node->records, RECORD_REMAINDER, id),
        .allocation = records_get(node->records, RECORD_ALLOCATION, id),
        .typed_end = RECORD_GET(&node->typed_records, end, id),
        .typed_remainder = RECORD_GET(&node->typed_records, remainder, id),
        .typed_allocation = RECORD_GET(&node->typed_records, allocation, id),
    };
    const struct end_record *end = rank.typed_end;
    rank.state = end->exists                                  ? RUN_COMPLETE
                 : lost->exists || node->state != RUN_RUNNING ? RUN_INTERRUPTED
                                                              : RUN_RUNNING;
    rank.from = fmax(fmin(RECORD_GET(&node->typed_records, start, id)->monotonic, end->started) - node->origin, 0);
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
    ARRAY_EACH (start, node->typed_records.of.start)
        *ARRAY_PUSH(ranks) = rank_named(node, start->id);
    ARRAY_EACH (end, node->typed_records.of.end)
        if (!RECORD_GET(&node->typed_records, start, end->id)->exists)
            *ARRAY_PUSH(ranks) = rank_named(node, end->id);
    if (!ranks.count)
        *ARRAY_PUSH(ranks) = (struct rank){.allocation = records_first(node->records, RECORD_ALLOCATION),
                                           .typed_end = RECORD_GET(&node->typed_records, end, NULL),
                                           .typed_remainder = RECORD_GET(&node->typed_records, remainder, NULL),
                                           .typed_allocation = RECORD_FIRST(&node->typed_records, allocation),
                                           .state = node->state,
                                           .to = node->seconds};
    if (ranks.count == 1)
        ranks.items[0].entity = NULL;
    qsort(ranks.items, ranks.count, sizeof(*ranks.items), by_number);
    return ranks;
}

const json_t *old_launch_of(const struct node *node)
{
    const json_t *launch = json_object_get(records_get(node->records, RECORD_RUN, ""), "launch");
    return json_is_object(launch) ? launch : NULL;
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

bool old_rank_was_killed_with_all(const struct node *node, const json_t *end)
{
    return json_int_at(end, "exit_code", 0) == KILLED_STATUS &&
           records_get(node->records, RECORD_TROUBLE, TROUBLE_RECORDER "/");
}

bool old_rank_was_cut_short(const json_t *end)
{
    return json_true_at(end, "unfinished") ||
           (json_true_at(end, "asked_to_end") && json_int_at(end, "exit_code", 0) == 0);
}

bool old_rank_succeeded(const json_t *end)
{
    return end && json_int_at(end, "exit_code", 0) == 0 && !old_rank_was_cut_short(end);
}

bool old_ranks_have_failure(const json_t *records)
{
    const char *id;
    json_t *end;
    json_object_foreach (records_of(records, RECORD_END), id, end)
        if (!old_rank_succeeded(end))
            return true;
    return false;
}

int ranks_exit_code(const struct node *node)
{
    const struct records *records = &node->typed_records;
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
    return &RECORD_ONLY(&node->typed_records, run)->launch;
}

bool rank_was_killed_with_all(const struct node *node, const struct end_record *end)
{
    return end->exit_code == KILLED_STATUS && RECORD_GET(&node->typed_records, trouble, TROUBLE_RECORDER "/")->exists;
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
