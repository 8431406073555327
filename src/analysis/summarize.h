/* Makes the summary of a run. It depends on the recordings and the factors alone. */
#pragma once

#include "base/settings.h"
#include "model/run.h"

json_t *summarize(const struct run *run, const struct settings *settings);
