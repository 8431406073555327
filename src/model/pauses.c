#include "model/pauses.h"

#include <math.h>

#define MAX_GROUPS 256

void pause_group_join(struct pause_group *into, const struct pause_group *later)
{
    if (!into->count) {
        *into = *later;
        return;
    }
    into->count += later->count;
    into->seconds += later->seconds;
    into->to = later->to;
    into->shortest = fmin(into->shortest, later->shortest);
    if (later->longest > into->longest) {
        into->longest = later->longest;
        into->longest_from = later->longest_from;
    }
}

static void halve(struct pause_list *list)
{
    struct pause_group *groups = list->groups.items;
    list->groups.count /= 2;
    for (size_t i = 0; i < list->groups.count; i++) {
        groups[i] = groups[2 * i];
        pause_group_join(&groups[i], &groups[2 * i + 1]);
    }
    list->halvings++;
}

void pause_lists_add(struct pause_lists *lists, double from, double to)
{
    double seconds = to - from;
    if (!(seconds >= SHORTEST_STALL_SECONDS))
        return;
    struct pause_list *list = seconds >= LONG_PAUSE_SECONDS ? &lists->long_ones : &lists->short_ones;
    struct pause_group pause = {1, seconds, from, to, seconds, seconds, from};
    size_t count = list->groups.count;
    if (count && list->groups.items[count - 1].count < (size_t)1 << list->halvings) {
        pause_group_join(&list->groups.items[count - 1], &pause);
        return;
    }
    if (count == MAX_GROUPS)
        halve(list);
    *ARRAY_PUSH(list->groups) = pause;
}

static void copy_list(struct pause_list *copy, const struct pause_list *list)
{
    *copy = (struct pause_list){.halvings = list->halvings};
    ARRAY_EACH (group, list->groups)
        *ARRAY_PUSH(copy->groups) = *group;
}

void pause_lists_copy(struct pause_lists *copy, const struct pause_lists *lists)
{
    copy_list(&copy->short_ones, &lists->short_ones);
    copy_list(&copy->long_ones, &lists->long_ones);
}

void pause_lists_free(struct pause_lists *lists)
{
    free(lists->short_ones.groups.items);
    free(lists->long_ones.groups.items);
}

struct pause_counter *pause_counter_new(void)
{
    struct pause_counter *counter = xcalloc(1, sizeof(*counter));
    counter->work_until = NAN;
    return counter;
}

void pause_counter_free(struct pause_counter *counter)
{
    if (counter)
        pause_lists_free(&counter->lists);
    free(counter);
}

void pause_counter_interrupt(struct pause_counter *counter, double from, double to)
{
    if (from > counter->work_until) {
        pause_lists_add(&counter->lists, counter->latest_from, counter->latest_to);
        counter->latest_from = counter->work_until;
        counter->latest_to = from;
    } else if (from <= counter->latest_from) {
        counter->latest_from = fmax(counter->latest_from, to);
    } else {
        counter->latest_to = fmin(counter->latest_to, from);
    }
    counter->work_until = fmax(counter->work_until, to);
}
