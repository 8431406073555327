/* Reads a text file as people save it: gzipped or not, UTF-8 with or without a BOM, UTF-16, any line ending.
 * Memory stays bounded whatever the file's size. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct line_reader;

/* "-" is standard input. */
struct line_reader *line_reader_open(const char *path, struct error *err);
/* Gives the next line as UTF-8 without its ending. The caller may change it, until the next call.
 * Returns 1, 0 at the end, or -1. */
int line_reader_next(struct line_reader *reader, char **line, struct error *err);
long line_reader_number(const struct line_reader *reader);
/* Whether the last line had a line ending. Without one it may have been cut off. */
bool line_reader_line_was_ended(const struct line_reader *reader);
/* Whether a gzip stream stopped before its end. */
bool line_reader_was_truncated(const struct line_reader *reader);
void line_reader_close(struct line_reader *reader);
