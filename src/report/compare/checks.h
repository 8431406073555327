/* The words for a comparison's checks, and for a change that may be noise or contention. */
#pragma once

#include "analysis/compare/types.h"
#include "base/buffer.h"
#include "report/compare/list.h"

void view_add_checks(struct view_list *list, const struct comparison *comparison);
/* Returns whether the row's change may not be the job's doing. Such a change gets no colour. */
bool noise_explains(const struct compared_row *row);
/* Adds what noise and contention mean for the row, if anything, to a list of remarks. */
void noise_append_remark(struct buffer *remarks, const struct compared_row *row);
/* Adds the same for a row of times to a sentence, from a comma on. */
void noise_append_clause(struct buffer *sentence, const struct compared_row *row);
