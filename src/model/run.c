#include "model/run.h"

#include "base/text.h"
#include "model/summary.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

void run_init(struct run *run)
{
    *run = (struct run){0};
}

void node_drop_series(struct node *node)
{
    ARRAY_EACH (series, node->series)
        series_free(*series);
    free((void *)node->series.items);
    for (size_t i = 0; node->series_places && i < METRIC_COUNT; i++)
        text_index_free(&node->series_places[i]);
    free(node->series_places);
    node->series_places = NULL;
    regions_free(&node->regions);
    profile_free(&node->profile);
    pause_counter_free(node->pauses);
    node->pauses = NULL;
    memset(&node->series, 0, sizeof(node->series));
    memset(node->first_series, 0, sizeof(node->first_series));
    node->regions = (struct regions){0};
}

static void node_free(struct node *node)
{
    node_drop_series(node);
    ARRAY_EACH (outline, node->outlines)
        series_free(*outline);
    free((void *)node->outlines.items);
    records_free(&node->records);
    free(node->totals);
    free(node->host);
    free(node->path);
}

void run_free(struct run *run)
{
    ARRAY_EACH (node, run->nodes)
        node_free(node);
    ARRAY_EACH (node, run->other_rounds)
        node_free(node);
    ARRAY_EACH (overview, run->overviews)
        series_free(overview->mean);
    free(run->overviews.items);
    free(run->nodes.items);
    free(run->other_rounds.items);
    free(run->folder);
    name_list_free(&run->warnings);
    summary_delete(run->summary);
    *run = (struct run){0};
}

struct node *run_add_node(struct run *run, const char *host, const char *path)
{
    struct node *node = ARRAY_PUSH(run->nodes);
    *node = (struct node){.host = xstrdup(host), .path = xstrdup(path), .started_unix = NAN, .interval = 1};
    return node;
}

void run_warn(struct run *run, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof(text), format, args);
    va_end(args);
    *ARRAY_PUSH(run->warnings) = text_as_utf8(text);
    if (run->summary)
        *ARRAY_PUSH(run->summary->warnings) = text_as_utf8(text);
}

static const struct node *any_node(const struct run *run, size_t index)
{
    if (index < run->nodes.count)
        return &run->nodes.items[index];
    return index - run->nodes.count < run->other_rounds.count ? &run->other_rounds.items[index - run->nodes.count]
                                                              : NULL;
}

int run_next_round(const struct run *run, int round)
{
    int next = 0;
    const struct node *node;
    for (size_t i = 0; (node = any_node(run, i)); i++)
        if (node->round > round && (!next || node->round < next))
            next = node->round;
    return next;
}

struct run run_view_of_round(const struct run *run, int round)
{
    struct run view = {.folder = run->folder, .warnings = run->warnings};
    const struct node *node;
    for (size_t i = 0; (node = any_node(run, i)); i++)
        if (node->round == round)
            *ARRAY_PUSH(view.nodes) = *node;
    return view;
}

struct series *node_add_series(struct node *node, enum metric_id metric, const char *entity)
{
    struct series *series = series_new(metric, entity, node->interval);
    *ARRAY_PUSH(node->series) = series;
    if (node->first_series[metric])
        node->series.items[node->last_series[metric] - 1]->next = node->series.count;
    else
        node->first_series[metric] = (unsigned)node->series.count;
    node->last_series[metric] = (unsigned)node->series.count;
    if (!node->series_places)
        node->series_places = xcalloc(METRIC_COUNT, sizeof(*node->series_places));
    text_index_add(&node->series_places[metric], entity, node->series.count - 1);
    regions_watch(&node->regions, series);
    if (metric == METRIC_GPU_UTILIZATION || metric == METRIC_GPU_ENCODER || metric == METRIC_GPU_DECODER)
        series->pauses = node->pauses = node->pauses ? node->pauses : pause_counter_new();
    return series;
}

const struct series *node_next_series(const struct node *node, enum metric_id metric, size_t *cursor)
{
    for (size_t place; (place = *cursor ? node->series.items[*cursor - 1]->next : node->first_series[metric]);) {
        *cursor = place;
        if (node->series.items[place - 1]->count)
            return node->series.items[place - 1];
    }
    return NULL;
}

enum metric_id node_metric_for(const struct node *node, enum metric_id metric)
{
    if (!node->first_series[METRIC_NODE_JOB_MEMORY])
        return metric;
    return metric == METRIC_JOB_MEMORY            ? METRIC_NODE_JOB_MEMORY
           : metric == METRIC_JOB_VERIFIED_MEMORY ? METRIC_NODE_JOB_VERIFIED_MEMORY
                                                  : metric;
}

const struct series *node_series(const struct node *node, enum metric_id metric, const char *entity)
{
    size_t cursor = 0;
    if (entity) {
        size_t place;
        if (!node->series_places || !text_index_find(&node->series_places[metric], entity, &place))
            return NULL;
        if (node->series.items[place]->count)
            return node->series.items[place];
    }
    for (const struct series *series; (series = node_next_series(node, metric, &cursor));)
        if (!entity || text_equal(series->entity, entity))
            return series;
    return NULL;
}

static double add_known(double sum, double more)
{
    return isnan(sum) ? more : isnan(more) ? sum : sum + more;
}

double node_total(const struct node *node, enum metric_id metric)
{
    double total = NAN;
    size_t cursor = 0;
    for (const struct series *series; (series = node_next_series(node, metric, &cursor));)
        total = add_known(total, series_total(series));
    return total;
}

struct stats node_sum_between(const struct node *node, enum metric_id metric, double from, double to)
{
    struct stats sum = {NAN, NAN, NAN, 0};
    metric = node_metric_for(node, metric);
    size_t cursor = 0;
    for (const struct series *series; (series = node_next_series(node, metric, &cursor));) {
        struct stats one = series_between(series, from, to);
        sum = (struct stats){add_known(sum.minimum, one.minimum), add_known(sum.maximum, one.maximum),
                             add_known(sum.mean, one.mean), fmax(sum.seconds, one.seconds)};
    }
    return sum;
}
