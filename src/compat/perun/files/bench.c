/* The list that github-action-benchmark calls customSmallerIsBetter. */
#include "base/json.h"
#include "base/text.h"
#include "base/text_index.h"
#include "compat/perun/files/choices.h"
#include "compat/perun/files/totals.h"
#include "compat/perun/files/writers.h"

#include <math.h>

struct bench {
    const struct perun_node *app, *run;
    struct perun_choices choices;
    json_t *entries;
};

static struct perun_prefix prefix_of(const struct perun_node *run, const char *unit, double value)
{
    static const char *const settings[][2] = {
        {"J", "benchmarking.units.joule"},   {"s", "benchmarking.units.second"}, {"W", "benchmarking.units.watt"},
        {"%", "benchmarking.units.percent"}, {"B", "benchmarking.units.byte"},
    };
    const char *setting = text_look_up(unit, settings, COUNT_OF(settings), NULL);
    struct perun_prefix chosen = {0};
    if (setting)
        chosen = perun_prefix_named(perun_metadata_text(run, setting, NULL));
    return chosen.symbol ? chosen : perun_prefix_for(value, unit);
}

/* Takes over the name. The action refuses an entry without a number, so an unknown one is left out. */
static void add_entry(struct bench *bench, json_t *name, const struct perun_metric *metric, enum perun_statistic which,
                      bool has_range)
{
    const char *unit = metric->scale.unit;
    struct perun_prefix prefix = prefix_of(bench->run, unit, perun_pick(metric, PERUN_MEAN));
    double value = perun_pick(metric, which) / prefix.factor,
           range = metric->deviation * metric->scale.magnitude / prefix.factor;
    json_t *entry = json_pack("{soso}", "name", name, "unit", json_textf("%s%s", prefix.symbol, unit));
    json_put(entry, "value", json_real(value));
    if (has_range && isfinite(range))
        json_put(entry, "range", json_real(range));
    if (isfinite(value))
        json_array_append(bench->entries, entry);
    json_decref(entry);
}

static void add_device(struct bench *bench, const struct perun_node *host, const struct perun_node *group)
{
    static const char *const labels[] = {"avg", "min", "max"};
    ARRAY_EACH (type, bench->choices.metrics) {
        struct perun_metric statistic;
        bool is_known = perun_group_statistic(group, *type, &statistic);
        for (enum perun_statistic which = 0; is_known && which < PERUN_STATISTIC_COUNT; which++)
            if (bench->choices.wants[which])
                add_entry(bench,
                          json_textf("%s_%s - %s/%s %s (%s)", bench->app->id, bench->run->id, host->id, group->id,
                                     perun_metric_name(*type).text, labels[which]),
                          &statistic, which, false);
    }
}

struct over_rounds {
    const char *region;
    const struct perun_metric *first;
    struct value_spread means;
};

static void add_regions(struct bench *bench)
{
    ARRAY(struct over_rounds) all = {0};
    struct text_index positions = {0};
    ARRAY_EACH (round, bench->run->children)
        ARRAY_EACH (region, round->regions)
            ARRAY_EACH (metric, region->metrics) {
                if (!name_list_has(&bench->choices.region_metrics, metric->type) ||
                    !perun_round_enters_means(bench->run, round))
                    continue;
                char *key = xformat("%s %s", metric->type, region->name);
                size_t at = text_index_add(&positions, key, all.count);
                free(key);
                if (at == all.count)
                    *ARRAY_PUSH(all) = (struct over_rounds){region->name, metric, value_spread_empty()};
                value_spread_add(&all.items[at].means, perun_pick(metric, PERUN_MEAN));
            }
    ARRAY_EACH (one, all) {
        struct perun_metric metric =
            perun_statistic(one->first->type, perun_plain_scale(one->first->scale.unit), &one->means);
        add_entry(bench, json_textf("%s_%s - %s", one->region, bench->run->id, perun_metric_name(metric.type).text),
                  &metric, PERUN_MEAN, one->means.count > 1);
    }
    text_index_free(&positions);
    free(all.items);
}

void perun_write_bench(const struct perun_node *app, const struct perun_node *run, FILE *out)
{
    struct bench bench = {app, run, perun_choices_of(run), json_array()};
    ARRAY_EACH (metric, run->metrics)
        if (name_list_has(&bench.choices.metrics, metric->type))
            add_entry(&bench, json_textf("%s_%s - %s", app->id, run->id, perun_metric_name(metric->type).text), metric,
                      PERUN_MEAN, !*metric->rule);
    for (size_t i = 0; bench.choices.has_device_extremes && i < run->children.count; i++)
        ARRAY_EACH (host, run->children.items[i].children)
            ARRAY_EACH (group, host->children)
                add_device(&bench, host, group);
    add_regions(&bench);
    json_dumpf(bench.entries, out, JSON_INDENT(4) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fputc('\n', out);
    json_decref(bench.entries);
    perun_choices_free(&bench.choices);
}
