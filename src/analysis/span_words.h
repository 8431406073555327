/* Rules speak of shares "of the run". That does not fit a job that has not ended, or a part of one. */
#pragma once

#include "model/summary.h"

#define SPAN_SO_FAR "the run so far"

/* Puts `span` in place of `earlier` in the findings' shares. */
void findings_name_span(struct summary *summary, const char *earlier, const char *span);
