/* The summary's lists as tables, with a row for each item. A column in which nothing is known is left out. */
#pragma once

#include "report/view/table.h"

/* Adds the results, regions, counts and rounds. */
void lists_add_marks(struct detail_tables *tables, const struct summary *summary);
/* Adds the GPUs, nodes, ranks and processes. */
void lists_add_members(struct detail_tables *tables, const struct summary *summary);
