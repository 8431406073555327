#include "sensors/mark_series.h"

#include "base/sort.h"
#include "base/text.h"
#include "marks/calls.h"
#include "marks/candidates.h"
#include "model/records.h"
#include "sensors/mark_names.h"

#include <math.h>
#include <string.h>

#define TICK_SECONDS (MARK_TICK_NANOSECONDS * 1e-9)
/* While the job runs, a name must outweigh the 256th by this much. Otherwise names of about one weight would take
 * series without end. */
#define ADMISSION_FACTOR 2

/* A count has only the first of these totals. */
enum total {
    TOTAL_WEIGHT, /* This is a region's seconds, or a count's amount. */
    TOTAL_CALLS,
    TOTAL_OPEN,
    TOTAL_NEVER_CLOSED,
    TOTAL_COUNT,
};

struct tracked_mark {
    uint64_t key; /* It is 0 while the mark is free. */
    uint32_t generation;
    uint64_t last_ticks;
    double totals[TOTAL_COUNT];
    bool lacks_calls;
    /* The rest is set once the mark is recorded. */
    char *entity;
    int series[TOTAL_COUNT];
    double unsampled_seconds;           /* A region had so many seconds at the last sample that left it out. */
    double earlier_totals[TOTAL_COUNT]; /* The same name had these totals in a mark that it has lost. */
    unsigned holding_candidates;        /* A count's record names the candidates that have a bit here. */
};

struct mark_series {
    ARRAY(struct tracked_mark) marks;   /* They have the same indexes as in the table. */
    ARRAY(struct tracked_mark) evicted; /* Only their keys and totals count. */
};

struct mark_series *mark_series_new(void)
{
    return xcalloc(1, sizeof(struct mark_series));
}

void mark_series_free(struct mark_series *all)
{
    if (!all)
        return;
    ARRAY_EACH (tracked, all->marks)
        free(tracked->entity);
    free(all->marks.items);
    free(all->evicted.items);
    free(all);
}

static bool is_region(const struct tracked_mark *tracked)
{
    return mark_kind_of(tracked->key) == MARK_REGION;
}

/* The job may give a spare mark to another name at any moment, so whatever was read from it is checked with this. */
static bool is_still_there(const struct tracked_mark *tracked, struct mark_table *table, int index)
{
    return atomic_load(&mark_at(table, index)->key) == tracked->key &&
           mark_generation(table, index) == tracked->generation;
}

static char *entity_of(struct mark_table *table, int index, uint64_t key, const struct sensing *sensing)
{
    char name[MARK_LONG_NAME_SIZE] = "";
    memcpy(name, mark_at(table, index)->name, MARK_NAME_SIZE - 1);
    /* The first version of the library cuts a name where the mark ends. */
    size_t most = MARK_NAME_SIZE - 1;
    if (strlen(name) == most && table->has_extension && *table->extension.long_names[index]) {
        memcpy(name, table->extension.long_names[index], MARK_LONG_NAME_SIZE - 1);
        most = MARK_LONGEST_NAME;
    }
    return mark_entity(name, most, key, sensing);
}

static void record_gaps(const struct tracked_mark *tracked, struct readings *readings)
{
    struct mark_record *record = is_region(tracked) ? RECORD_PUT(&readings->records, region, tracked->entity)
                                                    : RECORD_PUT(&readings->records, count, tracked->entity);
    record->lacks_calls = tracked->lacks_calls;
    if (is_region(tracked))
        record->unsampled_seconds = tracked->unsampled_seconds;
}

static void start_recording(struct tracked_mark *tracked, struct mark_table *table, int index, struct sensing *sensing)
{
    static const enum metric_id region_metrics[] = {METRIC_REGION_SECONDS, METRIC_REGION_CALLS, METRIC_REGION_OPEN,
                                                    METRIC_REGION_NEVER_CLOSED};
    struct readings *readings = sensing->readings;
    char *entity = entity_of(table, index, tracked->key, sensing);
    if (!is_still_there(tracked, table, index)) {
        free(entity);
        return;
    }
    tracked->entity = entity;
    for (int i = 0; i < TOTAL_COUNT; i++) {
        tracked->series[i] = is_region(tracked)  ? readings_series(readings, region_metrics[i], entity)
                             : i == TOTAL_WEIGHT ? readings_series(readings, METRIC_WORK, entity)
                                                 : -1;
        if (tracked->series[i] >= 0 && i != TOTAL_OPEN)
            tracked->earlier_totals[i] = readings->series.items[tracked->series[i]].value;
    }
    if (tracked->lacks_calls || tracked->unsampled_seconds > 0)
        record_gaps(tracked, readings);
}

