/* The job's own scores, joined by name over ranks, nodes and rounds. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

struct result_row {
    char *name;
    struct figure mean; /* It is unknown if any of the values is. */
    double least, most;
    size_t values;
};

/* It is empty when zeroed. */
struct result_rows {
    ARRAY(struct result_row) all;
    struct text_index places;
};

void result_rows_of_node(struct result_rows *rows, const struct node *node);
/* Joins the rows of another node. */
void result_rows_join(struct result_rows *rows, const struct result_rows *more);
/* Fills the summary's results, which are no better than `coverage`. */
void result_rows_finish(const struct result_rows *rows, struct summary *summary, struct figure coverage);
void result_rows_free(struct result_rows *rows);
/* Replaces the summary's results by the means of its rounds. */
void results_join_rounds(struct summary *summary);
