/* What another program's file says of a whole run, where it holds no samples. */
#pragma once

#include "model/figure.h"

/* The value of `run.mode` in the summary of such a run. */
#define RUN_MODE_TOTALS "totals"

struct stated_totals {
    struct figure seconds;
    struct figure cpu, dram, gpu, all; /* Joules, without PUE. */
    double gpu_percent;                /* The mean use of all the GPUs, or NAN. */
    bool lacks_gpu_count;              /* The node lists no GPU, but may have had some. */
    const char *scope;                 /* Why even a measured figure is an estimate of the job's own. Static text. */
};
