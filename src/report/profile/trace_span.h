/* A span is the stretch of time for which a trace gives one sum. It is one slice, or in a large run several. */
#pragma once

#include "model/run.h"

/* Gives the least length of a span at which Perfetto can still open the trace. */
int trace_span_choose(const struct run *run, double *seconds, struct error *err);
