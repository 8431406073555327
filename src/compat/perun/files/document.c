#include "compat/perun/files/document.h"

#include "base/json.h"

#include <math.h>
#include <string.h>

double perun_unpack_number(const struct perun_type *type, const char *bytes)
{
    union {
        uint64_t whole;
        int64_t with_sign;
        double wide;
    } bits = {type->kind == 'i' && (bytes[type->size - 1] & 0x80) ? UINT64_MAX : 0};
    for (size_t i = type->size; i-- > 0;)
        bits.whole = bits.whole << 8 | (unsigned char)bytes[i];
    if (type->kind != 'f')
        return type->kind == 'u' ? (double)bits.whole : (double)bits.with_sign;
    union {
        uint32_t whole;
        float number;
    } narrow = {(uint32_t)bits.whole};
    return type->size == sizeof(float) ? (double)narrow.number : bits.wide;
}

static int read_numbers(struct read_limits *read_limits, const char *id, struct perun_numbers *numbers,
                        const json_t *from)
{
    const struct perun_type *type = perun_type_named(json_text_at(from, PACKED_TYPE, NULL));
    const json_t *bytes = json_object_get(from, PACKED_BYTES);
    if (!json_is_array(from) && (!type || !json_is_string(bytes) || json_string_length(bytes) % type->size))
        return read_limits_lacks(read_limits, id, "array");
    if (read_limits_add_numbers(read_limits, numbers,
                                type ? json_string_length(bytes) / type->size : json_array_size(from)) < 0)
        return -1;
    for (size_t i = 0; i < numbers->count; i++)
        numbers->items[i] = type ? perun_unpack_number(type, json_string_value(bytes) + i * type->size)
                                 : json_number_at(json_array_get(from, i), "");
    return 0;
}

/* Returns NULL for what is no text or number. */
static json_t *plain_value(const json_t *value)
{
    double number = json_number_value(value);
    if (json_is_string(value))
        return json_text(json_string_value(value));
    if (json_is_number(value))
        return number == trunc(number) && fabs(number) < 0x1p53 ? json_integer((json_int_t)number) : json_real(number);
    return json_is_boolean(value) ? json_boolean(json_is_true(value)) : json_is_null(value) ? json_string("") : NULL;
}

static int read_metadata(struct read_limits *read_limits, struct perun_node *node, const char *key, const json_t *value)
{
    if (!json_is_array(value) && !json_object_get(value, PACKED_BYTES))
        return read_limits_add_metadata(read_limits, node, key, plain_value(value));
    struct perun_numbers numbers = {0};
    json_t *list = json_array(), *item;
    size_t index;
    int status = json_is_array(value) ? 0 : read_numbers(read_limits, node->id, &numbers, value);
    status = status < 0 ? -1 : read_limits_spend(read_limits, numbers.count, sizeof(json_t) * 4);
    for (size_t i = 0; status == 0 && i < numbers.count; i++)
        json_array_append_new(list, json_figure(numbers.items[i]));
    json_array_foreach (value, index, item)
        if (status == 0 &&
            (status = read_limits_spend(read_limits, 1, json_string_length(item) + sizeof(json_t) * 4)) == 0)
            json_array_append_new(list, plain_value(item));
    free(numbers.items);
    if (status == 0)
        return read_limits_add_metadata(read_limits, node, key, list);
    json_decref(list);
    return -1;
}

static int read_scale(struct read_limits *read_limits, const char *id, struct perun_scale *scale, const json_t *from)
{
    *scale = (struct perun_scale){.minimum = json_number_at(from, "min"),
                                  .maximum = json_number_at(from, "max"),
                                  .fill = json_number_at(from, "fill")};
    return read_limits_set_scale(read_limits, id, scale, json_text_at(from, "unit", NULL), json_number_at(from, "mag"),
                                 json_text_at(from, "dtype", json_text_at(from, "dtype/" PACKED_TYPE, NULL)));
}

static int read_metric(struct read_limits *read_limits, const char *id, struct perun_metric *metric, const json_t *from)
{
    bool is_single = json_object_get(from, "value") != NULL;
    *metric = (struct perun_metric){.value = json_number_at(from, is_single ? "value" : "mean"),
                                    .sum = json_number_at(from, "sum"),
                                    .deviation = json_number_at(from, "std"),
                                    .minimum = json_number_at(from, "min"),
                                    .maximum = json_number_at(from, "max")};
    const char *rule = is_single ? json_text_at(from, "agg", "") : NULL;
    if (read_limits_name_metric(read_limits, id, metric, json_text_at(from, "type", NULL), rule) < 0)
        return -1;
    return read_scale(read_limits, id, &metric->scale, json_object_get(from, "metric_md"));
}

