/* Holds a comparison's figures against limits. */
#pragma once

#include "analysis/compare/figures.h"

struct limit {
    const struct compared_figure *figure;
    double percent;
};

/* Adds a check that the figure rose by at most `percent`. One that cannot be decided does not pass. */
void comparison_check(struct comparison *comparison, const struct compared_figure *figure, double percent);
