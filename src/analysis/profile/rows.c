#include "analysis/profile/rows.h"

#include "base/sort.h"

#include <string.h>

#define MAX_TALLY_ITEMS 16
/* Idle rows are listed only to show where the rest of the threads' time went. */
#define IDLE_ROWS_SHARE 0.5

void row_times_add(struct row_times *times, struct row_times more)
{
    times->running += more.running;
    times->waiting += more.waiting;
    times->self += more.self;
    times->idle += more.idle;
}

/* Points the text at the table's own copy, and returns its number. */
static uint32_t keep_text(struct profile_rows *rows, const char **text)
{
    uint32_t number = *text && **text ? item_set_add(&rows->texts, *text, strlen(*text) + 1) : 0;
    *text = number ? item_set_at(&rows->texts, number) : NULL;
    return number;
}

struct profile_row *profile_rows_find(struct profile_rows *rows, struct row_key key)
{
    uint32_t numbers[] = {0, 0, 0, 0, key.line, key.language, key.kind, key.is_own, key.is_idle, key.is_queued};
    const char **texts[] = {&key.function, &key.file, &key.library, &key.program};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        numbers[i] = keep_text(rows, texts[i]);
    size_t place = item_set_add(&rows->keys, numbers, sizeof(numbers)) - 1;
    if (place == rows->all.count)
        *ARRAY_PUSH(rows->all) = (struct profile_row){key};
    return &rows->all.items[place];
}

static void add_row(struct profile_rows *rows, const struct profile_row *more)
{
    struct profile_row *row = profile_rows_find(rows, more->key);
    row_times_add(&row->times, more->times);
    ARRAY_EACH (item, more->lines)
        tally_add(&row->lines, *item);
    ARRAY_EACH (item, more->callees)
        tally_add(&row->callees, *item);
    ARRAY_EACH (item, more->targets)
        tally_add(&row->targets, *item);
}

static void bound_tallies(struct profile_row *row)
{
    tally_settle(&row->lines, MAX_TALLY_ITEMS);
    tally_settle(&row->callees, MAX_TALLY_ITEMS);
    tally_settle_targets(&row->targets, MAX_TALLY_ITEMS);
}

void profile_rows_join(struct profile_rows *rows, const struct profile_rows *more)
{
    ARRAY_EACH (row, more->all)
        add_row(rows, row);
    ARRAY_EACH (row, rows->all)
        if (row->lines.count + row->callees.count + row->targets.count > 4 * (size_t)MAX_TALLY_ITEMS)
            bound_tallies(row);
}

enum measure {
    BY_RUNNING,
    BY_WAITING,
    BY_SELF,
    BY_OWN_RUNNING,
    BY_OWN_WAITING,
    BY_IDLE,
    MEASURE_COUNT
};

struct weighed_row {
    size_t place;
    double weight;
};

static double weigh(const struct profile_row *row, enum measure measure)
{
    /* On a crowded machine every function waits for a CPU, and the summary has the sum of those waits anyway. */
    double passive = row->key.is_queued ? row->times.waiting : row->times.idle, waiting = row->times.waiting - passive;
    const double weights[] = {
        [BY_RUNNING] = row->times.running,
        [BY_WAITING] = waiting,
        [BY_SELF] = row->times.self,
        [BY_OWN_RUNNING] = row->key.is_own ? row->times.running : 0,
        [BY_OWN_WAITING] = row->key.is_own ? waiting : 0,
        [BY_IDLE] = passive,
    };
    return weights[measure];
}

static int heaviest_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct weighed_row *)a)->weight, ((const struct weighed_row *)b)->weight);
}

static void mark_heaviest(const struct profile_rows *rows, enum measure measure, size_t most, bool *is_kept)
{
    ARRAY(struct weighed_row) weighed = {0};
    for (size_t i = 0; i < rows->all.count; i++) {
        double weight = weigh(&rows->all.items[i], measure);
        if (weight > 0)
            *ARRAY_PUSH(weighed) = (struct weighed_row){i, weight};
    }
    ARRAY_SORT_STABLY(weighed, heaviest_first);
    for (size_t i = 0; i < weighed.count && i < most; i++)
        is_kept[weighed.items[i].place] = true;
    free(weighed.items);
}

void profile_rows_trim(struct profile_rows *rows, size_t most)
{
    struct profile_rows kept = {0};
    bool *is_kept = xcalloc(rows->all.count, sizeof(*is_kept));
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        mark_heaviest(rows, measure, measure == BY_IDLE ? (size_t)(IDLE_ROWS_SHARE * (double)most) : most, is_kept);
    for (size_t i = 0; i < rows->all.count; i++) {
        if (!is_kept[i])
            continue;
        bound_tallies(&rows->all.items[i]);
        add_row(&kept, &rows->all.items[i]);
    }
    free(is_kept);
    profile_rows_free(rows);
    *rows = kept;
}

void profile_rows_free(struct profile_rows *rows)
{
    ARRAY_EACH (row, rows->all) {
        tally_free(&row->lines);
        tally_free(&row->callees);
        tally_free(&row->targets);
    }
    free(rows->all.items);
    item_set_free(&rows->keys);
    item_set_free(&rows->texts);
    *rows = (struct profile_rows){0};
}
