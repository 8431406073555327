/* Makes a machine's status from the latest values of its sensors. */
#pragma once

#include "fleet/latest_values.h"
#include "fleet/status.h"

/* Free the result with machine_status_free. */
struct machine_status status_of(const struct latest_values *latest);
/* Returns the entity of the series of each of that status's GPUs, in the same order. The caller frees the list. */
struct name_list status_gpu_entities(const struct latest_values *latest);
