/* The list of formats. A format is one file, and one row in formats.def. */
#pragma once

#include "report/format.h"

/* The table ends with NULL. */
extern const struct format *const format_table[];

const struct format *format_find(const char *name);
/* Returns the format that a file's name asks for, or NULL. */
const struct format *format_of_path(const char *path);
/* Returns the names of the formats that write a comparison, as in "text|json". */
const char *format_comparison_choices(void);
/* Returns the names of the formats that write many runs, as in "text, json or csv". The caller frees them. */
char *format_names_for_many(void);
