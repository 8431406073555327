#include "model/combined.h"

#include "model/records.h"

#include <math.h>

static struct bucket sum_of(struct bucket a, struct bucket b)
{
    float seconds = a.seconds > b.seconds ? a.seconds : b.seconds;
    return (struct bucket){a.minimum + b.minimum, a.maximum + b.maximum, a.mean + b.mean, seconds};
}

static struct bucket larger_of(struct bucket a, struct bucket b)
{
    return (struct bucket){fmaxf(a.minimum, b.minimum), fmaxf(a.maximum, b.maximum), fmaxf(a.mean, b.mean),
                           fmaxf(a.seconds, b.seconds)};
}

static struct series *copy_of(const struct series *series)
{
    struct series *copy = series_new(series->metric, "", 0);
    copy->bucket_seconds = series->bucket_seconds;
    copy->count = 1;
    copy->buckets.count = copy->buckets.capacity = series->buckets.count;
    copy->buckets.items = xmemdup(series->buckets.items, series->buckets.count * sizeof(struct bucket));
    return copy;
}

static void add_buckets(struct series *whole, const struct series *part, enum combination how)
{
    ARRAY_RESERVE(whole->buckets, part->buckets.count);
    if (part->buckets.count > whole->buckets.count)
        whole->buckets.count = part->buckets.count;
    for (size_t i = 0; i < part->buckets.count; i++) {
        struct bucket *into = &whole->buckets.items[i], more = part->buckets.items[i];
        if (how == COMBINE_MEAN || into->seconds <= 0 || more.seconds <= 0)
            bucket_merge(into, more);
        else
            *into = how == COMBINE_SUM ? sum_of(*into, more) : larger_of(*into, more);
    }
    whole->count++;
}

void combined_add(struct series **whole, const struct series *part, enum combination how)
{
    if (!part || !part->buckets.count)
        return;
    if (!*whole) {
        *whole = copy_of(part);
        return;
    }
    while ((*whole)->bucket_seconds < part->bucket_seconds)
        series_widen(*whole);
    struct series *widened = part->bucket_seconds < (*whole)->bucket_seconds ? copy_of(part) : NULL;
    while (widened && widened->bucket_seconds < (*whole)->bucket_seconds)
        series_widen(widened);
    add_buckets(*whole, widened ? widened : part, how);
    series_free(widened);
}

/* The kernel counts time in ticks, so over one short sample a rate can exceed what is possible. */
static void keep_possible(struct series *series, const struct node *node, enum metric_id metric)
{
    bool is_stall = metric >= METRIC_STALL_CPU && metric <= METRIC_STALL_IO_FULL;
    if (!series || !(is_stall || metric == METRIC_JOB_CPU || (metric >= METRIC_CPU_BUSY && metric <= METRIC_CPU_STEAL)))
        return;
    float most = is_stall ? 1 : (float)integer_or(integer_of(RECORD_ONLY(&node->records, host)->cpu_count), 0);
    for (size_t i = 0; most > 0 && i < series->buckets.count; i++) {
        struct bucket *bucket = &series->buckets.items[i];
        if (bucket->maximum > most)
            *bucket = (struct bucket){fminf(bucket->minimum, most), most, fminf(bucket->mean, most), bucket->seconds};
    }
}

struct series *combined_of_node(const struct node *node, enum metric_id metric)
{
    metric = node_metric_for(node, metric);
    bool is_of_gpus = metric_table[metric].scope == SCOPE_GPU;
    enum combination how = is_of_gpus                            ? COMBINE_MEAN
                           : metric == METRIC_JOB_BUSIEST_THREAD ? COMBINE_LARGEST
                                                                 : COMBINE_SUM;
    struct series *whole = NULL;
    size_t cursor = 0;
    for (const struct series *series; (series = node_next_series(node, metric, &cursor));)
        if (!is_of_gpus || RECORD_GET(&node->records, gpu, series->entity)->visible)
            combined_add(&whole, series, how);
    keep_possible(whole, node, metric);
    return whole;
}

struct series *combined_outline(const struct node *node, enum metric_id metric)
{
    ARRAY_EACH (kept, node->outlines)
        if ((*kept)->metric == metric)
            return copy_of(*kept);
    struct series *fine = combined_of_node(node, metric);
    if (!fine)
        return NULL;
    while (fine->buckets.count > OUTLINE_BUCKETS)
        series_widen(fine);
    /* The copy takes only the room that it needs. */
    struct series *outline = copy_of(fine);
    outline->metric = metric;
    series_free(fine);
    return outline;
}
