/* The regions and counts of some ranks and nodes, joined by name. */
#pragma once

#include "analysis/join.h"
#include "model/summary.h"

struct region_row {
    struct summary_region figures;
    struct joined_parts joined; /* Its seconds are those for which the GPUs' use is known, and weigh that. */
    double ranks, rank_seconds;
};

/* It is empty when zeroed. */
struct region_rows {
    ARRAY(struct region_row) regions;
    ARRAY(struct summary_count) counts;
    struct text_index region_places, count_places;
};

/* Joins one rank's region with that of the other ranks of its node. */
void region_rows_add_region(struct region_rows *rows, const struct summary_region *region);
void region_rows_add_count(struct region_rows *rows, const struct summary_count *count);
/* Joins the rows of another node. */
void region_rows_join(struct region_rows *rows, const struct region_rows *more);
/* Fills the summary's regions and counts, which are no better than `coverage`. */
void region_rows_finish(const struct region_rows *rows, struct summary *summary, struct figure coverage);
void region_rows_free(struct region_rows *rows);
/* Works out the counts' rates from their totals, and the summary's wall time and energy. */
void counts_derive(struct summary *summary);
