/* perun's include and exclude options: regular expressions between blanks, matched at the start of an id. */
#pragma once

#include "compat/perun/config.h"

int perun_filters_check(const struct perun_config *config, struct error *err);
/* The context is the configuration. */
bool perun_keeps_sensor(const char *sensor, const char *backend, void *context);
/* A backend that is filtered out is not even read, since its driver may be the reason. */
int perun_filters_translate(const struct perun_config *config, struct settings *settings, struct error *err);