static int add_metric(struct read_limits *read_limits, const char *id, struct perun_metrics *metrics,
                      const json_t *from)
{
    struct perun_metric metric;
    return read_metric(read_limits, id, &metric, from) < 0 ? -1 : read_limits_add_metric(read_limits, metrics, &metric);
}

/* The metrics are a list in a region's JSON, and an object everywhere else. */
static int read_metrics(struct read_limits *read_limits, const char *id, struct perun_metrics *metrics, json_t *from)
{
    const char *key;
    size_t index;
    json_t *metric;
    json_object_foreach (from, key, metric)
        if (add_metric(read_limits, id, metrics, metric) < 0)
            return -1;
    json_array_foreach (from, index, metric)
        if (add_metric(read_limits, id, metrics, metric) < 0)
            return -1;
    return 0;
}

static int read_region(struct read_limits *read_limits, struct perun_region *region, const json_t *from)
{
    static const char *const members_before_0_7[] = {"runtime", "power", "cpu_util", "gpu_util"};
    if (read_metric(read_limits, region->name, &region->calls, json_object_get(from, "runs_per_rank")) < 0 ||
        read_metrics(read_limits, region->name, &region->metrics, json_object_get(from, "metrics")) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(members_before_0_7); i++) {
        const json_t *metric = json_object_get(from, members_before_0_7[i]);
        if (json_is_object(metric) && add_metric(read_limits, region->name, &region->metrics, metric) < 0)
            return -1;
    }
    const char *rank;
    json_t *times;
    json_object_foreach (json_object_get(from, "raw_data"), rank, times) {
        struct perun_calls *calls = read_limits_add_rank(read_limits, region, rank);
        if (!calls || read_numbers(read_limits, region->name, &calls->times, times) < 0)
            return -1;
    }
    return 0;
}

static int read_column(struct read_limits *read_limits, const char *id, struct perun_column *column, const json_t *from,
                       const char *numbers, const char *scale)
{
    if (read_scale(read_limits, id, &column->scale, json_object_get(from, scale)) < 0)
        return -1;
    return read_numbers(read_limits, id, &column->numbers, json_object_get(from, numbers));
}

static int read_samples(struct read_limits *read_limits, struct perun_node *sensor, const json_t *from)
{
    if (read_column(read_limits, sensor->id, &sensor->times, from, "timesteps", "t_md") < 0 ||
        read_column(read_limits, sensor->id, &sensor->values, from, "values", "v_md") < 0 ||
        (json_is_object(json_object_get(from, "alt_v_md")) &&
         read_column(read_limits, sensor->id, &sensor->counter, from, "alt_values", "alt_v_md") < 0))
        return -1;
    return read_limits_check_samples(read_limits, sensor);
}

static int read_node(struct read_limits *read_limits, struct perun_node *node, const json_t *from)
{
    /* perun's JSON wraps them in a list of one. */
    json_t *children = json_object_get(from, "nodes"), *value;
    children = json_is_array(children) ? json_array_get(children, 0) : children;
    const json_t *samples = json_object_get(from, "raw_data");
    const char *key;
    if (read_limits_set_kind(read_limits, node, json_number_at(from, "type"), json_text_at(from, "deviceType", NULL)) <
            0 ||
        read_metrics(read_limits, node->id, &node->metrics, json_object_get(from, "metrics")) < 0 ||
        (node->level == PERUN_SENSOR && json_is_object(samples) && read_samples(read_limits, node, samples) < 0))
        return -1;
    if (!json_is_object(children))
        return read_limits_lacks(read_limits, node->id, "list of nodes");
    json_object_foreach (json_object_get(from, "metadata"), key, value)
        if (read_metadata(read_limits, node, key, value) < 0)
            return -1;
    json_object_foreach (json_object_get(from, "regions"), key, value) {
        struct perun_region *region = read_limits_add_region(read_limits, node, key);
        if (!region || read_region(read_limits, region, value) < 0)
            return -1;
    }
    json_object_foreach (children, key, value) {
        struct perun_node *child = read_limits_add_child(read_limits, node, key);
        if (!child || read_node(read_limits, child, value) < 0)
            return -1;
    }
    return 0;
}

int perun_from_document(struct perun_node *app, const json_t *document, struct read_limits *read_limits)
{
    const char *id = json_text_at(document, "id", NULL);
    if (!id || strlen(id) > PERUN_LONGEST_NAME)
        return read_limits_fail(read_limits, "it is no file of perun's: it does not start with an application");
    perun_node_init(app, PERUN_APP, id);
    return read_node(read_limits, app, document);
}
