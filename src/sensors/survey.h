/* Reads sensors once, with no job, to see what this machine offers. */
#pragma once

#include "base/settings.h"
#include "sensors/sensor.h"

struct surveyed_metric {
    enum metric_id metric;
    struct name_list entities; /* These gave a value. */
};

struct survey {
    struct records records;
    ARRAY(struct surveyed_metric) metrics; /* They are in the order of their first values. */
};

struct survey survey_sensors(const struct sensor *const *sensors, const struct settings *settings);
void survey_free(struct survey *survey);
/* BRIDGE */
json_t *old_survey_sensors(const struct sensor *const *sensors, const struct settings *settings, json_t **series);
