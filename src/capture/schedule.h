/* When samples are due. Times count from the job's start, so a late sample does not shift the rest. */
#pragma once

#include "base/settings.h"

/* The first sampling time after `elapsed`. */
double schedule_next(const struct settings *settings, double elapsed);
double schedule_longest_interval(const struct settings *settings);
