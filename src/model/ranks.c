#include "model/ranks.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <string.h>

#define LARGEST_RANK 1000000000L

static struct rank rank_named(const struct node *node, const char *id)
{
    const json_t *lost = records_get(node->records, RECORD_LOST, id);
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
    rank.state = rank.end ? RUN_COMPLETE : lost || node->state != RUN_RUNNING ? RUN_INTERRUPTED : RUN_RUNNING;
    double started = fmin(json_number_at(records_get(node->records, RECORD_START, id), "monotonic"),
                          json_number_at(rank.end, "started"));
    rank.from = fmax(started - node->origin, 0);
    rank.to =
        fmax(fmin(json_number_at(rank.end ? rank.end : lost, "monotonic") - node->origin, node->seconds), rank.from);
    return rank;
}

static int by_number(const void *a, const void *b)
{
    return ((const struct rank *)a)->number - ((const struct rank *)b)->number;
}

struct ranks ranks_of_node(const struct node *node)
{
    struct ranks ranks = {0};
    const char *id;
    json_t *record;
    json_object_foreach (records_of(node->records, RECORD_START), id, record)
        *ARRAY_PUSH(ranks) = rank_named(node, id);
    json_object_foreach (records_of(node->records, RECORD_END), id, record)
        if (!records_get(node->records, RECORD_START, id))
            *ARRAY_PUSH(ranks) = rank_named(node, id);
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
    int count = json_int_at(old_launch_of(node), "local_size", 0);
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
    int status = 0;
    const char *id;
    json_t *end, *ends = records_of(node->records, RECORD_END);
    json_object_foreach (ends, id, end)
        if (status <= 0 || json_int_at(end, "exit_code", 0) == KILLED_STATUS)
            status = json_int_at(end, "exit_code", -1);
    return status == 0 && (!ends || node->state != RUN_COMPLETE || old_ranks_have_failure(node->records)) ? -1 : status;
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
