#include "analysis/rounds.h"

#include "analysis/region_figures.h"
#include "analysis/spread.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/summary.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* The same object in each round that has it. */
struct parts {
    struct section *items;
    size_t count, capacity;
};

enum rule {
    RULE_KEEP,
    RULE_LARGEST,
    RULE_MEAN,
    RULE_SUM,
};

/* A field's name tells how it adds up, so one that is added later needs nothing here. */
static enum rule rule_for(const char *key)
{
    static const char *const kept[] = {"index",
                                       "rank",
                                       "exit_code",
                                       "signal",
                                       "cpu_cores_allowed",
                                       "memory_total_bytes",
                                       "used_bytes",
                                       "free_bytes",
                                       "gpu_instance",
                                       "links",
                                       "xid",
                                       "first_seconds",
                                       NULL};
    static const char *const mean_words[] = {"mean_", "avg_", "_percent", "_watts", "per_", "_balance", "_efficiency"};
    if (text_is_one_of(key, kept) || strstr(key, "limit"))
        return RULE_KEEP;
    if (strstr(key, "peak") || text_equal(key, "left_running_count"))
        return RULE_LARGEST;
    for (size_t i = 0; i < COUNT_OF(mean_words); i++)
        if (strstr(key, mean_words[i]))
            return RULE_MEAN;
    return RULE_SUM;
}

static double weight_of(const struct section *part)
{
    double own = json_number_at(part->object, "seconds");
    return isnan(own) ? json_number_at(part->summary, "run/wall_seconds") : own;
}

static struct figure figure_in(const struct section *part, const char *key)
{
    return summary_figure(part->summary, "%s/%s", part->pointer, key);
}

static bool is_qualified(const struct section *part, const char *key)
{
    char *pointer = xformat("%s/%s", part->pointer, key);
    bool is_listed = json_object_get(json_object_get(part->summary, "quality"), pointer) != NULL;
    free(pointer);
    return is_listed;
}

static void join_number(struct section whole, const struct parts *parts, const char *key)
{
    enum rule rule = rule_for(key);
    struct figure joined = figure_none("");
    double weights = 0;
    ARRAY_EACH (part, *parts) {
        struct figure figure = figure_in(part, key);
        if (rule == RULE_MEAN && figure_known(figure)) {
            figure.value *= weight_of(part);
            weights += weight_of(part);
        }
        joined = rule == RULE_SUM || rule == RULE_MEAN ? figure_add(joined, figure) : figure_larger(joined, figure);
    }
    if (figure_known(joined) && rule != RULE_KEEP)
        section_put(whole, key, rule == RULE_MEAN ? figure_derive(joined, joined.value / weights) : joined);
    else if (!figure_known(joined) && parts->count && is_qualified(&parts->items[0], key))
        section_qualify(whole, key, joined.quality, figure_reason(joined));
}

static void join_object(struct section whole, const struct parts *parts);

static bool is_same_item(const json_t *a, const json_t *b)
{
    static const char *const identities[] = {"uuid", "pci_bus_id", "xid", "rank", "host", "name", "folder"};
    /* GPUs that are known by their address have the same on every node. */
    if (json_object_get(a, "uuid") && json_object_get(a, "host") &&
        !json_equal(json_object_get(a, "host"), json_object_get(b, "host")))
        return false;
    for (size_t i = 0; i < COUNT_OF(identities); i++)
        if (json_object_get(a, identities[i]) && !json_is_null(json_object_get(a, identities[i])))
            return json_equal(json_object_get(a, identities[i]), json_object_get(b, identities[i]));
    return json_equal(a, b);
}

static size_t position_in(const json_t *list, const json_t *item)
{
    size_t index = 0;
    while (index < json_array_size(list) && !is_same_item(json_array_get(list, index), item))
        index++;
    return index;
}

/* Rounds mostly list the same thousands of ranks in the same order. */
static size_t position_near(const json_t *list, const json_t *item, size_t likely)
{
    return likely < json_array_size(list) && is_same_item(json_array_get(list, likely), item) ? likely
                                                                                              : position_in(list, item);
}

static double summed(const struct parts *parts, const char *list, const json_t *item, const char *key)
{
    double sum = 0;
    ARRAY_EACH (part, *parts) {
        const json_t *items = json_object_get(part->object, list);
        sum += fmax(json_number_at(json_array_get(items, position_in(items, item)), key), 0);
    }
    return sum;
}

