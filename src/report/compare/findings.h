/* The words for the findings of two runs. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/section.h"

/* `changed` gets those that went and the problems that came, and `others` all the rest. */
void view_add_findings(struct view_list *changed, struct view_list *others, const struct compared_findings *findings);
