/* Filters and sorts workers by the fields of their rows. */
#pragma once

#include "fleet/worker.h"

struct worker_order {
    const struct field *field; /* NULL keeps the order in which the workers came. */
    bool is_descending;
};

/* A zeroed selection passes every worker. */
struct selection {
    ARRAY(struct worker_filter) filters;
    struct worker_order order;
};

/* The items point into the workers that they were selected from, and the caller frees `items`. */
struct selected_workers {
    const struct worker **items;
    size_t count, capacity;
};

int selection_add_filters(struct selection *selection, const struct name_list *texts, struct error *err);
int selection_set_order(struct selection *selection, const char *key, bool is_reversed, struct error *err);
/* An unknown figure passes no filter on it, and is sorted last. Ties go by name. */
struct selected_workers selection_apply(const struct selection *selection, const struct workers *workers);
void selection_free(struct selection *selection);
