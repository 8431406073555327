/* Puts into words what a fix would win. None claims more than its figure deserves. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

enum gain_detail {
    GAIN_BRIEF, /* It has only the time, and the cost if that has a currency. */
    GAIN_FULL,
};

/* Appends "Should save about 3 s; at most 4.1 s" or as much of it as is known and worth saying, which may be nothing.
 */
void gain_append(struct buffer *out, const struct summary *summary, const struct summary_finding *finding,
                 enum gain_detail detail);
