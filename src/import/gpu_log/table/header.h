/* Follows a table's headers, and so knows the layout under which each line is read. */
#pragma once

#include "import/gpu_log/rows.h"
#include "import/gpu_log/table/line.h"

struct table_header {
    struct log_layout layout;
    struct log_layout next_layout; /* It is from a line that counts as a header only once a row fits it. */
    long changes;                  /* `layout` was replaced so many times. */
    struct buffer text;            /* This line last looked like a header. */
    bool takes_titles;             /* Words alone, such as "GPU utilization", may name a table's one column. */
    bool has_seen_title;
    struct parse_error overruled; /* --columns contradicts these names in a header. */
};

/* Starts with the layout of the file's first row. Returns false if the file has no table of GPUs' readings. */
bool table_header_open(struct table_header *header, const struct import_file *file);
/* Reads the line under the current layout, or under a new header that it fits. */
enum line_kind table_header_read_line(struct table_header *header, struct log_rows *rows, struct table_line *read,
                                      const char *line);
/* Returns whether a line that is no row looks like a header. */
bool table_header_take(struct table_header *header, struct log_rows *rows, const char *line);
void table_header_free(struct table_header *header);
