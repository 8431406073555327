/* The schedule of samples. Times count from the job's start, so a late sample does not shift the rest. */
#pragma once

#include "base/settings.h"

/* Returns the first sampling time after `elapsed`. */
double next_sample_time(const struct settings *settings, double elapsed);
double longest_sample_interval(const struct settings *settings);
