/* Reads a saved summary back, and checks that it is one which this jobmeter understands. */
#pragma once

#include "base/error.h"
#include "model/summary.h"
#include "store/folders.h"

/* A caller that fails to read a summary learns from this what else the file may be. */
enum summary_file_status {
    SUMMARY_FILE_READ,
    SUMMARY_FILE_TOO_LARGE,
    SUMMARY_FILE_NOT_JSON,
    SUMMARY_FILE_OTHER_JSON,
    SUMMARY_FILE_REFUSED, /* It has a run, but no schema or a newer one. */
};

/* On success the caller deletes `summary`. Otherwise that is NULL, and `err` is set. */
enum summary_file_status summary_file_load(struct summary **summary, const char *path, struct error *err);
/* Does the same for a file's text. Messages call the file `name`. */
enum summary_file_status summary_file_parse(struct summary **summary, const char *text, const char *name,
                                            struct error *err);
/* Sets the error for a file that is larger than LARGEST_SUMMARY_BYTES. */
enum summary_file_status summary_file_refuse_size(const char *name, struct error *err);
