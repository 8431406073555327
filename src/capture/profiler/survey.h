/* Finds which layers of the profile a job would get here, for `jobmeter sensors`. */
#pragma once

#include "base/settings.h"
#include "model/choices.h"

struct layer_survey {
    enum sensor_state state; /* It is SENSOR_STATE_UNKNOWN for a layer that gives results. */
    bool is_partial;
    char *reason, *fix; /* Each may be NULL. The caller frees them. */
};

struct layer_survey survey_layer(enum profile_layer layer, const struct settings *settings);
