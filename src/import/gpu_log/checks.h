/* Says what was skipped or assumed in a log that has been read to its end. */
#pragma once

#include "import/gpu_log/samples.h"

/* Adds warnings to the run. Fails where most of the log or of a column was unreadable, since it is then misread. */
int log_check(const struct log_samples *log, struct run *run, struct error *err);
