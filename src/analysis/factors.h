/* The numbers that turn measurements into facility energy, CO2 and money. */
#pragma once

#include "base/settings.h"
#include "model/run.h"
#include "model/summary.h"

struct factors {
    double of[SETTING_COUNT]; /* A factor that is not set is NAN. */
    bool is_default[SETTING_COUNT];
    const char *price_unit; /* It may be NULL. */
};

/* Gives those that the run was recorded with. A flag in `settings` replaces one; a file or variable only replaces a
 * default. */
struct factors factors_choose(const struct run *run, const struct settings *settings);
void factors_describe(struct summary_factors *described, const struct factors *factors);
/* Says whether a summary was made with the default of a factor. */
bool factors_was_default(const struct summary *summary, enum setting_id id);
bool factors_any_was_set(const struct summary *summary);
/* Says whether the settings from `weakest` up would give a summary other factors than it has. */
bool factors_would_change(const struct summary *summary, const struct settings *settings, enum setting_source weakest);
