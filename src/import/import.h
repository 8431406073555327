/* Opens other programs' text files. Each reader tells from a file's first text whether it is its own. */
#pragma once

#include "base/lines.h"
#include "model/run.h"

#define IMPORT_MOST_GPUS 256

/* These options say what a file may not say itself. A zeroed struct gives nothing. */
struct import_options {
    const char *columns;  /* These names, between commas, take the place of the header's. */
    const char *encoding; /* This is a name that iconv knows. */
    double interval;      /* The samples are so many seconds apart. */
    int gpus;             /* So many GPUs take turns in rows that do not name them. */
};

struct import_file {
    const char *path;
    const char *name;          /* Messages use this name. */
    struct line_reader *lines; /* It stands at the first line. */
    char *head;                /* It holds the first lines, each ended by '\n'. */
    const struct import_options *options;
    bool may_look_further;           /* A longer head is tried if no reader owns this one. */
    const struct log_form *log_form; /* The reader of GPU logs keeps here which form it found. */
    bool is_owned;
    const struct reader *reader; /* The list of readers keeps here which one owns it. */
};

/* Returns whether a reader knows the file by its head. */
typedef bool import_test(struct import_file *file);

/* "-" is standard input. Close the file after a failure too. */
int import_open(struct import_file *file, const char *path, const struct import_options *options, import_test *owns,
                struct error *err);
/* No reader here owns JSON. */
bool import_is_json(const struct import_file *file);
void import_close(struct import_file *file);
