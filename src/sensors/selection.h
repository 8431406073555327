/* The user's choice of sensors: the settings include_sensors and exclude_sensors, each a list of glob patterns. */
#pragma once

#include "base/settings.h"
#include "sensors/sensor.h"

/* Refuses a pattern that matches no sensor. */
int selection_check(const struct settings *settings, struct error *err);
/* If the sensor is left out, `why` says by which setting, with the code ECANCELED. NULL settings leave none out. */
bool selection_has(const struct settings *settings, const struct sensor *sensor, struct error *why);
