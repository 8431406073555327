/* The rows of a comparison's figures, results, counts and regions. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/section.h"

/* The reasons to which the rows refer go to `notes`. */
void view_add_figures(struct view_section *section, struct view_list *notes, const struct comparison *comparison);
