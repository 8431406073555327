#include "analysis/region_rows.h"
#include "base/sort.h"
#include "base/text.h"

#include <math.h>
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
    row->stays = (struct region_stays){fmax(row->stays.latest_start, more->stays.latest_start),
                                       fmin(row->stays.earliest_end, more->stays.earliest_end),
                                       fmin(row->stays.shortest_seconds, more->stays.shortest_seconds)};
}

void region_rows_add_region(struct region_rows *rows, const struct summary_region *region, double from, double to)
{
    double seconds = region->seconds.value;
    join_row(rows,
             &(struct region_row){
                 *region, {1, figure_known(region->mean_gpu_percent) ? seconds : 0}, 1, seconds, {from, to, to - from}},
             true);
}

void region_rows_add_count(struct region_rows *rows, const struct summary_count *count, const struct name_list *regions)
{
    size_t place = text_index_add(&rows->count_places, count->name, rows->counts.count);
    if (place == rows->counts.count) {
        struct count_row *first = ARRAY_PUSH(rows->counts);
        summary_count_copy(&first->figures, count);
        name_list_extend(&first->regions, regions);
        return;
    }
    struct count_row *row = &rows->counts.items[place];
    join_part(summary_count_type(), &row->figures, &(struct joined_parts){1}, (struct join_input){count});
    struct name_list common = {0};
    ARRAY_EACH (name, row->regions)
        if (name_list_has(regions, *name))
            name_list_add(&common, *name);
    name_list_free(&row->regions);
    row->regions = common;
}

void region_rows_join(struct region_rows *rows, const struct region_rows *more)
{
    ARRAY_EACH (row, more->regions)
        join_row(rows, row, false);
    ARRAY_EACH (count, more->counts)
        region_rows_add_count(rows, &count->figures, &count->regions);
}

static int longest_first(const void *a, const void *b)
{
    const struct summary_region *left = a, *right = b;
    double more = right->seconds.value - left->seconds.value;
    return more > 0 ? 1 : more < 0 ? -1 : strcmp(left->name, right->name);
}

static int longest_row_first(const void *a, const void *b)
{
    return longest_first(&(*(const struct region_row *const *)a)->figures,
                         &(*(const struct region_row *const *)b)->figures);
}

/* A region's time is that of one rank, which is too short for the work of ranks that came one after the other. */
static bool can_give_a_rate(const struct region_row *row)
{
    return row->figures.seconds.value > 0 &&
           row->stays.earliest_end - row->stays.latest_start >= row->stays.shortest_seconds / 2;
}

static bool is_entered_once(const struct region_row *row)
{
    return row->figures.calls.value == row->ranks;
}

/* The outermost region has the gaps between the calls of those inside it. But where the next one too is entered only
 * once, it has no gaps, and all that the outer one adds is before or after the work. */
static const char *region_of_count(const struct region_rows *rows, const struct count_row *count)
{
    ARRAY(const struct region_row *) holding = {0};
    size_t place;
    ARRAY_EACH (name, count->regions)
        if (text_index_find(&rows->region_places, *name, &place) && can_give_a_rate(&rows->regions.items[place]))
            *ARRAY_PUSH(holding) = &rows->regions.items[place];
    ARRAY_SORT_STABLY(holding, longest_row_first);
    for (place = 0; place + 1 < holding.count; place++)
        if (!is_entered_once(holding.items[place]) || !is_entered_once(holding.items[place + 1]))
            break;
    const char *name = holding.count ? holding.items[place]->figures.name : NULL;
    free((void *)holding.items);
    return name;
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
    ARRAY_EACH (row, rows->counts) {
        struct summary_count *count = summary_count_copy(ARRAY_PUSH(summary->counts), &row->figures);
        text_set(&count->region, region_of_count(rows, row));
        join_limit_quality(summary_count_type(), count, coverage);
    }
}

void region_rows_free(struct region_rows *rows)
{
    ARRAY_EACH (row, rows->regions)
        summary_region_free(&row->figures);
    ARRAY_EACH (count, rows->counts) {
        summary_count_free(&count->figures);
        name_list_free(&count->regions);
    }
    free(rows->regions.items);
    free(rows->counts.items);
    text_index_free(&rows->region_places);
    text_index_free(&rows->count_places);
}
