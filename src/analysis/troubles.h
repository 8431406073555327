/* What went wrong with the measuring on a run's nodes. The same trouble on many nodes makes one warning. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

struct trouble {
    char *reason;
    bool starts_with_name; /* A program's name keeps its case at the start of a sentence. */
    char *advice;          /* It may be NULL. */
    double seconds;        /* It came this far into the first host's run, or is NAN. */
    struct name_list hosts;
};

/* It is empty when zeroed. */
struct troubles {
    ARRAY(struct trouble) all;
    struct text_index places;
};

/* `troubles` must be empty. */
void troubles_of_node(struct troubles *troubles, const struct node *node);
void troubles_join(struct troubles *troubles, const struct troubles *more);
/* Adds a warning for each. The summary must have its nodes. */
void troubles_warn(const struct troubles *troubles, struct summary *summary);
void troubles_free(struct troubles *troubles);
