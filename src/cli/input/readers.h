/* The list of readers of other programs' files. Each has its own test of whether a file is its own. */
#pragma once

#include "import/codecarbon/codecarbon.h"
#include "import/import.h"

#include <stdio.h>

/* A reader has one of the three tests, and the way of loading that goes with it. */
struct reader {
    /* Such a file holds whole runs, of which `run_id` chooses one. NULL chooses the latest. */
    bool (*owns_path)(const char *path);
    int (*load_whole_run)(struct run *run, const char *path, const char *run_id, struct error *err);
    bool (*holds_several_runs)(const char *path);

    /* Such a file is JSON, and adds one node. */
    bool (*owns_json)(const char *start);
    int (*load_json)(struct run *run, const char *name, FILE *file, struct error *err);

    /* Such a file is read by lines. It adds nodes, or else rows of totals. */
    import_test *owns_text;
    int (*load_text)(struct run *run, struct import_file *file, struct error *err);
    int (*load_results)(struct codecarbon_results *results, struct import_file *file, struct error *err);
};

/* These return NULL if no reader owns the file. */
const struct reader *reader_of_whole_runs(const char *path);
const struct reader *reader_of_json(const char *start);

/* Opens a text file and finds its reader, if it has one. Call import_close after a failure too. */
int reader_open_text(struct import_file *file, const char *path, const struct import_options *options,
                     struct error *err);
/* Adds the file to the run or to the results. If no reader owns it, the error says what it is. */
int reader_load_text(struct run *run, struct codecarbon_results *results, struct import_file *file, struct error *err);
