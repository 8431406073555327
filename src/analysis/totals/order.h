/* The order that --sort asks for, in `jobmeter list` and in the table of many runs. */
#pragma once

#include "analysis/totals/rows.h"

#define TAG_PREFIX "tag:"
#define RESULT_PREFIX "result:"

/* A key is a field of struct totals_run, or else a tag or a result. */
struct sort_key {
    const struct field *field;
    const char *tag, *result;
    bool is_descending;
    char *spelling; /* --sort takes this. It starts with the sign. */
};

/* A later key decides only where the earlier ones are equal. It is empty when zeroed. */
struct order {
    struct sort_key *items;
    size_t count, capacity;
};

/* Reads the values of --sort. The keys borrow their names from `rows`. */
int order_read(struct order *order, const struct name_list *typed, const struct totals_rows *rows, struct error *err);
void order_free(struct order *order);
/* These put unknown values last, and keep the order of equal ones. */
void order_sort_rows(const struct order *order, struct totals_row *rows, size_t count);
void order_sort_groups(const struct order *order, struct totals_group *groups, size_t count);

/* Adds every key: the results, the tags, and then the fields. */
void order_list_keys(struct name_list *keys, const struct totals_rows *rows);
/* Returns the prefix that a tag or a result needs in --sort, or "" if its name is enough. */
const char *order_prefix_of(const struct totals_rows *rows, const char *name, bool is_result);
