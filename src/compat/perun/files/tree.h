/* What all of perun's files hold: a tree of six levels, as perun 1.0 has it. Unknown numbers are NAN. */
#pragma once

#include "base/memory.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Metadata of our own on a host: why its figures are not simply measured, for which perun has no field. */
#define PERUN_NOTE_KEY "jobmeter_note"
/* In a round's metadata: 1 if it was interrupted, whatever its status. */
#define PERUN_INTERRUPTED_KEY "jobmeter_interrupted"
/* And on a run that jobmeter made. */
#define PERUN_WRITER_KEY "jobmeter_version"

enum perun_level {
    PERUN_NO_LEVEL,
    PERUN_APP,
    PERUN_RUN,
    PERUN_ROUND,
    PERUN_HOST,
    PERUN_GROUP,
    PERUN_SENSOR,
};

/* One of NumPy's plain types. */
struct perun_type {
    const char *name;
    char kind; /* 'f', 'i' or 'u'. */
    size_t size;
};

/* How to read some numbers: the true value is the stored one times the magnitude. */
struct perun_scale {
    char unit[8];
    double magnitude;
    const struct perun_type *type;
    double minimum, maximum, fill;
};

/* A value, with the rule by which such values join. Without a rule it is a statistic, whose value is its mean. */
struct perun_metric {
    char type[24];
    char rule[8];
    struct perun_scale scale;
    double value, sum, deviation, minimum, maximum;
};

struct perun_metrics {
    struct perun_metric *items;
    size_t count, capacity;
};

struct perun_numbers {
    double *items;
    size_t count, capacity;
};

/* It is absent while the scale has no type. */
struct perun_column {
    struct perun_scale scale;
    struct perun_numbers numbers;
};

struct perun_calls {
    int rank;
    struct perun_numbers times; /* Begin, end, begin, end, ... */
};

struct perun_region {
    char *name;
    struct perun_metric calls; /* Over the ranks. */
    struct perun_metrics metrics;
    ARRAY(struct perun_calls) ranks;
};

struct perun_node {
    char *id;
    enum perun_level level;
    char device[16];  /* Of a group or a sensor. */
    json_t *metadata; /* Texts, numbers, and flat lists of them. */
    struct perun_metrics metrics;
    ARRAY(struct perun_node) children;
    ARRAY(struct perun_region) regions; /* Of a round. */
    /* Of a sensor. Where the values are rates, the counter is what they were made from. */
    struct perun_column times, values, counter;
};

/* NULL if it is none that perun uses. */
const struct perun_type *perun_type_named(const char *name);
const struct perun_type *perun_type_of(char kind, size_t size);
/* The nearest number that the type can hold. NAN stays. */
double perun_type_round(const struct perun_type *type, double value);
/* Saturates. A double cannot hold 2^64 - 1, which is a common maximum. */
uint64_t perun_as_unsigned(double value);
int64_t perun_as_signed(double value);
/* From 0 up, as float32. */
struct perun_scale perun_plain_scale(const char *unit);

void perun_node_init(struct perun_node *node, enum perun_level level, const char *id);
/* Also takes a zeroed one, and leaves it so. */
void perun_node_free(struct perun_node *node);
/* Moves the earlier children. */
struct perun_node *perun_add_child(struct perun_node *parent, const char *id);
struct perun_node *perun_child(const struct perun_node *parent, const char *id);
/* With a NULL id, the run that began last. NULL if there is none. */
struct perun_node *perun_find_run(const struct perun_node *app, const char *id);
/* Metadata that may be a number or its text. NAN if it is neither. */
double perun_metadata_number(const struct perun_node *node, const char *key);
const char *perun_metadata_text(const struct perun_node *node, const char *key, const char *fallback);

struct perun_metric *perun_metric(const struct perun_metrics *metrics, const char *type);
/* In the metric's unit, without its magnitude. NAN if there is none. */
double perun_value(const struct perun_metrics *metrics, const char *type);
/* Replaces one of the same type. */
void perun_put_metric(struct perun_metrics *metrics, struct perun_metric metric);
void perun_put_value(struct perun_metrics *metrics, const char *type, struct perun_scale scale, const char *rule,
                     double value);
void perun_remove_metric(struct perun_metrics *metrics, const char *type);

struct perun_name {
    char text[24];
};

/* "CPU_POWER" for cpu_power. */
struct perun_name perun_metric_name(const char *type);
