/* Reads a saved summary back, and checks that it is one which this jobmeter understands. */
#pragma once

#include "base/error.h"

#include <jansson.h>

#define LARGEST_SUMMARY_BYTES (256 << 20)

/* After a failure `summary` is NULL, or the JSON that was no summary. The caller frees it in either case. */
int summary_file_load(json_t **summary, const char *path, struct error *err);
/* Does the same for a file's text. Messages call the file `name`. */
int summary_file_parse(json_t **summary, const char *text, const char *name, struct error *err);
/* Sets the error for a file that is larger than LARGEST_SUMMARY_BYTES. Its code is EFBIG. */
int summary_file_refuse_size(const char *name, struct error *err);
