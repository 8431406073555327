/* What holds a running job back now: the first finding and the hottest lines of its last minutes. */
#pragma once

#include "model/run.h"
#include "report/view/findings.h"
#include "report/view/headlines/headline.h"

/* It is empty when zeroed. */
struct current_view {
    struct summary *summary; /* It is that of the last minutes, as if they were a run. */
    const char *label;       /* It is "Now", or "So far" where those minutes are the whole run. */
    struct buffer heading;   /* It names the span, and gives the verdict. */
    bool has_finding;
    struct finding_view finding;
    struct headlines lines;
};

/* `paths` are the recordings of the nodes that still run. It reads only the ends of a few of them. Returns false, and
 * leaves the view empty, if the job no longer runs or cannot be judged. */
bool current_view_make(struct current_view *view, const struct name_list *paths, size_t all_nodes);
/* Does that for a report, and returns whether it says something that the whole run's summary does not. `run` may be
 * NULL. The view must be freed in either case. */
bool current_view_if_changed(struct current_view *view, const struct run *run, const struct summary *whole);
void current_view_free(struct current_view *view);
