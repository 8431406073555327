/* The code that the powercap and perf sensors of RAPL share. */
#pragma once

#include "sensors/sensor.h"

/* On AMD, older kernels show the socket's one counter under each of its dies. */
bool rapl_dies_mirror_socket(const struct sensing *sensing);
