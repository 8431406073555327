/* The current finding and the hottest lines of a run, which are worked out less often than its readings. */
#pragma once

#include "base/buffer.h"
#include "tui/live_run.h"
#include "tui/screen.h"

/* It is empty when zeroed. */
struct live_finding {
    struct buffer text;
    double due;
    double judged_time; /* This is the sum of the nodes' newest times when the text was made. */
};

void live_finding_refresh(struct live_finding *finding, const struct live_run *run);
void live_finding_show(const struct live_finding *finding, struct top_screen *screen);
void live_finding_free(struct live_finding *finding);
