/* Finds the HTML report of a compared run, for the comparison's page to link to. */
#pragma once

#include "cli/compare/sides.h"

/* Returns the report's URL relative to `page`, or NULL if there is no report. A page on stdout, for which `page` is
 * NULL or "-", is taken to lie in the working folder unless stdout is a file. The caller frees the result. */
char *report_link(const struct sides *sides, enum side side, const char *page);
