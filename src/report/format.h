/* A format says how it writes a run, a comparison and a table of many runs. cli/formats.def lists the formats. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

#include <stdio.h>

struct report {
    const struct summary *summary;
    const struct run *run; /* It is NULL where only a summary was read. */
};

/* This is what a comparison's page shows of A and B beyond the comparison itself. */
struct compared_reports {
    struct report reports[2];
    char *links[2]; /* Each is the relative URL of the run's own report, or NULL. */
};

struct buffer;
struct comparison;
struct comparison_view;
struct totals_table;

/* A writer is NULL where the format cannot show that kind of thing. Every format can show one run. */
struct format {
    const char *name;
    const char *extension; /* It is NULL for a folder, or if another format has it. */
    const char *help;
    bool needs_samples;
    bool is_binary;
    bool compares_reports; /* Its comparison needs both runs, and the links to their reports. */
    /* A writer need not check `out` for errors. */
    int (*write)(const struct report *report, FILE *out, struct error *err);
    /* If it is set, it replaces `write` for a run that has only totals, and so no samples. */
    int (*write_totals)(const struct report *report, FILE *out, struct error *err);
    /* A format that is a folder has this in place of `write`. */
    int (*save_in_folder)(const struct report *report, const char *folder, struct error *err);
    void (*write_comparison)(struct buffer *out, const struct comparison_view *view);
    void (*write_many)(FILE *out, const struct totals_table *table);
};

/* A run's folder and other formats need these by name. */
extern const struct format json_format, html_format, markdown_format;

/* Writes to `path`, which appears whole or not at all, or with NULL to stdout. It never writes through a link. */
int format_save(const struct format *format, const struct report *report, const char *path, struct error *err);
/* Writes to a path that the user typed, which may be a link, a pipe or a descriptor. */
int format_save_typed(const struct format *format, const struct report *report, const char *path, struct error *err);
/* These two take a path that the user typed too. */
int format_save_comparison(const struct format *format, const struct comparison *comparison,
                           const struct compared_reports *reports, const char *path, struct error *err);
int format_save_many(const struct format *format, const struct totals_table *table, const char *path,
                     struct error *err);