static void put_heaviest_first(json_t *list, const struct parts *parts, const char *name, const char *key)
{
    double *weights = xcalloc(json_array_size(list) + 1, sizeof(*weights));
    for (size_t from = 0, to; from < json_array_size(list); from++) {
        json_t *item = json_incref(json_array_get(list, from));
        double weight = summed(parts, name, item, key);
        for (to = from; to > 0 && weights[to - 1] < weight; to--)
            weights[to] = weights[to - 1];
        weights[to] = weight;
        json_array_remove(list, from);
        json_array_insert_new(list, to, item);
    }
    free(weights);
}

static void join_list(struct section whole, const struct parts *parts, const char *key)
{
    json_t *list = json_child_array(whole.object, key), *item;
    size_t index;
    ARRAY_EACH (part, *parts)
        json_array_foreach (json_object_get(part->object, key), index, item)
            if (position_near(list, item, index) == json_array_size(list))
                json_array_append_new(list, json_deep_copy(item));
    if (text_equal(key, "programs") || text_equal(key, "regions"))
        put_heaviest_first(list, parts, key, text_equal(key, "programs") ? "cpu_seconds" : "seconds");
    json_array_foreach (list, index, item) {
        struct parts items = {0};
        ARRAY_EACH (part, *parts) {
            struct section same =
                section_at(*part, key, position_near(json_object_get(part->object, key), item, index));
            if (json_is_object(same.object))
                *ARRAY_PUSH(items) = same;
        }
        join_object(section_at(whole, key, index), &items);
        free(items.items);
    }
}

static void join_member(struct section whole, const struct parts *parts, const char *key)
{
    static const char *const descriptions[] = {"system", "drivers", "unavailable_sensors", "allocation", NULL};
    const json_t *value = json_object_get(whole.object, key);
    if (json_is_array(value)) {
        join_list(whole, parts, key);
    } else if (json_is_object(value) && !text_is_one_of(key, descriptions)) {
        struct parts children = {0};
        ARRAY_EACH (part, *parts)
            if (json_is_object(json_object_get(part->object, key)))
                *ARRAY_PUSH(children) = section_child(*part, key);
        join_object(section_child(whole, key), &children);
        free(children.items);
    } else if (json_is_number(value) || json_is_null(value)) {
        join_number(whole, parts, key);
    } else if (json_is_false(value)) {
        ARRAY_EACH (part, *parts)
            if (json_true_at(part->object, key))
                json_put(whole.object, key, json_true());
    }
}

static void join_object(struct section whole, const struct parts *parts)
{
    const char *key;
    json_t *value;
    json_object_foreach (parts->count ? parts->items[0].object : NULL, key, value)
        join_member(whole, parts, key);
}

static void copy_figures(struct section to, struct section from)
{
    const char *key;
    json_t *value;
    json_object_foreach (from.object, key, value) {
        if (json_is_object(value))
            copy_figures(section_child(to, key), section_child(from, key));
        else if (json_is_number(value) || json_is_null(value))
            section_put(to, key, figure_in(&from, key));
    }
}

