/* The regions and counts of some ranks and nodes, joined by name. */
#pragma once

#include "analysis/join.h"
#include "model/summary.h"

/* A rank's stay in a region lasts from its first call to its last. The times are Unix times. */
struct region_stays {
    double latest_start, earliest_end, shortest_seconds;
};

struct region_row {
    struct summary_region figures;
    struct joined_parts joined; /* Its seconds are those for which the GPUs' use is known, and weigh that. */
    double ranks, rank_seconds;
    struct region_stays stays;
};

struct count_row {
    struct summary_count figures;
    struct name_list regions; /* Each holds all of the count, on every rank that has any. */
};

/* It is empty when zeroed. */
struct region_rows {
    ARRAY(struct region_row) regions;
    ARRAY(struct count_row) counts;
    struct text_index region_places, count_places;
};

/* Joins one rank's region with that of the other ranks of its node. The rank stayed in it between the two times. */
void region_rows_add_region(struct region_rows *rows, const struct summary_region *region, double from, double to);
void region_rows_add_count(struct region_rows *rows, const struct summary_count *count,
                           const struct name_list *regions);
/* Joins the rows of another node. */
void region_rows_join(struct region_rows *rows, const struct region_rows *more);
/* Fills the summary's regions and counts, which are no better than `coverage`. */
void region_rows_finish(const struct region_rows *rows, struct summary *summary, struct figure coverage);
void region_rows_free(struct region_rows *rows);
