#include "base/sort.h"

#include "base/memory.h"

#include <string.h>

struct sorted_item {
    const char *item;
    int (*compare)(const void *, const void *);
};

static int compare_then_by_place(const void *a, const void *b)
{
    const struct sorted_item *left = a, *right = b;
    int order = left->compare(left->item, right->item);
    return order ? order : (left->item > right->item) - (left->item < right->item);
}

void sort_stably(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count < 2)
        return;
    char *unsorted = xmemdup(items, count * size);
    struct sorted_item *order = xcalloc(count, sizeof(*order));
    for (size_t i = 0; i < count; i++)
        order[i] = (struct sorted_item){unsorted + i * size, compare};
    qsort(order, count, sizeof(*order), compare_then_by_place);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * size, order[i].item, size);
    free(order);
    free(unsorted);
}

int doubles_ascending(const void *a, const void *b)
{
    return compare_numbers(*(const double *)a, *(const double *)b);
}

int doubles_descending(const void *a, const void *b)
{
    return doubles_ascending(b, a);
}
