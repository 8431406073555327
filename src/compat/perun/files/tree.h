/* What all of perun's files hold: a tree of six levels, as perun 1.0 has it. Unknown numbers are NAN. */
#pragma once

#include "base/memory.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* perun has no field for why a host's figures are not simply measured, so this key of its metadata says it. */
#define PERUN_NOTE_KEY "jobmeter_note"
/* A round's metadata has 1 here if it was interrupted, whatever its status. */
#define PERUN_INTERRUPTED_KEY "jobmeter_interrupted"
/* A run's metadata has this key if jobmeter made it. */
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

/* This is one of NumPy's plain types. */
struct perun_type {
    const char *name;
    char kind; /* It is 'f', 'i' or 'u'. */
    size_t size;
};

/* A scale says how to read some numbers: the true value is the stored one times the magnitude. */
struct perun_scale {
    char unit[8];
    double magnitude;
    const struct perun_type *type;
    double minimum, maximum, fill;
};

/* The rule says how such values join. A metric without a rule is a statistic, whose value is its mean. */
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

/* A column is absent while the scale has no type. */
struct perun_column {
    struct perun_scale scale;
    struct perun_numbers numbers;
};

struct perun_calls {
    int rank;
    struct perun_numbers times; /* Each call's begin is followed by its end. */
};

struct perun_region {
    char *name;
    struct perun_metric calls; /* It is a statistic over the ranks. */
    struct perun_metrics metrics;
    ARRAY(struct perun_calls) ranks;
};

struct perun_node {
    char *id;
    enum perun_level level;
    char device[16];  /* Only a group and a sensor have one. */
    json_t *metadata; /* It is free-form, with texts, numbers and flat lists of them. */
    struct perun_metrics metrics;
    ARRAY(struct perun_node) children;
    ARRAY(struct perun_region) regions; /* Only a round has any. */
    /* Only a sensor has these. Where the values are rates, the counter is what they were made from. */
    struct perun_column times, values, counter;
};

/* These two return NULL if the type is none that perun uses. */
const struct perun_type *perun_type_named(const char *name);
const struct perun_type *perun_type_of(char kind, size_t size);
/* Returns the nearest number that the type can hold. NAN stays NAN. */
double perun_type_round(const struct perun_type *type, double value);
/* These two saturate. A double cannot hold 2^64 - 1, which is a common maximum. */
uint64_t perun_as_unsigned(double value);
int64_t perun_as_signed(double value);
/* Gives a scale of float32 numbers from 0 up. */
struct perun_scale perun_plain_scale(const char *unit);

void perun_node_init(struct perun_node *node, enum perun_level level, const char *id);
/* Also takes a zeroed one, and leaves it so. */
void perun_node_free(struct perun_node *node);
/* Moves the earlier children. */
struct perun_node *perun_add_child(struct perun_node *parent, const char *id);
struct perun_node *perun_child(const struct perun_node *parent, const char *id);
/* A NULL id chooses the run that began last. Returns NULL if there is none. */
struct perun_node *perun_find_run(const struct perun_node *app, const char *id);
/* Reads metadata that may be a number or its text. Returns NAN if it is neither. */
double perun_metadata_number(const struct perun_node *node, const char *key);
const char *perun_metadata_text(const struct perun_node *node, const char *key, const char *fallback);

struct perun_metric *perun_metric(const struct perun_metrics *metrics, const char *type);
/* Returns the true value, in the metric's unit, or NAN if there is none. */
double perun_value(const struct perun_metrics *metrics, const char *type);
/* Replaces a metric of the same type. */
void perun_put_metric(struct perun_metrics *metrics, struct perun_metric metric);
void perun_put_value(struct perun_metrics *metrics, const char *type, struct perun_scale scale, const char *rule,
                     double value);
void perun_remove_metric(struct perun_metrics *metrics, const char *type);

struct perun_name {
    char text[24];
};

/* Gives "CPU_POWER" for cpu_power. */
struct perun_name perun_metric_name(const char *type);