/* An evicted mark's series keep their last values. It may have had calls since. */
static void forget(struct mark_series *all, struct tracked_mark *tracked, struct readings *readings)
{
    if (tracked->entity) {
        tracked->lacks_calls = true;
        record_gaps(tracked, readings);
        readings_set(readings, tracked->series[TOTAL_OPEN], 0);
        *ARRAY_PUSH(all->evicted) = *tracked;
        free(tracked->entity);
    }
    *tracked = (struct tracked_mark){0};
}

static void read_region(struct tracked_mark *tracked, const struct mark *mark)
{
    uint64_t clock = atomic_load(&mark->clock);
    bool is_open = clock > MARK_TICK_MASK;
    uint64_t ticks = (clock + (is_open ? mark_ticks_now() : 0)) & MARK_TICK_MASK,
             rise = (ticks - tracked->last_ticks) & MARK_TICK_MASK;
    /* A region can close at a time just before the one at which it was read as open. */
    if (rise < MARK_TICK_MASK / 2) {
        tracked->totals[TOTAL_WEIGHT] += (double)rise * TICK_SECONDS;
        tracked->last_ticks = ticks;
    }
    tracked->totals[TOTAL_CALLS] = (double)atomic_load(&mark->calls);
    tracked->totals[TOTAL_OPEN] = is_open;
    tracked->totals[TOTAL_NEVER_CLOSED] = (double)atomic_load(&mark->never_closed);
}

static void read_mark(struct mark_series *all, struct mark_table *table, int index, struct readings *readings)
{
    struct tracked_mark *tracked = &all->marks.items[index];
    const struct mark *mark = mark_at(table, index);
    if (tracked->key && !is_still_there(tracked, table, index))
        forget(all, tracked, readings);
    uint64_t key = atomic_load(&mark->key);
    if (!tracked->key && mark_kind_of(key)) {
        tracked->key = key;
        tracked->generation = mark_generation(table, index);
        tracked->lacks_calls =
            index >= FIXED_MARKS && atomic_load(&table->extension.spares[index - FIXED_MARKS].lacks_calls);
    }
    if (!tracked->key)
        return;
    if (is_region(tracked) && !tracked->entity)
        tracked->unsampled_seconds = tracked->totals[TOTAL_WEIGHT];
    if (is_region(tracked))
        read_region(tracked, mark);
    else
        tracked->totals[TOTAL_WEIGHT] = mark_amount(mark);
    if (!is_still_there(tracked, table, index))
        forget(all, tracked, readings);
}

/* Returns the weight of the 256th heaviest region or count in the recording, or -1 if it has fewer. */
static double weight_to_beat(const struct mark_series *all, bool of_regions)
{
    ARRAY(double) weights = {0};
    ARRAY_EACH (tracked, all->marks)
        if (tracked->entity && is_region(tracked) == of_regions && !isnan(tracked->totals[TOTAL_WEIGHT]))
            *ARRAY_PUSH(weights) = tracked->totals[TOTAL_WEIGHT];
    ARRAY_EACH (tracked, all->evicted)
        if (is_region(tracked) == of_regions && !isnan(tracked->totals[TOTAL_WEIGHT]))
            *ARRAY_PUSH(weights) = tracked->totals[TOTAL_WEIGHT];
    double weight = -1;
    if (weights.count >= FIXED_MARKS) {
        ARRAY_SORT(weights, doubles_descending);
        weight = weights.items[FIXED_MARKS - 1];
    }
    free(weights.items);
    return weight;
}

/* Returns whether some marks are too light to be recorded. */
static bool admit_heavy_spares(struct mark_series *all, struct mark_table *table, struct sensing *sensing)
{
    double factor = sensing->moment == MOMENT_FINAL ? 1 : ADMISSION_FACTOR, to_beat[2] = {NAN, NAN};
    bool has_light = false;
    for (int index = FIXED_MARKS; index < (int)all->marks.count; index++) {
        struct tracked_mark *tracked = &all->marks.items[index];
        if (!tracked->key || tracked->entity)
            continue;
        double *least = &to_beat[is_region(tracked)];
        if (isnan(*least))
            *least = factor * weight_to_beat(all, is_region(tracked));
        if (tracked->totals[TOTAL_WEIGHT] > *least)
            start_recording(tracked, table, index, sensing);
        else
            has_light = true;
    }
    return has_light;
}

