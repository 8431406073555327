#include "analysis/compare/noise.h"

void noise_judge_row(struct compared_row *row, const struct compared_figure *figure,
                     const struct summary *const runs[2], const char *mark)
{
    (void)figure, (void)runs, (void)mark;
    const struct compared_spread *a = &row->baseline.spread, *b = &row->candidate.spread;
    if (a->exists && b->exists)
        row->within_spread = answer_of(a->minimum <= b->maximum && b->minimum <= a->maximum);
}
