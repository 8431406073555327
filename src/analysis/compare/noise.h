/* Tells a change from the noise of the rounds. */
#pragma once

#include "analysis/compare/figures.h"

/* Sets `within_spread` of a row that is otherwise complete. `mark` is as for compared_value_read(). */
void noise_judge_row(struct compared_row *row, const struct compared_figure *figure,
                     const struct summary *const runs[2], const char *mark);
