/* What another program's file says of a whole run, where it holds no samples. */
#pragma once

#include "model/figure.h"

struct stated_totals {
    struct figure seconds;
    struct figure cpu, dram, gpu, all; /* These are in joules, without the PUE. */
    double gpu_percent;                /* This is the mean use of all the GPUs, or NAN. */
    bool lacks_gpu_count;              /* The node lists no GPU, but may have had some. */
    const char *scope; /* This static text says why even a measured figure only estimates the job's own. */
};
