/* The files and the advice of workload-analyzer. docs/from-workload-analyzer.md describes them. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "report/format.h"

/* What stats.json needs and a recording does not hold. */
struct analyzer_sampling {
    double interval;        /* Seconds between its rows. */
    json_t *traffic_before; /* By interface: the bytes "sent" and "recv" from boot to the job's start. */
};

/* The caller frees it. */
json_t *analyzer_traffic_since_boot(const char *procfs);
/* The N of "gpuN": its index, unless a GPU of another vendor has taken that. */
int analyzer_gpu_number(const struct node *node, const char *gpu);
/* Of a node that was read from a recording. */
int analyzer_stats_save(const struct node *node, const struct analyzer_sampling *sampling, const char *path,
                        struct error *err);
/* Adds the path of each plot that it wrote to `saved`. */
int analyzer_plots_save(const struct report *report, const char *folder, struct name_list *saved, struct error *err);
void analyzer_recommend(struct buffer *out, const json_t *summary);

/* Whether JSON that starts like this is a stats.json. */
bool analyzer_stats_begins(const char *start);
/* Adds one node. Memory does not grow with the file. */
int analyzer_stats_load(struct run *run, const char *path, FILE *file, struct error *err);
