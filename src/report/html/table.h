/* Tables of a summary's fields, in which each figure carries its quality. Pointers are as in "/nodes/0/machine". */
#pragma once

#include "base/buffer.h"
#include "model/figure.h"

#include <jansson.h>

struct html_column {
    const char *path; /* Within an item of the list. NULL ends the columns. */
    const char *heading;
};

/* "estimated", "partial" or "suspect", as a link to the reasons. Nothing for other figures. */
void html_append_trust(struct buffer *out, struct figure figure);
void html_append_label(struct buffer *out, const char *key);
/* A <td> with the value at `pointer`/`path`. */
void html_append_cell(struct buffer *out, const json_t *summary, const char *pointer, const char *path);
/* A row for each item of a list. Leaves out the columns in which nothing is known. */
void html_append_list(struct buffer *out, const json_t *summary, const char *pointer,
                      const struct html_column *columns);
/* A <tr> for a field, unless it is null, empty or an object. A NULL label is made from the key. */
void html_append_field(struct buffer *out, const json_t *summary, const char *pointer, const char *key,
                       const char *label);
/* The same for each field of an object. */
void html_append_fields(struct buffer *out, const json_t *summary, const char *pointer);
