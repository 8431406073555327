/* The rows of the functions and waits that shrank or grew. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/section.h"

void view_add_code(struct view_section *section, const struct comparison *comparison);
