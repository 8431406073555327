/* Turns a line that names each of its cells, such as "gpu=0 util=45% power=120W", into a table of two lines. */
#pragma once

#include "import/cells.h"

/* A zeroed struct is the start. In each text, a tab follows each cell. */
struct named_line {
    struct buffer names; /* They are spelt as in the line. */
    /* The names here have the units of the values, which tell what a name such as "Memory" means. */
    struct buffer header;
    struct buffer values;
    size_t count;
    struct cells parts;
};

/* This test is quick, and takes a text of any length. */
bool named_may_have_readings(const char *text);
/* Returns where the first name stands, after any time, label or other text, or NULL. */
const char *named_find_first(const char *line);
/* Reads from a name on. Words without a name, such as a remark at the end, are passed over. */
void named_line_read(struct named_line *line, const char *text);
void named_line_free(struct named_line *line);
