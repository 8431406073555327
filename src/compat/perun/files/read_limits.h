/* The limits and checks that the readers of perun's files share. docs/limits.md lists the limits. */
#pragma once

#include "base/error.h"
#include "compat/perun/files/tree.h"

#define PERUN_LARGEST_DOCUMENT_BYTES ((size_t)256 << 20) /* A document is JSON or a pickle. */
#define PERUN_LARGEST_HDF5_BYTES ((int64_t)4 << 30)
#define PERUN_MOST_MEMORY_BYTES ((size_t)1 << 30)
#define PERUN_MOST_RUNS 100000
#define PERUN_MOST_CHILDREN 4096 /* It holds for each level of the tree, and for a round's regions. */
#define PERUN_MOST_METRICS 64
#define PERUN_LONGEST_NAME 1024

/* It serves one pass over one file. The functions that return int give -1 with an error that has the file's name. */
struct read_limits {
    const char *name;
    size_t bytes_left;
    struct error *err;
};

/* Its memory is in proportion to the file, so a small one cannot unfold into much by referring to its own parts. */
struct read_limits read_limits_start(const char *name, size_t file_size, struct error *err);
int read_limits_fail(struct read_limits *read_limits, const char *format, ...) PRINTF_LIKE(2);
/* Sets the error for a part that is absent or of the wrong kind. */
int read_limits_lacks(struct read_limits *read_limits, const char *id, const char *part);
int read_limits_spend(struct read_limits *read_limits, size_t count, size_t size);

/* These give NULL where a limit is reached. */
struct perun_node *read_limits_add_child(struct read_limits *read_limits, struct perun_node *parent, const char *id);
struct perun_region *read_limits_add_region(struct read_limits *read_limits, struct perun_node *round,
                                            const char *name);
struct perun_calls *read_limits_add_rank(struct read_limits *read_limits, struct perun_region *region,
                                         const char *rank);
/* Makes room for exactly `count`, and sets the count. */
int read_limits_add_numbers(struct read_limits *read_limits, struct perun_numbers *numbers, size_t count);
/* Takes over `value`. */
int read_limits_add_metadata(struct read_limits *read_limits, struct perun_node *node, const char *key, json_t *value);
int read_limits_add_metric(struct read_limits *read_limits, struct perun_metrics *metrics,
                           const struct perun_metric *metric);

/* These take NULL for a text that the file lacks. `id` says where, in a message. */
int read_limits_set_scale(struct read_limits *read_limits, const char *id, struct perun_scale *scale, const char *unit,
                          double magnitude, const char *type);
int read_limits_name_metric(struct read_limits *read_limits, const char *id, struct perun_metric *metric,
                            const char *type, const char *rule);
int read_limits_set_kind(struct read_limits *read_limits, struct perun_node *node, double level, const char *device);
/* Call it once a sensor's columns are read. */
int read_limits_check_samples(struct read_limits *read_limits, const struct perun_node *sensor);
