#include "compat/perun/files/totals.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

struct perun_factors perun_factors_of(const struct perun_node *run)
{
    return (struct perun_factors){fmax(perun_metadata_number(run, "post-processing.power_overhead"), 0),
                                  fmax(perun_metadata_number(run, "post-processing.pue"), 1),
                                  perun_metadata_number(run, "post-processing.emissions_factor"),
                                  perun_metadata_number(run, "post-processing.price_factor")};
}

static bool was_interrupted(const struct perun_node *round)
{
    return perun_metadata_number(round, PERUN_INTERRUPTED_KEY) > 0;
}

bool perun_round_enters_means(const struct perun_node *run, const struct perun_node *round)
{
    /* The only round of a failed run is all that there is to show of it. */
    return !was_interrupted(round) && (run->children.count == 1 || !(perun_metadata_number(round, "exit_code") > 0));
}

/* Disks and networks changed from B to B/s in perun 1.0, and one file can hold both. */
static void gather(struct value_spread *values, const struct perun_node *node, enum perun_level level,
                   const struct perun_metric *like, bool is_for_a_mean)
{
    const struct perun_metric *metric = node->level == level ? perun_metric(&node->metrics, like->type) : NULL;
    if (metric && !isnan(metric->value) && text_equal(metric->scale.unit, like->scale.unit))
        value_spread_add(values, metric->value * metric->scale.magnitude / like->scale.magnitude);
    for (size_t i = 0; node->level < level && i < node->children.count; i++)
        if (!is_for_a_mean || node->children.items[i].level != PERUN_ROUND ||
            perun_round_enters_means(node, &node->children.items[i]))
            gather(values, &node->children.items[i], level, like, is_for_a_mean);
}

static double by_rule(const char *rule, const struct value_spread *values)
{
    if (text_equal(rule, "max") || text_equal(rule, "min") || !values->count)
        return text_equal(rule, "max") ? values->maximum : values->minimum;
    return text_equal(rule, "mean") ? values->mean : values->mean * (double)values->count;
}

/* perun has fewer types than this. The limit keeps a foreign file from making the statistics slow. */
#define MAX_TYPES 64

void perun_join_children(struct perun_node *node)
{
    ARRAY_EACH (child, node->children)
        ARRAY_EACH (metric, child->metrics) {
            if (perun_metric(&node->metrics, metric->type) || node->metrics.count >= MAX_TYPES)
                continue;
            struct value_spread values = value_spread_empty();
            gather(&values, node, child->level, metric, false);
            perun_put_value(&node->metrics, metric->type, metric->scale, metric->rule, by_rule(metric->rule, &values));
        }
}

void perun_add_overhead(struct perun_node *host, double watts)
{
    struct perun_metrics *metrics = &host->metrics;
    double joules = watts * perun_value(metrics, "runtime");
    perun_put_value(metrics, "power", perun_plain_scale("W"), "sum", perun_value(metrics, "power") + watts);
    perun_put_value(metrics, "energy", perun_plain_scale("J"), "sum", perun_value(metrics, "energy") + joules);
}

void perun_put_footprint(struct perun_node *round, double facility_joules, struct perun_factors factors)
{
    const struct {
        const char *type, *unit;
        double per_kwh;
    } parts[] = {{"money", "", factors.price_factor}, {"co2", "g", factors.emissions_factor}};
    /* perun's text report fails without these two, so an unknown one is there as NAN. */
    for (size_t i = 0; !isnan(facility_joules) && i < COUNT_OF(parts); i++) {
        struct perun_metric metric = {.rule = "sum",
                                      .scale = perun_plain_scale(parts[i].unit),
                                      .value = facility_joules / JOULES_PER_KWH * parts[i].per_kwh};
        metric.scale.fill = 0;
        text_copy(metric.type, sizeof(metric.type), parts[i].type);
        perun_put_metric(&round->metrics, metric);
    }
}

struct perun_metric perun_statistic(const char *type, struct perun_scale scale, const struct value_spread *values)
{
    double count = values->count ? (double)values->count : NAN, mean = values->count ? values->mean : NAN;
    struct perun_metric metric = {.scale = scale,
                                  .value = mean,
                                  .sum = mean * count,
                                  .deviation = sqrt(values->squares / count), /* It is the population's, as in perun. */
                                  .minimum = values->minimum,
                                  .maximum = values->maximum};
    text_copy(metric.type, sizeof(metric.type), type);
    return metric;
}

/* The last round decides each metric's unit. */
static void collect_types(struct perun_metrics *types, const struct perun_node *node)
{
    for (size_t i = 0; node->level < PERUN_ROUND && i < node->children.count; i++)
        collect_types(types, &node->children.items[i]);
    for (size_t i = 0; node->level == PERUN_ROUND && i < node->metrics.count && types->count < MAX_TYPES; i++)
        perun_put_metric(types, node->metrics.items[i]);
}

void perun_put_statistics(struct perun_node *node)
{
    node->metrics.count = 0;
    collect_types(&node->metrics, node);
    ARRAY_EACH (metric, node->metrics) {
        struct value_spread values = value_spread_empty(), all = value_spread_empty();
        gather(&values, node, PERUN_ROUND, metric, true);
        gather(&all, node, PERUN_ROUND, metric, false);
        struct perun_metric statistic = perun_statistic(metric->type, metric->scale, &values);
        /* What a round used is spent, however it ended. */
        statistic.sum = perun_statistic(metric->type, metric->scale, &all).sum;
        perun_put_metric(&node->metrics, statistic);
    }
}
