#include "compat/perun/files/tree.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

static const struct perun_type types[] = {
    {"float32", 'f', 4}, {"float64", 'f', 8}, {"uint8", 'u', 1}, {"uint16", 'u', 2}, {"uint32", 'u', 4},
    {"uint64", 'u', 8},  {"int8", 'i', 1},    {"int16", 'i', 2}, {"int32", 'i', 4},  {"int64", 'i', 8},
};

const struct perun_type *perun_type_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(types); i++)
        if (text_equal(types[i].name, name))
            return &types[i];
    return NULL;
}

const struct perun_type *perun_type_of(char kind, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].kind == kind && types[i].size == size)
            return &types[i];
    return NULL;
}

double perun_type_round(const struct perun_type *type, double value)
{
    if (isnan(value) || (type->kind == 'f' && type->size == sizeof(double)))
        return value;
    if (type->kind == 'f')
        return fabs(value) <= FLT_MAX ? (double)(float)value : NAN;
    double span = ldexp(1, 8 * (int)type->size), least = type->kind == 'u' ? 0 : -span / 2;
    return trunc(fmin(fmax(value, least), least + span - 1));
}

uint64_t perun_as_unsigned(double value)
{
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)value : 0;
}

int64_t perun_as_signed(double value)
{
    return value >= 0x1p63 ? INT64_MAX : value > -0x1p63 ? (int64_t)value : INT64_MIN;
}

struct perun_scale perun_plain_scale(const char *unit)
{
    struct perun_scale scale = {.magnitude = 1, .type = &types[0], .maximum = FLT_MAX, .fill = -1};
    text_copy(scale.unit, sizeof(scale.unit), unit);
    return scale;
}

void perun_node_init(struct perun_node *node, enum perun_level level, const char *id)
{
    *node = (struct perun_node){.id = text_as_utf8(*id ? id : "_"), .level = level, .metadata = json_object()};
}

void perun_node_free(struct perun_node *node)
{
    ARRAY_EACH (child, node->children)
        perun_node_free(child);
    ARRAY_EACH (region, node->regions) {
        ARRAY_EACH (calls, region->ranks)
            free(calls->times.items);
        free(region->ranks.items);
        free(region->metrics.items);
        free(region->name);
    }
    free(node->children.items);
    free(node->regions.items);
    free(node->metrics.items);
    free(node->times.numbers.items);
    free(node->values.numbers.items);
    free(node->counter.numbers.items);
    json_decref(node->metadata);
    free(node->id);
    *node = (struct perun_node){0};
}

struct perun_node *perun_add_child(struct perun_node *parent, const char *id)
{
    struct perun_node *child = ARRAY_PUSH(parent->children);
    perun_node_init(child, parent->level + 1, id);
    return child;
}

struct perun_node *perun_child(const struct perun_node *parent, const char *id)
{
    ARRAY_EACH (child, parent->children)
        if (text_equal(child->id, id))
            return child;
    return NULL;
}

struct perun_node *perun_find_run(const struct perun_node *app, const char *id)
{
    if (id)
        return perun_child(app, id);
    struct perun_node *latest = NULL;
    ARRAY_EACH (run, app->children)
        if (!latest ||
            strcmp(perun_metadata_text(run, "execution_dt", ""), perun_metadata_text(latest, "execution_dt", "")) > 0)
            latest = run;
    return latest;
}

double perun_metadata_number(const struct perun_node *node, const char *key)
{
    const json_t *value = json_object_get(node->metadata, key);
    double number;
    if (json_is_number(value))
        return json_number_value(value);
    return json_is_string(value) && parse_number(json_string_value(value), &number) ? number : NAN;
}

const char *perun_metadata_text(const struct perun_node *node, const char *key, const char *fallback)
{
    return json_text_at(node->metadata, key, fallback);
}

struct perun_metric *perun_metric(const struct perun_metrics *metrics, const char *type)
{
    ARRAY_EACH (metric, *metrics)
        if (text_equal(metric->type, type))
            return metric;
    return NULL;
}

double perun_value(const struct perun_metrics *metrics, const char *type)
{
    const struct perun_metric *metric = perun_metric(metrics, type);
    return metric ? metric->value * metric->scale.magnitude : NAN;
}

void perun_put_metric(struct perun_metrics *metrics, struct perun_metric metric)
{
    double *numbers[] = {&metric.value, &metric.sum, &metric.deviation, &metric.minimum, &metric.maximum};
    /* They are rounded as HDF5 will store them, so that all formats agree. */
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = perun_type_round(metric.scale.type, *numbers[i]);
    struct perun_metric *known = perun_metric(metrics, metric.type);
    *(known ? known : ARRAY_PUSH(*metrics)) = metric;
}

void perun_put_value(struct perun_metrics *metrics, const char *type, struct perun_scale scale, const char *rule,
                     double value)
{
    struct perun_metric metric = {.scale = scale, .value = value};
    text_copy(metric.type, sizeof(metric.type), type);
    text_copy(metric.rule, sizeof(metric.rule), rule);
    if (!isnan(value))
        perun_put_metric(metrics, metric);
}

void perun_remove_metric(struct perun_metrics *metrics, const char *type)
{
    struct perun_metric *metric = perun_metric(metrics, type);
    if (metric)
        memmove(metric, metric + 1, (size_t)(metrics->items + --metrics->count - metric) * sizeof(*metric));
}

struct perun_name perun_metric_name(const char *type)
{
    struct perun_name name;
    text_copy(name.text, sizeof(name.text), text_equal(type, "other_memory") ? "other_mem" : type);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}
