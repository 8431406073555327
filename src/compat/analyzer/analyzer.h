/* The files and the advice of workload-analyzer. docs/from-workload-analyzer.md describes them. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "report/format.h"

struct interface_traffic {
    char name[64];
    double sent_bytes, received_bytes;
};

/* stats.json needs these facts, which a recording does not hold. */
struct analyzer_sampling {
    double interval;                                /* Its rows are this many seconds apart. */
    ARRAY(struct interface_traffic) traffic_before; /* It counts from boot to the job's start. */
};

/* Fills `traffic_before`, whose items the caller frees. */
void analyzer_read_traffic(struct analyzer_sampling *sampling, const char *procfs);
/* Returns the N of "gpuN", which is the GPU's index unless a GPU of another vendor has taken that. */
int analyzer_gpu_number(const struct node *node, const struct gpu_record *gpu);
/* The node must have been read from a recording. */
int analyzer_stats_save(const struct node *node, const struct analyzer_sampling *sampling, const char *path,
                        struct error *err);
/* Adds the path of each plot that it wrote to `saved`. */
int analyzer_plots_save(const struct report *report, const char *folder, struct name_list *saved, struct error *err);
void analyzer_recommend(struct buffer *out, const struct summary *summary);

/* Says whether JSON that starts like this is a stats.json. */
bool analyzer_stats_begins(const char *start);
/* Adds one node. Memory does not grow with the file. */
int analyzer_stats_load(struct run *run, const char *path, FILE *file, struct error *err);