/* Call this once every call has ended. The spread of their lengths is known only if none overlapped another. */
static void record_calls(const struct tracked_mark *tracked, const struct mark *mark, struct readings *readings)
{
    struct calls_record *record = RECORD_PUT(&readings->records, calls, tracked->entity);
    uint64_t calls = atomic_load(&mark->calls);
    double overlap = (double)atomic_load(&mark->overlap) * TICK_SECONDS, seconds = tracked->totals[TOTAL_WEIGHT];
    /* A call that was just beginning or ending leaves a whole timestamp in it. */
    record->seconds = overlap <= (double)calls * seconds ? seconds + overlap : NAN;
    if (atomic_load(&mark->spans) != calls)
        return;
    record->squared_seconds = mark_load_double(&mark->squared_spans) * TICK_SECONDS * TICK_SECONDS;
    record->shortest_seconds = (double)~atomic_load(&mark->inverted_shortest_span) * TICK_SECONDS;
    record->longest_seconds = (double)atomic_load(&mark->longest_span) * TICK_SECONDS;
}

/* Another thread's region may be open by chance, or in answer to each count, as a prefetcher's is. It is believed where
 * it spans the work: it was entered once, or its calls hold several counts each. */
static bool holds_the_count(const struct tracked_mark *region, uint64_t candidate, const struct mark *count)
{
    double calls = region->totals[TOTAL_CALLS];
    return region->entity && is_region(region) && !region->lacks_calls &&
           (!(candidate & CANDIDATE_OF_OTHERS) || calls == 1 || (double)atomic_load(&count->calls) >= 2 * calls);
}

/* Nothing is known of where an earlier library counted, or a mark that was lost. */
static void record_regions_of_count(struct mark_series *all, struct tracked_mark *tracked, struct mark_table *table,
                                    struct readings *readings)
{
    const struct mark *count = mark_at(table, (int)(tracked - all->marks.items));
    const char *entities[MARK_CANDIDATES];
    unsigned holding = 0, found = 0;
    for (unsigned i = 0; !tracked->lacks_calls && !atomic_load(&count->amount) && i < MARK_CANDIDATES; i++) {
        uint64_t candidate = atomic_load(&count->candidates[i]);
        int index = candidate_index(table, candidate);
        if (index >= 0 && (size_t)index < all->marks.count &&
            holds_the_count(&all->marks.items[index], candidate, count)) {
            entities[found++] = all->marks.items[index].entity;
            holding |= 1U << i;
        }
    }
    if (holding == tracked->holding_candidates)
        return;
    tracked->holding_candidates = holding;
    struct counted_in_record *record = RECORD_PUT(&readings->records, counted_in, tracked->entity);
    for (unsigned i = 0; i < found; i++)
        name_list_add(&record->regions, entity_name(entities[i]));
}

bool mark_series_read(struct mark_series *all, struct mark_table *table, struct sensing *sensing)
{
    bool is_final = sensing->moment == MOMENT_FINAL;
    for (size_t limit = (size_t)mark_index_limit(table); all->marks.count < limit;)
        *ARRAY_PUSH(all->marks) = (struct tracked_mark){0};
    for (int index = 0; index < (int)all->marks.count; index++) {
        struct tracked_mark *tracked = &all->marks.items[index];
        read_mark(all, table, index, sensing->readings);
        if (index < FIXED_MARKS && tracked->key && !tracked->entity)
            start_recording(tracked, table, index, sensing);
    }
    bool has_light = admit_heavy_spares(all, table, sensing);
    ARRAY_EACH (tracked, all->marks) {
        for (int i = 0; tracked->entity && i < TOTAL_COUNT; i++)
            readings_set(sensing->readings, tracked->series[i], tracked->earlier_totals[i] + tracked->totals[i]);
        if (tracked->entity && !is_region(tracked))
            record_regions_of_count(all, tracked, table, sensing->readings);
        if (is_final && tracked->entity && is_region(tracked) && !tracked->lacks_calls)
            record_calls(tracked, mark_at(table, (int)(tracked - all->marks.items)), sensing->readings);
    }
    return (is_final && has_light) || atomic_load(&table->has_evicted);
}
