#include "analysis/region_rows.h"
#include "base/sort.h"

#include <string.h>

static void join_row(struct region_rows *rows, const struct region_row *more, bool is_of_same_node)
{
    size_t place = text_index_add(&rows->region_places, more->figures.name, rows->regions.count);
    if (place == rows->regions.count) {
        struct region_row *first = ARRAY_PUSH(rows->regions);
        *first = *more;
        summary_region_copy(&first->figures, &more->figures);
        return;
    }
    struct region_row *row = &rows->regions.items[place];
    struct figure peak = figure_larger(row->figures.peak_memory_bytes, more->figures.peak_memory_bytes);
    join_part(summary_region_type(), &row->figures, &row->joined,
              (struct join_input){&more->figures, more->joined.seconds});
    /* Each rank of a node sees the memory of all of them. */
    if (is_of_same_node)
        row->figures.peak_memory_bytes = peak;
    row->ranks += more->ranks;
    row->rank_seconds += more->rank_seconds;
}

void region_rows_add_region(struct region_rows *rows, const struct summary_region *region)
{
    double seconds = region->seconds.value;
    join_row(rows, &(struct region_row){*region, {1, figure_known(region->mean_gpu_percent) ? seconds : 0}, 1, seconds},
             true);
}

void region_rows_add_count(struct region_rows *rows, const struct summary_count *count)
{
    size_t place = text_index_add(&rows->count_places, count->name, rows->counts.count);
    if (place == rows->counts.count)
        summary_count_copy(ARRAY_PUSH(rows->counts), count);
    else
        join_part(summary_count_type(), &rows->counts.items[place], &(struct joined_parts){1},
                  (struct join_input){count});
}

void region_rows_join(struct region_rows *rows, const struct region_rows *more)
{
    ARRAY_EACH (row, more->regions)
        join_row(rows, row, false);
    ARRAY_EACH (count, more->counts)
        region_rows_add_count(rows, count);
}

static int longest_first(const void *a, const void *b)
{
    const struct summary_region *left = a, *right = b;
    double more = right->seconds.value - left->seconds.value;
    return more > 0 ? 1 : more < 0 ? -1 : strcmp(left->name, right->name);
}

void region_rows_finish(const struct region_rows *rows, struct summary *summary, struct figure coverage)
{
    ARRAY_EACH (row, rows->regions) {
        struct summary_region *region = summary_region_copy(ARRAY_PUSH(summary->regions), &row->figures);
        if (row->ranks > 1)
            region->rank_balance =
                figure_derive(region->seconds, row->rank_seconds / row->ranks / region->seconds.value);
        join_limit_quality(summary_region_type(), region, coverage);
    }
    ARRAY_SORT_STABLY(summary->regions, longest_first);
    ARRAY_EACH (count, rows->counts)
        join_limit_quality(summary_count_type(), summary_count_copy(ARRAY_PUSH(summary->counts), count), coverage);
}

void region_rows_free(struct region_rows *rows)
{
    ARRAY_EACH (row, rows->regions)
        summary_region_free(&row->figures);
    ARRAY_EACH (count, rows->counts)
        summary_count_free(count);
    free(rows->regions.items);
    free(rows->counts.items);
    text_index_free(&rows->region_places);
    text_index_free(&rows->count_places);
}

static struct figure per_unit(struct figure joules, struct figure total)
{
    return figure_no_better_than(figure_derive(joules, joules.value / total.value), total);
}

void counts_derive(struct summary *summary)
{
    ARRAY_EACH (count, summary->counts) {
        count->per_second = figure_derive(count->total, count->total.value / summary->run.wall_seconds.value);
        count->joules_per_unit = per_unit(summary->energy.metered.joules, count->total);
        count->job_joules_per_unit = per_unit(summary->energy.job.joules, count->total);
    }
}
