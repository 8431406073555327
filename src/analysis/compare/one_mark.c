#include "analysis/compare/one_mark.h"

#include "base/text.h"

/* The struct of each kind of mark starts with its name. */
static const char *name_at(const struct one_mark *one, const struct list *list, size_t index)
{
    return text_or(*(char *const *)list_item(list, one->type, index), "");
}

static void add_list(struct one_mark *one, void *owner, size_t offset)
{
    struct list *shown = (struct list *)((char *)owner + offset);
    struct narrowed_list *list = ARRAY_PUSH(one->lists);
    *list = (struct narrowed_list){shown, *shown};
    for (size_t i = 0; i < shown->count; i++)
        text_index_add(&list->places, name_at(one, shown, i), i);
}

void one_mark_start(struct one_mark *one, const struct summary *whole, struct mark_list list)
{
    *one = (struct one_mark){*whole, field_at(summary_type(), list.in_summary)->type()};
    size_t size = whole->rounds.count * sizeof(*whole->rounds.items);
    one->summary.rounds.items = size ? xmemdup(whole->rounds.items, size) : NULL;
    add_list(one, &one->summary, list.in_summary);
    ARRAY_EACH (round, one->summary.rounds)
        add_list(one, round, list.in_round);
}

const char *one_mark_name(const struct one_mark *one, size_t index)
{
    const struct list *whole = &one->lists.items->whole;
    return index < whole->count ? name_at(one, whole, index) : NULL;
}

const struct summary *one_mark_choose(struct one_mark *one, const char *name)
{
    ARRAY_EACH (list, one->lists) {
        size_t place;
        list->shown->count = text_index_find(&list->places, name, &place);
        list->shown->items = list->shown->count ? list_item(&list->whole, one->type, place) : NULL;
    }
    return &one->summary;
}

void one_mark_free(struct one_mark *one)
{
    ARRAY_EACH (list, one->lists)
        text_index_free(&list->places);
    free(one->lists.items);
    free(one->summary.rounds.items);
}
