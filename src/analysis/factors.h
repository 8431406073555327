/* The numbers that turn measurements into facility energy, CO2 and money. */
#pragma once

#include "base/settings.h"
#include "model/run.h"
#include "model/summary.h"

struct factors {
    double of[SETTING_COUNT]; /* By setting; NAN where unset. */
    bool is_default[SETTING_COUNT];
    const char *price_unit; /* Or NULL. */
};

/* Those that the run was recorded with. A flag in `settings` replaces one; a file or variable only replaces a default.
 */
struct factors factors_choose(const struct run *run, const struct settings *settings);
json_t *factors_json(const struct factors *factors);
/* Whether a summary was made with the default of a factor. */
bool old_factors_was_default(const json_t *summary, enum setting_id id);
/* Whether the settings from `weakest` up would give a summary other factors than it has. */
bool old_factors_would_change(const json_t *summary, const struct settings *settings, enum setting_source weakest);
bool factors_was_default(const struct summary *summary, enum setting_id id);
bool factors_would_change(const struct summary *summary, const struct settings *settings, enum setting_source weakest);
