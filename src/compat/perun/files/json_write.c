/* perun's JSON, in its order of keys. It is streamed, since it holds every sample. */
#include "base/json.h"
#include "compat/perun/files/python_text.h"
#include "compat/perun/files/writers.h"

static void put_value(FILE *out, const char *before, const json_t *value)
{
    fputs(before, out);
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

static void put_text(FILE *out, const char *before, const char *text)
{
    json_t *value = json_text(text);
    put_value(out, before, value);
    json_decref(value);
}

static void put_number(FILE *out, const char *before, const struct perun_type *type, double value)
{
    struct number_text number = type && type->kind != 'f' ? python_number(type, value)
                                                          : python_float(type ? perun_type_round(type, value) : value);
    fprintf(out, "%s%s", before, *number.text ? number.text : "null");
}

static void put_numbers(FILE *out, const char *before, const struct perun_type *type,
                        const struct perun_numbers *numbers)
{
    fprintf(out, "%s[", before);
    for (size_t i = 0; i < numbers->count; i++)
        put_number(out, i ? ", " : "", type, numbers->items[i]);
    fputs("]", out);
}

static void put_scale(FILE *out, const char *before, const struct perun_scale *scale)
{
    fputs(before, out);
    put_text(out, "{\"unit\": ", scale->unit);
    put_number(out, ", \"mag\": ", NULL, scale->magnitude);
    put_text(out, ", \"dtype\": ", scale->type->name);
    put_number(out, ", \"min\": ", scale->type, scale->minimum);
    put_number(out, ", \"max\": ", scale->type, scale->maximum);
    put_number(out, ", \"fill\": ", scale->type, scale->fill);
    fputs("}", out);
}

static void put_metric(FILE *out, const char *before, const struct perun_metric *metric)
{
    const struct perun_type *type = metric->scale.type;
    fputs(before, out);
    put_text(out, "{\"type\": ", metric->type);
    if (*metric->rule)
        put_number(out, ", \"value\": ", type, metric->value);
    put_scale(out, ", \"metric_md\": ", &metric->scale);
    if (*metric->rule) {
        put_text(out, ", \"agg\": ", metric->rule);
    } else {
        put_number(out, ", \"sum\": ", type, metric->sum);
        put_number(out, ", \"mean\": ", type, metric->value);
        put_number(out, ", \"std\": ", type, metric->deviation);
        put_number(out, ", \"max\": ", type, metric->maximum);
        put_number(out, ", \"min\": ", type, metric->minimum);
    }
    fputs("}", out);
}

static void put_region(FILE *out, const struct perun_region *region)
{
    put_text(out, ": {\"id\": ", region->name);
    fputs(", \"raw_data\": {", out);
    ARRAY_EACH (calls, region->ranks) {
        fprintf(out, "%s\"%d\"", calls == region->ranks.items ? "" : ", ", calls->rank);
        put_numbers(out, ": ", perun_type_named("float32"), &calls->times);
    }
    put_metric(out, "}, \"runs_per_rank\": ", &region->calls);
    fputs(", \"metrics\": [", out);
    ARRAY_EACH (metric, region->metrics)
        put_metric(out, metric == region->metrics.items ? "" : ", ", metric);
    fputs("]}", out);
}

static void put_samples(FILE *out, const struct perun_node *sensor)
{
    put_numbers(out, ", \"raw_data\": {\"timesteps\": ", sensor->times.scale.type, &sensor->times.numbers);
    put_numbers(out, ", \"values\": ", sensor->values.scale.type, &sensor->values.numbers);
    put_scale(out, ", \"t_md\": ", &sensor->times.scale);
    put_scale(out, ", \"v_md\": ", &sensor->values.scale);
    if (sensor->counter.scale.type) {
        put_numbers(out, ", \"alt_values\": ", sensor->counter.scale.type, &sensor->counter.numbers);
        put_scale(out, ", \"alt_v_md\": ", &sensor->counter.scale);
    }
    fputs(sensor->counter.scale.type ? "}" : ", \"alt_values\": null, \"alt_v_md\": null}", out);
}

void perun_write_json(const struct perun_node *node, FILE *out)
{
    put_text(out, "{\"id\": ", node->id);
    fprintf(out, ", \"type\": %d", (int)node->level);
    put_value(out, ", \"metadata\": ", node->metadata);
    fputs(", \"metrics\": {", out);
    ARRAY_EACH (metric, node->metrics) {
        put_text(out, metric == node->metrics.items ? "" : ", ", metric->type);
        put_metric(out, ": ", metric);
    }
    fputs(node->regions.count ? "}, \"regions\": {" : "}, \"regions\": null", out);
    ARRAY_EACH (region, node->regions) {
        put_text(out, region == node->regions.items ? "" : ", ", region->name);
        put_region(out, region);
    }
    fputs(node->regions.count ? "}" : "", out);
    put_text(out, ", \"deviceType\": ", *node->device ? node->device : NULL);
    /* The list of one is perun's, and scripts that read its files expect it. */
    fputs(", \"processed\": true, \"nodes\": [{", out);
    ARRAY_EACH (child, node->children) {
        put_text(out, child == node->children.items ? "" : ", ", child->id);
        fputs(": ", out);
        perun_write_json(child, out);
    }
    fputs("}]", out);
    if (node->values.scale.type)
        put_samples(out, node);
    fputs("}", out);
}