static void put_round(struct section round, struct section own)
{
    static const char *const facts[] = {"round", "state", "exit_code"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        json_object_set(round.object, facts[i], json_object_get(json_object_get(own.summary, "run"), facts[i]));
    section_put(round, "wall_seconds", summary_figure(own.summary, "/run/wall_seconds"));
    section_put(round, "mean_gpu_percent", summary_figure(own.summary, "/resource_utilization/avg_gpu_utilization"));
    copy_figures(section_child(round, "job"), section_child(own, "job"));
    copy_figures(section_child(round, "energy"), section_child(own, "energy"));
}

bool old_round_succeeded(const json_t *summary, size_t index)
{
    const json_t *round = json_array_get(json_object_get(summary, "rounds"), index);
    /* Another tool's file may not know the status. */
    bool lacks_status = json_is_null(json_object_get(round, "exit_code")) && !json_text_at(summary, "run/source", NULL);
    return text_equal(json_text_at(round, "state", "complete"), "complete") && !lacks_status &&
           json_int_at(round, "exit_code", 0) == 0;
}

static void put_spread(struct section spread, const char *path)
{
    struct figure sum = figure_none("no round succeeded");
    struct value_spread values = value_spread_empty();
    for (size_t i = 0; i < json_array_size(json_object_get(spread.summary, "rounds")); i++) {
        if (!old_round_succeeded(spread.summary, i))
            continue;
        struct figure one = summary_figure(spread.summary, "/rounds/%zu/%s", i, path);
        sum = figure_add(sum, one);
        if (figure_known(one))
            value_spread_add(&values, one.value);
    }
    section_put(spread, "mean", figure_derive(sum, values.mean));
    section_put(spread, "deviation",
                values.count == 1 ? figure_unavailable("it takes two rounds")
                                  : figure_derive(sum, value_spread_deviation(&values)));
    section_put(spread, "minimum", figure_derive(sum, values.minimum));
    section_put(spread, "maximum", figure_derive(sum, values.maximum));
}

void rounds_put_statistics(json_t *summary)
{
    static const char *const figures[][2] = {
        {"wall_seconds", "wall_seconds"},
        {"cpu_seconds", "job/cpu_seconds"},
        {"cpu_percent", "job/cpu_percent"},
        {"gpu_percent", "mean_gpu_percent"},
        {"peak_memory_bytes", "job/peak_memory_bytes"},
        {"job_joules", "energy/job/joules"},
        {"job_watts", "energy/job/mean_watts"},
        {"metered_joules", "energy/metered/joules"},
        {"metered_watts", "energy/metered/mean_watts"},
    };
    struct section statistics = section_child(section_root(summary), "round_statistics");
    double count = 0;
    for (size_t i = 0; i < json_array_size(json_object_get(summary, "rounds")); i++)
        count += old_round_succeeded(summary, i);
    json_put_number(statistics.object, "count", count);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        put_spread(section_child(statistics, figures[i][0]), figures[i][1]);
}

static void put_outcome(struct section run, const struct parts *rounds)
{
    const json_t *last = rounds->items[rounds->count - 1].summary;
    int planned = json_int_at(last, "run/settings/rounds", 0);
    struct parts runs = {0};
    ARRAY_EACH (round, *rounds)
        *ARRAY_PUSH(runs) = section_child(*round, "run");
    join_number(run, &runs, "wall_seconds");
    join_number(run, &runs, "samples");
    free(runs.items);
    json_object_set(run.object, "started", json_at(rounds->items[0].summary, "run/started"));
    int begun = json_int_at(last, "run/round", 0);
    if ((int)rounds->count < begun && json_text_at(last, "run/folder", NULL))
        summary_warn(run.summary, "The recordings of %d earlier rounds are missing, and so are their figures.",
                     begun - (int)rounds->count);
    if (begun < planned && json_text_at(last, "run/folder", NULL) &&
        !text_equal(json_text_at(last, "run/state", ""), "running"))
        summary_warn(run.summary, "Only %d of the %d rounds were run.", begun, planned);
}

/* The verdict is the shown round's, and stands for the whole run only where the others agree. */
static void confine_verdict(json_t *summary, const struct parts *rounds)
{
    const char *verdict = json_text_at(summary, "verdict", "");
    bool all_agree = true;
    ARRAY_EACH (round, *rounds)
        all_agree &= text_equal(json_text_at(round->summary, "verdict", ""), verdict);
    if (*verdict && !all_agree)
        json_put(summary, "verdict",
                 json_textf("In round %d, %c%s", json_int_at(summary, "run/round", 0), tolower(*verdict), verdict + 1));
}

void rounds_join(json_t *summary, const json_t *rounds)
{
    static const char *const joined[] = {"job",     "energy", "gpus",     "nodes",    "ranks",
                                         "regions", "counts", "programs", "overhead", "resource_utilization"};
    struct section root = section_root(summary);
    struct parts parts = {0};
    size_t index, at;
    json_t *round, *warning, *warnings = json_object_get(summary, "warnings");
    json_array_foreach (rounds, index, round) {
        *ARRAY_PUSH(parts) = section_root(round);
        put_round(section_append(root, "rounds"), section_root(round));
        json_array_foreach (json_object_get(round, "warnings"), at, warning)
            if (position_in(warnings, warning) == json_array_size(warnings))
                json_array_append(warnings, warning);
    }
    for (size_t i = 0; parts.count && i < COUNT_OF(joined); i++)
        join_member(root, &parts, joined[i]);
    if (parts.count) {
        put_outcome(section_child(root, "run"), &parts);
        confine_verdict(summary, &parts);
        count_rates_put(root);
        rounds_put_statistics(summary);
    }
    free(parts.items);
}
