/* Judges whether a job hangs. Each node gives a stall, and the stalls of all nodes are joined and judged once. The
 * check of a running job and the report both go this way, so they agree. */
#pragma once

#include "analysis/hang/observation.h"
#include "model/records.h"

#define FIELDS "analysis/hang/stall.def"
#include "model/declare.h"

/* Starts the stall of no node. */
void stall_start(struct stall *stall);
/* Starts a stall, and fills it. Its hang has `start_seconds` and `seconds` whenever the recording shows when the last
 * progress was. */
void stall_of_recording(struct stall *stall, const struct stall_source *source);
void stall_join(struct stall *stall, const struct stall *more);
/* Returns the hang that the stall of all of a job's nodes shows, however short, or NULL. It lasts as the stall does. */
const struct hang_record *stall_judge(struct stall *stall);
