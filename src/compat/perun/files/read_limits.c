#include "compat/perun/files/read_limits.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MIN_MEMORY_BYTES ((size_t)16 << 20)
#define MEMORY_PER_FILE_BYTE 48
#define MEMBER_BYTES 160
/* Arrays double as they grow. */
#define SLACK 2

struct read_limits read_limits_start(const char *name, size_t file_size, struct error *err)
{
    bool is_large = file_size > (PERUN_MOST_MEMORY_BYTES - MIN_MEMORY_BYTES) / MEMORY_PER_FILE_BYTE;
    return (struct read_limits){
        name, is_large ? PERUN_MOST_MEMORY_BYTES : MIN_MEMORY_BYTES + MEMORY_PER_FILE_BYTE * file_size, err};
}

int read_limits_fail(struct read_limits *read_limits, const char *format, ...)
{
    char cause[400];
    va_list args;
    va_start(args, format);
    text_vformat(cause, sizeof(cause), format, args);
    va_end(args);
    text_make_printable(cause);
    return error_set(read_limits->err, "cannot read %s: %s", read_limits->name, cause);
}

int read_limits_lacks(struct read_limits *read_limits, const char *id, const char *part)
{
    return read_limits_fail(read_limits, "it is no file of perun's, or is damaged: '%.*s' has no valid %s",
                            TEXT_AT_MOST(80, id), part);
}

int read_limits_spend(struct read_limits *read_limits, size_t count, size_t size)
{
    if (size && count > read_limits->bytes_left / size)
        return read_limits_fail(read_limits,
                                "its contents are too large: a file may unfold to %d times its size, and to %s",
                                MEMORY_PER_FILE_BYTE, format_bytes((double)PERUN_MOST_MEMORY_BYTES).text);
    read_limits->bytes_left -= count * size;
    return 0;
}

static int check_new_item(struct read_limits *read_limits, const char *name, size_t count, size_t most, size_t size)
{
    size_t length = strnlen(name, PERUN_LONGEST_NAME + 1);
    if (length > PERUN_LONGEST_NAME)
        return read_limits_fail(read_limits, "the name '%.*s...' is longer than %d bytes", TEXT_AT_MOST(40, name),
                                PERUN_LONGEST_NAME);
    if (count >= most)
        return read_limits_fail(read_limits, "it is too large: '%.*s' is one of more than %zu of its kind",
                                TEXT_AT_MOST(80, name), most);
    return read_limits_spend(read_limits, 1, SLACK * size + length + MEMBER_BYTES);
}

struct perun_node *read_limits_add_child(struct read_limits *read_limits, struct perun_node *parent, const char *id)
{
    if (parent->level == PERUN_SENSOR) {
        read_limits_fail(read_limits, "it is nested deeper than perun's six levels");
        return NULL;
    }
    size_t most = parent->level == PERUN_APP ? PERUN_MOST_RUNS : PERUN_MOST_CHILDREN;
    return check_new_item(read_limits, id, parent->children.count, most, sizeof(*parent)) < 0
               ? NULL
               : perun_add_child(parent, id);
}

struct perun_region *read_limits_add_region(struct read_limits *read_limits, struct perun_node *round, const char *name)
{
    if (check_new_item(read_limits, name, round->regions.count, PERUN_MOST_CHILDREN, sizeof(struct perun_region)) < 0)
        return NULL;
    struct buffer clean = {0};
    text_append_utf8(&clean, *name ? name : "_");
    struct perun_region *region = ARRAY_PUSH(round->regions);
    *region = (struct perun_region){.name = buffer_take(&clean)};
    return region;
}

