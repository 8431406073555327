/* The report formats: one file, and one row in format_table, each. */
#pragma once

#include "model/run.h"

#include <stdio.h>

struct report {
    const json_t *summary;
    const struct run *run; /* NULL where only a summary was read. */
};

struct format {
    const char *name;
    const char *extension; /* NULL for a folder, or if another format has it. */
    const char *help;
    bool needs_samples;
    bool is_binary;
    /* Need not check `out` for errors. */
    int (*write)(const struct report *report, FILE *out, struct error *err);
    /* In place of `write`, for a run that has only totals and so no samples. May be NULL. */
    int (*write_totals)(const struct report *report, FILE *out, struct error *err);
    /* In place of `write`, for a format that is a folder. */
    int (*save_in_folder)(const struct report *report, const char *folder, struct error *err);
};

/* Ends with NULL. */
extern const struct format *const format_table[];

const struct format *format_find(const char *name);
/* The format that a file's name asks for, or NULL. */
const struct format *format_of_path(const char *path);
/* Writes to `path`, which appears whole or not at all, or with NULL to stdout. It never writes through a link. */
int format_save(const struct format *format, const struct report *report, const char *path, struct error *err);
/* The same for a path that the user typed, which may be a link, a pipe or a descriptor. */
int format_save_typed(const struct format *format, const struct report *report, const char *path, struct error *err);
