/* How a run was started and how it ended, in a line each. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

/* Appends words such as "train finished in 2m 03s". */
void outcome_append(struct buffer *out, const struct summary *summary);
/* Appends a sentence with the last stack of a job that failed, if there is one. */
void outcome_append_last_seen(struct buffer *out, const struct summary *summary);
/* Appends words such as "64 ranks on 4 nodes, by Open MPI; 2 missing". For a lone job it only returns false. */
bool outcome_append_launch(struct buffer *out, const struct summary *summary);
/* Appends a sentence that says which round the charts and findings show. For a single round it only returns false. */
bool outcome_append_shown_round(struct buffer *out, const struct summary *summary);
