/* The lines of figures that the text and Markdown reports show. */
#pragma once

#include "report/view/headlines/headline.h"

/* Makes a line for the CPU, memory, GPUs, I/O, energy and so on, as far as they are known. */
void headlines_make(struct headlines *lines, const struct summary *summary);
/* These are apart, since a page has tables in their place. */
void headlines_make_profile(struct headlines *lines, const struct summary *summary);
void headlines_free(struct headlines *lines);
