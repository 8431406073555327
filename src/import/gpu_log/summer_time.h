/* Finds a change to or from summer time between two times that have no zone. */
#pragma once

#include "import/times.h"

/* The seconds by which the clock was put forward between the two, which is negative if it was put back, or else 0.
 * `interval` is the usual time between rows. */
double summer_time_change(const struct log_clock *clock, double before, double after, double interval);
