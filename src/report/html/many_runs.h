/* The table of many runs as one page, without a script. web/runs.css has its classes. */
#pragma once

#include "analysis/totals/totals.h"

#include <stdio.h>

void totals_as_html(FILE *out, const struct totals_table *table);
