/* Finds the recordings that may have a living process in them. */
#pragma once

#include "base/lists.h"
#include "base/settings.h"
#include "model/profile.h"

#include <sys/types.h>

/* Adds those that are being written on this machine. `sampled` has the threads of the process and its descendants. */
void recordings_in_progress_find(struct name_list *paths, pid_t pid, const struct profile_dictionary *sampled,
                                 const struct settings *settings);
