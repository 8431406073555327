/* A call's figure is the mean of its whole host while it ran, as in perun. Here means are weighted by time. */
#include "base/text.h"
#include "compat/perun/files/sensor.h"
#include "compat/perun/files/totals.h"

#include <math.h>

/* This limits calls times sensors. A round with more gets none of these figures, and not some of them. */
#define MAX_STEPS 1e8

static const struct {
    const char *type, *unit;
} quantities[] = {
    {"power", "W"},      {"cpu_util", "%"},    {"dram_mem", "B"},    {"gpu_mem", "B"},
    {"net_read", "B/s"}, {"net_write", "B/s"}, {"disk_read", "B/s"}, {"disk_write", "B/s"},
};

struct tally {
    struct value_spread values;
    double weighted, seconds;
};

struct sources {
    struct perun_levels *items;
    size_t count, capacity;
};

static struct sources sources_of(const struct perun_node *host, const char *type)
{
    static const char *const parts[] = {"cpu", "ram", "gpu", "disk", "net", NULL};
    static const char *const whole[] = {"node", NULL};
    struct sources sources = {0};
    bool has_whole = text_equal(type, "power") && perun_child(host, "node");
    ARRAY_EACH (group, host->children)
        ARRAY_EACH (sensor, group->children) {
            const char *quantity = perun_sensor_quantity(sensor);
            if (quantity && text_equal(quantity, type) && text_is_one_of(sensor->device, has_whole ? whole : parts))
                *ARRAY_PUSH(sources) = perun_sensor_levels(sensor);
        }
    return sources;
}

static void tally_calls(struct tally *tally, const struct perun_numbers *times, const struct sources *sources,
                        bool is_share)
{
    for (size_t i = 0; i + 1 < times->count; i += 2) {
        double from = times->items[i], to = times->items[i + 1], level = 0;
        ARRAY_EACH (source, *sources)
            level += perun_levels_mean(source, from, to) / (is_share ? (double)sources->count : 1);
        if (isnan(level) || !(to >= from))
            continue;
        value_spread_add(&tally->values, level);
        tally->weighted += level * (to - from);
        tally->seconds += to - from;
    }
}

static void tally_host(struct tally *tallies, const struct perun_node *round, const struct perun_node *host,
                       const char *type)
{
    struct sources sources = sources_of(host, type);
    struct perun_ranks ranks = perun_host_ranks(host);
    for (size_t i = 0; sources.count && i < round->regions.count; i++)
        ARRAY_EACH (calls, round->regions.items[i].ranks)
            if (round->children.count == 1 || perun_ranks_have(&ranks, calls->rank))
                tally_calls(&tallies[i], &calls->times, &sources, text_equal(type, "cpu_util"));
    free(ranks.items);
    ARRAY_EACH (source, sources)
        perun_levels_free(source);
    free(sources.items);
}

static void put_tally(struct perun_region *region, const struct tally *tally, const char *type, const char *unit)
{
    struct perun_scale scale = perun_plain_scale(unit);
    if (text_equal(unit, "B"))
        scale.type = perun_type_named("float64");
    struct perun_metric metric = perun_statistic(type, scale, &tally->values);
    if (tally->seconds > 0)
        metric.value = tally->weighted / tally->seconds;
    /* Where a span stands for several calls, their spread is lost. */
    if ((double)tally->values.count < floor(region->calls.sum)) {
        metric.sum = metric.value * region->calls.sum;
        metric.deviation = metric.minimum = metric.maximum = NAN;
    }
    if (tally->values.count)
        perun_put_metric(&region->metrics, metric);
}

static bool is_too_much_work(const struct perun_node *round)
{
    double spans = 0, ranks = 0, most_sensors = 0;
    ARRAY_EACH (region, round->regions)
        ARRAY_EACH (calls, region->ranks) {
            spans += (double)calls->times.count / 2;
            ranks++;
        }
    ARRAY_EACH (host, round->children) {
        double sensors = 0;
        ARRAY_EACH (group, host->children)
            sensors += (double)group->children.count;
        most_sensors = fmax(most_sensors, sensors);
    }
    return spans * most_sensors + ranks * (double)round->children.count > MAX_STEPS;
}

void perun_measure_regions(struct perun_node *round)
{
    if (!round->regions.count || is_too_much_work(round))
        return;
    struct tally *tallies = xcalloc(round->regions.count, sizeof(*tallies));
    for (size_t kind = 0; kind < COUNT_OF(quantities); kind++) {
        for (size_t i = 0; i < round->regions.count; i++)
            tallies[i] = (struct tally){value_spread_empty()};
        ARRAY_EACH (host, round->children)
            tally_host(tallies, round, host, quantities[kind].type);
        for (size_t i = 0; i < round->regions.count; i++)
            put_tally(&round->regions.items[i], &tallies[i], quantities[kind].type, quantities[kind].unit);
    }
    free(tallies);
}