struct perun_calls *read_limits_add_rank(struct read_limits *read_limits, struct perun_region *region, const char *rank)
{
    size_t digits = strspn(rank, "0123456789");
    if (!digits || digits > 9 || rank[digits]) {
        read_limits_lacks(read_limits, region->name, "rank");
        return NULL;
    }
    if (check_new_item(read_limits, rank, region->ranks.count, SIZE_MAX, sizeof(struct perun_calls)) < 0)
        return NULL;
    struct perun_calls *calls = ARRAY_PUSH(region->ranks);
    *calls = (struct perun_calls){.rank = (int)strtol(rank, NULL, 10)};
    return calls;
}

int read_limits_add_numbers(struct read_limits *read_limits, struct perun_numbers *numbers, size_t count)
{
    if (read_limits_spend(read_limits, count, sizeof(double)) < 0)
        return -1;
    free(numbers->items);
    *numbers = (struct perun_numbers){xcalloc(count + 1, sizeof(double)), count, count + 1};
    return 0;
}

int read_limits_add_metadata(struct read_limits *read_limits, struct perun_node *node, const char *key, json_t *value)
{
    size_t size = strlen(key) + json_string_length(value) + MEMBER_BYTES, index;
    json_t *item;
    json_array_foreach (value, index, item)
        size += json_string_length(item) + MEMBER_BYTES / 2;
    /* In HDF5 these two names are taken. */
    if (value && *key && !text_equal(key, "type") && !text_equal(key, "device_type"))
        json_object_set(node->metadata, key, value);
    json_decref(value);
    return read_limits_spend(read_limits, 1, size);
}

int read_limits_add_metric(struct read_limits *read_limits, struct perun_metrics *metrics,
                           const struct perun_metric *metric)
{
    if (check_new_item(read_limits, metric->type, metrics->count, PERUN_MOST_METRICS, sizeof(*metric)) < 0)
        return -1;
    perun_put_metric(metrics, *metric);
    return 0;
}

static bool copy_word(char *to, size_t size, const char *word)
{
    if (!word || strnlen(word, size) == size || word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return false;
    text_copy(to, size, word);
    return *word;
}

int read_limits_set_scale(struct read_limits *read_limits, const char *id, struct perun_scale *scale, const char *unit,
                          double magnitude, const char *type)
{
    static const char *const units[] = {"", "J", "W", "B", "B/s", "s", "%", "g", "Hz", "°C", "V", "A", NULL};
    if (!unit || !text_is_one_of(unit, units))
        return read_limits_lacks(read_limits, id, "unit");
    if (!(magnitude >= 1e-12 && magnitude <= 1e12))
        return read_limits_lacks(read_limits, id, "magnitude");
    text_copy(scale->unit, sizeof(scale->unit), unit);
    scale->magnitude = magnitude;
    scale->type = perun_type_named(type);
    return scale->type ? 0 : read_limits_lacks(read_limits, id, "number type");
}

int read_limits_name_metric(struct read_limits *read_limits, const char *id, struct perun_metric *metric,
                            const char *type, const char *rule)
{
    bool is_valid = copy_word(metric->type, sizeof(metric->type), type) &&
                    (!rule || copy_word(metric->rule, sizeof(metric->rule), rule));
    return is_valid ? 0 : read_limits_lacks(read_limits, id, "metric");
}

int read_limits_set_kind(struct read_limits *read_limits, struct perun_node *node, double level, const char *device)
{
    if (level != (double)node->level)
        return read_limits_lacks(read_limits, node->id, "type");
    if (node->level >= PERUN_GROUP && !copy_word(node->device, sizeof(node->device), device))
        return read_limits_lacks(read_limits, node->id, "device type");
    return 0;
}

int read_limits_check_samples(struct read_limits *read_limits, const struct perun_node *sensor)
{
    size_t count = sensor->times.numbers.count;
    if (sensor->values.numbers.count == count &&
        (!sensor->counter.scale.type || sensor->counter.numbers.count == count))
        return 0;
    return read_limits_fail(read_limits, "it is damaged: '%.*s' has not as many values as times",
                            TEXT_AT_MOST(80, sensor->id));
}
