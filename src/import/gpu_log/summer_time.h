/* Finds a change to or from summer time between two times that have no zone. */
#pragma once

#include "import/times.h"

/* This is the step from one row to the next. */
struct clock_step {
    double latest; /* This is the latest time of any row so far. */
    double own;    /* This is the time of this GPU's sample before, or NAN where it would tell nothing. */
    double time;
    double interval;  /* This is the usual time between samples. */
    bool rows_repeat; /* Earlier rows had the time of their GPU's row before, so one more means nothing. */
};

/*
 * Returns the seconds by which the clock was put forward in the step, which is negative if it was put back, or else 0.
 * It is NAN where there are signs of a change, but the rows fit as well without one.
 */
double summer_time_change(const struct log_clock *clock, const struct clock_step *step);
