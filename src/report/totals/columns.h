/* Chooses the columns of `jobmeter list` and of the table of many runs. */
#pragma once

#include "analysis/totals/totals.h"
#include "report/totals/numbers.h"

enum totals_form {
    TOTALS_FOR_READING,
    TOTALS_FOR_A_PAPER, /* A run's row is its mean round. */
    TOTALS_LIST,        /* It has no sums, and always starts with the same columns. */
    TOTALS_PIPED_LIST,  /* A tag has a column even if it is the same in all runs. */
};

enum totals_column_kind {
    COLUMN_RUN,
    COLUMN_STARTED,
    COLUMN_STATE,
    COLUMN_TAG,
    COLUMN_RESULT,
    COLUMN_ROUNDS,
    COLUMN_ROUND_TIME,
    COLUMN_AMOUNT,
};

struct totals_column {
    enum totals_column_kind kind;
    char *heading;
    const char *name; /* Only a tag and a result have one. */
    bool is_number;
    struct number_style style;
};

struct totals_columns {
    struct totals_column *items;
    size_t count, capacity;
    struct tags equal_tags; /* All runs have these, so they have no column. */
    bool has_rounds, has_failure;
};

static inline bool totals_form_is_list(enum totals_form form)
{
    return form == TOTALS_LIST || form == TOTALS_PIPED_LIST;
}

/* The place is that of the column's amount in amounts_type(). */
static inline size_t totals_column_amount(const struct totals_column *column)
{
    return (size_t)(column->style.amount - amounts_type()->fields);
}

struct totals_columns totals_columns_choose(const struct totals_table *table, enum totals_form form);
void totals_columns_free(struct totals_columns *columns);
