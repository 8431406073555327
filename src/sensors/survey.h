/* Reads sensors once, with no job, to see what this machine offers. */
#pragma once

#include "base/settings.h"
#include "sensors/sensor.h"

/* Returns the records as a set. `series` becomes an object of metrics, each an array of the entities that gave a value.
 */
json_t *survey_sensors(const struct sensor *const *sensors, const struct settings *settings, json_t **series);
