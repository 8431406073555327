/* The words for a comparison's checks, and for a change that may be noise. */
#pragma once

#include "analysis/compare/types.h"
#include "report/compare/list.h"

void view_add_checks(struct view_list *list, const struct comparison *comparison);
/* Says why the row's change may not be the job's doing, or returns NULL. Such a change gets no colour. */
const char *noise_remark(const struct compared_row *row);
/* Gives the same as the end of a sentence, from its comma on, or "". */
const char *noise_clause(const struct compared_row *row);
