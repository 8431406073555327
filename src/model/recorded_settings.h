/* The settings with which a run was recorded. Its fields are the rows of the settings table. */
#pragma once

#include "base/settings.h"
#include "model/object.h"

/* A setting uses the one member that fits its type. */
struct recorded_setting {
    double number;
    char *text;
    enum answer is_on;
    struct tags tags;
    bool is_stated; /* The recording has the setting, though perhaps with no value. */
};

struct recorded_settings {
    bool exists;
    struct recorded_setting of[SETTING_COUNT];
};

const struct object_type *recorded_settings_type(void);
/* Fills a struct that object_init has started. The secrets in its tags are masked. */
void recorded_settings_fill(struct recorded_settings *recorded, const struct settings *settings);
