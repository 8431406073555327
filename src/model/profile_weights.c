#include "model/profile_weights.h"

#include "base/sort.h"

/* A touch of new memory stands for no time, but its stack is worth about that of a sample. */
#define SECONDS_OF_A_TOUCH 0.1

typedef ARRAY(double) numbers;

/* At most `count` of the numbers are above the result. This frees them. */
static double bound_of_largest(numbers *values, size_t count)
{
    double bound = -1;
    if (count < values->count) {
        ARRAY_SORT(*values, doubles_descending);
        bound = values->items[count];
    }
    free(values->items);
    return bound;
}

static double *new_weights(const struct item_set *table)
{
    return xcalloc(item_set_size(table) + 1, sizeof(double));
}

static void list_weights(numbers *all, const double *weights, const struct item_set *table)
{
    for (profile_id id = 1; id <= item_set_size(table); id++)
        if (weights[id] > 0)
            *ARRAY_PUSH(*all) = weights[id];
}

static bool is_living(const struct last_sample *last)
{
    return last->activity && !last->has_ended;
}

/* A last activity is either told as it was or not at all, so all of it stays with its thread. */
static void keep_last_activities(struct profile_weights *weights, const struct profile *profile, size_t most_living)
{
    const struct profile_dictionary *dictionary = &profile->dictionary;
    numbers times = {0};
    ARRAY_EACH (last, profile->last)
        if (is_living(last))
            *ARRAY_PUSH(times) = last->time;
    double too_old = bound_of_largest(&times, most_living);
    for (profile_id thread = 1; thread <= profile->last.count; thread++) {
        const struct last_sample *last = &profile->last.items[thread - 1];
        if (is_living(last) && last->time > too_old)
            weights->threads[thread] = INFINITY;
        if (weights->threads[thread] <= weights->lightest)
            continue;
        const struct profile_activity *activity = profile_activity(dictionary, last->activity);
        weights->texts[activity->target] = weights->holders[activity->holder] = INFINITY;
        for (profile_id stack = activity->stack; stack && !isinf(weights->stacks[stack]);
             stack = profile_stack(dictionary, stack)->caller)
            weights->stacks[stack] = INFINITY;
    }
}

struct profile_weights profile_weigh(const struct profile *profile, size_t most_items, size_t most_living)
{
    const struct profile_dictionary *dictionary = &profile->dictionary;
    struct profile_weights weights = {new_weights(&dictionary->stacks), new_weights(&dictionary->texts),
                                      new_weights(&dictionary->threads), new_weights(&dictionary->threads)};
    ARRAY_EACH (total, profile->totals) {
        const struct profile_activity *activity = profile_activity(dictionary, total->activity);
        weights.stacks[activity->stack] += total->seconds + SECONDS_OF_A_TOUCH * total->touches;
        weights.texts[activity->target] += total->seconds;
        weights.texts[profile_thread(dictionary, total->thread)->program] += total->seconds;
        weights.threads[total->thread] += total->seconds;
        weights.threads[activity->holder] += total->seconds;
        weights.holders[activity->holder] += total->seconds;
    }
    for (profile_id stack = item_set_size(&dictionary->stacks); stack; stack--)
        weights.stacks[profile_stack(dictionary, stack)->caller] += weights.stacks[stack];

    numbers all = {0};
    list_weights(&all, weights.stacks, &dictionary->stacks);
    list_weights(&all, weights.texts, &dictionary->texts);
    list_weights(&all, weights.threads, &dictionary->threads);
    weights.lightest = fmax(bound_of_largest(&all, most_items), 0);
    keep_last_activities(&weights, profile, most_living);
    return weights;
}

void profile_weights_free(struct profile_weights *weights)
{
    free(weights->stacks);
    free(weights->texts);
    free(weights->threads);
    free(weights->holders);
}
