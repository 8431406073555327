/* Sorting of arrays, and comparing of numbers. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* Sorts an ARRAY or a LIST. An empty one may have no items, and qsort must not be given NULL. */
#define ARRAY_SORT(array, compare) \
    ((array).count ? qsort((void *)(array).items, (array).count, sizeof(*(array).items), compare) : (void)0)
/* Does the same, and keeps the order of items that compare equal. */
#define ARRAY_SORT_STABLY(array, compare) sort_stably((array).items, (array).count, sizeof(*(array).items), compare)
void sort_stably(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* Gives -1, 0 or 1. A NAN compares equal to anything. */
static inline int compare_numbers(double a, double b)
{
    return (a > b) - (a < b);
}

/* Unlike ==, this holds for two unknown numbers. */
static inline bool numbers_equal(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

/* These two compare doubles, for qsort. */
int doubles_ascending(const void *a, const void *b);
int doubles_descending(const void *a, const void *b);
