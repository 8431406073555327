/* amdgpu's binary table of firmware readings, the file gpu_metrics. */
#pragma once

#include <stdint.h>

#define AMD_JOULES_A_STEP (1.0 / 65536)

/* What the table lacks is NAN. */
struct amd_table {
    double celsius, busy_percent, watts;
    double slowed_by_power, slowed_by_heat; /* Each is 0 or 1. */
    uint64_t energy_steps;                  /* It is 0 if the table has no counter. */
};

/* All is unknown for an empty path, and for a version whose layout is not known. */
struct amd_table amd_table_read(const char *path);
