#pragma once

#include "compat/perun/files/tree.h"

/* Brings what perun 0.4 to 0.9 wrote to the form of 1.0, which cannot read the oldest of it. */
void perun_upgrade(struct perun_node *app);
/* Gives a run the settings without which perun's exporters fail, where it lacks them. */
void perun_complete_settings(struct perun_node *run);
