/* perun's tree as a pickle of its classes. */
#include "compat/perun/files/pickler.h"
#include "compat/perun/files/writers.h"

static void put_scale(struct pickler *pickler, const char *name, const struct perun_scale *scale)
{
    struct memo_key key;
    pickler_text(pickler, name);
    if (pickler_recall(pickler, &key, "scale %s %a %s %a %a %a", scale->unit, scale->magnitude, scale->type->name,
                       scale->minimum, scale->maximum, scale->fill))
        return;
    pickler_begin_object(pickler, CLASS_SCALE);
    pickler_text(pickler, "unit");
    pickler_member(pickler, CLASS_UNIT, scale->unit, 0);
    pickler_text(pickler, "mag");
    pickler_member(pickler, CLASS_MAGNITUDE, NULL, scale->magnitude);
    pickler_text(pickler, "dtype");
    pickler_dtype(pickler, scale->type);
    pickler_field(pickler, "min", scale->type, scale->minimum);
    pickler_field(pickler, "max", scale->type, scale->maximum);
    pickler_field(pickler, "fill", scale->type, scale->fill);
    pickler_end_object(pickler);
    pickler_remember(pickler, &key);
}

static void put_metric(struct pickler *pickler, const struct perun_metric *metric)
{
    const struct perun_type *type = metric->scale.type;
    pickler_begin_object(pickler, *metric->rule ? CLASS_METRIC : CLASS_STATS);
    pickler_text(pickler, "type");
    pickler_member(pickler, CLASS_METRIC_TYPE, metric->type, 0);
    put_scale(pickler, "metric_md", &metric->scale);
    pickler_field(pickler, *metric->rule ? "value" : "mean", type, metric->value);
    if (*metric->rule) {
        pickler_text(pickler, "agg");
        pickler_member(pickler, CLASS_RULE, metric->rule, 0);
    } else {
        pickler_field(pickler, "sum", type, metric->sum);
        pickler_field(pickler, "std", type, metric->deviation);
        pickler_field(pickler, "max", type, metric->maximum);
        pickler_field(pickler, "min", type, metric->minimum);
    }
    pickler_end_object(pickler);
}

static void put_metrics(struct pickler *pickler, const struct perun_metrics *metrics)
{
    pickler_begin_dict(pickler, "metrics");
    ARRAY_EACH (metric, *metrics) {
        pickler_member(pickler, CLASS_METRIC_TYPE, metric->type, 0);
        put_metric(pickler, metric);
    }
    pickler_op(pickler, OP_SET_ITEMS);
}

static void put_region(struct pickler *pickler, const struct perun_region *region)
{
    pickler_text(pickler, region->name);
    pickler_begin_object(pickler, CLASS_REGION);
    pickler_text(pickler, "id");
    pickler_text(pickler, region->name);
    pickler_begin_dict(pickler, "raw_data");
    ARRAY_EACH (calls, region->ranks) {
        pickler_integer(pickler, calls->rank);
        pickler_array(pickler, perun_type_named("float32"), &calls->times);
    }
    pickler_op(pickler, OP_SET_ITEMS);
    pickler_text(pickler, "runs_per_rank");
    put_metric(pickler, &region->calls);
    put_metrics(pickler, &region->metrics);
    pickler_constant(pickler, "processed", OP_TRUE);
    pickler_end_object(pickler);
}

static void put_column(struct pickler *pickler, const char *name, const char *scale, const struct perun_column *column)
{
    if (!column->scale.type) {
        pickler_constant(pickler, name, OP_NONE);
        pickler_constant(pickler, scale, OP_NONE);
        return;
    }
    pickler_text(pickler, name);
    pickler_array(pickler, column->scale.type, &column->numbers);
    put_scale(pickler, scale, &column->scale);
}

static void put_node(struct pickler *pickler, const struct perun_node *node)
{
    const char *key;
    json_t *value;
    pickler_begin_object(pickler, CLASS_NODE);
    pickler_text(pickler, "id");
    pickler_text(pickler, node->id);
    pickler_text(pickler, "type");
    pickler_member(pickler, CLASS_NODE_TYPE, NULL, node->level);
    pickler_begin_dict(pickler, "metadata");
    json_object_foreach (node->metadata, key, value) {
        pickler_text(pickler, key);
        pickler_plain(pickler, value);
    }
    pickler_op(pickler, OP_SET_ITEMS);
    pickler_begin_dict(pickler, "nodes");
    ARRAY_EACH (child, node->children) {
        pickler_text(pickler, child->id);
        put_node(pickler, child);
    }
    pickler_op(pickler, OP_SET_ITEMS);
    put_metrics(pickler, &node->metrics);
    pickler_text(pickler, "deviceType");
    if (*node->device)
        pickler_member(pickler, CLASS_DEVICE, node->device, 0);
    else
        pickler_op(pickler, OP_NONE);
    pickler_text(pickler, "raw_data");
    if (node->values.scale.type) {
        pickler_begin_object(pickler, CLASS_RAW_DATA);
        put_column(pickler, "timesteps", "t_md", &node->times);
        put_column(pickler, "values", "v_md", &node->values);
        put_column(pickler, "alt_values", "alt_v_md", &node->counter);
        pickler_end_object(pickler);
    } else {
        pickler_op(pickler, OP_NONE);
    }
    if (node->level == PERUN_ROUND) {
        pickler_begin_dict(pickler, "regions");
        ARRAY_EACH (region, node->regions)
            put_region(pickler, region);
        pickler_op(pickler, OP_SET_ITEMS);
    } else {
        pickler_constant(pickler, "regions", OP_NONE);
    }
    pickler_constant(pickler, "processed", OP_TRUE);
    pickler_end_object(pickler);
}

void perun_write_pickle(const struct perun_node *app, FILE *out)
{
    struct pickler pickler = pickler_start(out);
    put_node(&pickler, app);
    pickler_finish(&pickler);
}
