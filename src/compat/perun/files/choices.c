#include "compat/perun/files/choices.h"

#include "base/text.h"
#include "compat/perun/files/sensor.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define TABLE_METRICS "runtime energy power cpu_power cpu_util gpu_power gpu_mem dram_power dram_mem"
#define REGION_METRICS "runtime power cpu_util dram_mem gpu_mem"

static const char *const metric_types[] = {
    "runtime",    "power",      "cpu_power",   "gpu_power",    "dram_power",   "other_power", "cpu_util",   "gpu_util",
    "other_util", "dram_mem",   "gpu_mem",     "net_read",     "net_write",    "disk_read",   "disk_write", "energy",
    "cpu_energy", "gpu_energy", "dram_energy", "other_energy", "other_memory", "cpu_clock",   "gpu_clock",  "n_runs",
    "money",      "co2",        NULL};
static const char *const statistics[PERUN_STATISTIC_COUNT][4] = {
    {"avg", "mean", "average"}, {"min", "minimum"}, {"max", "maximum"}};
static const struct perun_prefix prefixes[] = {{"T", 1e12}, {"G", 1e9},  {"M", 1e6},  {"k", 1e3},  {"", 1},
                                               {"m", 1e-3}, {"µ", 1e-6}, {"n", 1e-9}, {"p", 1e-12}};

/* Returns those of the known words that a list has, each once. */
static struct name_list words_in(const char *list, const char *const *known)
{
    struct name_list words = {0};
    for (size_t length; *(list += strspn(list, ", \t\n")); list += length) {
        length = strcspn(list, ", \t\n");
        for (const char *const *word = known; *word; word++)
            if (strlen(*word) == length && strncasecmp(*word, list, length) == 0)
                name_list_add_once(&words, *word);
    }
    return words;
}

static struct name_list chosen_metrics(const struct perun_node *run, const char *key, const char *fallback)
{
    struct name_list chosen = words_in(perun_metadata_text(run, key, ""), metric_types);
    return chosen.count ? chosen : words_in(fallback, metric_types);
}

static bool setting_has(const struct perun_node *run, const char *key, const char *const *words)
{
    struct name_list found = words_in(perun_metadata_text(run, key, ""), words);
    bool has_any = found.count > 0;
    name_list_free(&found);
    return has_any;
}

struct perun_choices perun_choices_of(const struct perun_node *run)
{
    struct perun_choices choices = {
        chosen_metrics(run, "benchmarking.metrics", TABLE_METRICS),
        chosen_metrics(run, "benchmarking.region_metrics", REGION_METRICS),
        .by_device = setting_has(run, "benchmarking.group_by", (const char *const[]){"device", NULL}),
    };
    for (int i = 0; i < PERUN_STATISTIC_COUNT; i++)
        choices.wants[i] = setting_has(run, "benchmarking.metric_stats", statistics[i]);
    bool wants_extremes = choices.wants[PERUN_MINIMUM] || choices.wants[PERUN_MAXIMUM];
    choices.wants[PERUN_MEAN] |= !wants_extremes;
    choices.has_device_extremes = choices.by_device && wants_extremes;
    return choices;
}

void perun_choices_free(struct perun_choices *choices)
{
    name_list_free(&choices->metrics);
    name_list_free(&choices->region_metrics);
}

static bool gives(const struct perun_node *sensor, const char *type)
{
    static const char *const powers[][2] = {
        {"cpu", "cpu_power"}, {"gpu", "gpu_power"}, {"ram", "dram_power"}, {"other", "other_power"}, {"node", "power"}};
    const char *quantity = perun_sensor_quantity(sensor);
    if (!quantity || strstr(quantity, "_read") || strstr(quantity, "_write"))
        return false;
    if (!text_equal(quantity, "power"))
        return text_equal(quantity, type);
    for (size_t i = 0; i < COUNT_OF(powers); i++)
        if (text_equal(sensor->device, powers[i][0]))
            return text_equal(type, "power") || text_equal(type, powers[i][1]);
    return false;
}

bool perun_group_statistic(const struct perun_node *group, const char *type, struct perun_metric *statistic)
{
    double sensors = 0;
    *statistic = (struct perun_metric){.minimum = NAN, .maximum = NAN};
    ARRAY_EACH (sensor, group->children) {
        if (!gives(sensor, type))
            continue;
        struct perun_levels levels = perun_sensor_levels(sensor);
        for (size_t i = 0; i < levels.count; i++) {
            statistic->minimum = fmin(statistic->minimum, levels.levels[i]);
            statistic->maximum = fmax(statistic->maximum, levels.levels[i]);
        }
        if (levels.count) {
            statistic->sum += perun_levels_mean(&levels, levels.times[0], levels.times[levels.count - 1]);
            statistic->value = statistic->sum / ++sensors;
            statistic->scale = perun_plain_scale(perun_sensor_counts(sensor) ? "W" : sensor->values.scale.unit);
        }
        perun_levels_free(&levels);
    }
    return sensors > 0;
}

double perun_pick(const struct perun_metric *statistic, enum perun_statistic which)
{
    double stored = which == PERUN_MEAN      ? statistic->value
                    : which == PERUN_MINIMUM ? statistic->minimum
                                             : statistic->maximum;
    return stored * statistic->scale.magnitude;
}

struct perun_prefix perun_prefix_for(double value, const char *unit)
{
    for (size_t i = 0; *unit && strchr("JWB", *unit) && i < COUNT_OF(prefixes); i++)
        if (value > prefixes[i].factor)
            return prefixes[i];
    return (struct perun_prefix){"", 1};
}

struct perun_prefix perun_prefix_named(const char *symbol)
{
    for (size_t i = 0; symbol && i < COUNT_OF(prefixes); i++)
        if (text_equal(symbol, prefixes[i].symbol))
            return prefixes[i];
    return (struct perun_prefix){0};
}
