/* The tables of a run's page. */
#pragma once

#include "report/view/table.h"

struct details {
    struct detail_tables sections;
    struct detail_tables metadata;
    struct detail_tables more_figures; /* These have every known figure of the job and the machine. */
};

/* Adds the tables of the commit and of the variables, each a label and a value a row. */
void details_add_origin(struct detail_tables *tables, const struct summary *summary);
struct details details_of(const struct summary *summary);
void details_free(struct details *details);
