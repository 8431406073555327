/* The words for how two runs were set up differently. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/section.h"

void view_add_differences(struct view_section *section, const struct comparison *comparison);
