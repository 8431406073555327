/* perun's output folder: the files that its monitor and export commands leave. See docs/perun-files.md. */
#pragma once

#include "report/format.h"

/* The files and defaults are those of this release. */
#define PERUN_VERSION "1.0.0"
#define PERUN_SAMPLED_METRICS "power,dram_mem,cpu_util,gpu_power,gpu_mem,disk_read,disk_write,net_read,net_write"
#define PERUN_DEFAULT_METRICS "runtime,energy," PERUN_SAMPLED_METRICS
#define PERUN_DEFAULT_REGION_METRICS "runtime," PERUN_SAMPLED_METRICS

struct perun_request {
    const char *folder;   /* This is perun's data_out. It is created if it is missing. */
    const char *format;   /* It has perun's name for the format. APP.hdf5 is written in any case. */
    const char *app_name; /* NULL stands for the run's name. */
    const char *run_id;   /* NULL stands for the local time of its start. An id that APP.hdf5 has gets a suffix. */
    /* Its keys are "section.key", and it is stored with the run. The benchmarking keys shape the text and bench files.
     * The factors are always those of the report's summary. */
    struct tags configuration;
    /* These texts, such as "python", are stored with each round. */
    struct tags host_metadata;
    /* It gets perun's ids, such as "CUDA:0_POWER" and "nvml". Without it, every sensor is kept. */
    bool (*keeps_sensor)(const char *sensor, const char *backend, void *context);
    void *context;
    /* If set, this run alone is also written there as perun's JSON, under the id that it got. */
    const char *json_copy_path;
};

#define PERUN_FORMAT_NAMES "text, hdf5, json, pickle, csv, bench"

bool perun_is_format(const char *name);
/* Adds the run to APP.hdf5, and writes the file of its format. The report must have its run, whose recordings are read
 * again. Where APP.hdf5 cannot be extended it is left alone, and the error names the file that holds the run. */
int perun_save_run(const struct report *report, const struct perun_request *request, struct error *err);
/* Converts one of perun's files, and puts the result beside it. A NULL `run_id` is the latest run. */
int perun_export(const char *path, const char *format, const char *run_id, struct error *err);
