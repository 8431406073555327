/* A fleet's workers as a table or as CSV, on stdout. */
#pragma once

#include "base/text_index.h"
#include "fleet/selection.h"

void fleet_print_table(const struct selected_workers *workers, size_t most_rows, size_t most_columns);
void fleet_print_csv(const struct selected_workers *workers, const char *time, bool with_headings);
/* Appends a count such as "12 workers: 1 dead, 9 busy, 2 idle". */
void fleet_append_count(struct buffer *out, const struct selected_workers *workers);

/* It finds the names that several workers have, and is empty when zeroed. */
struct host_labels {
    struct text_index seen, shared;
};

void host_labels_add(struct host_labels *labels, const char *host);
/* Returns the host's name, with its address too if the name was added twice. The caller frees it. */
char *host_label(const struct host_labels *labels, const char *host, const char *address);
void host_labels_free(struct host_labels *labels);
