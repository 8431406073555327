/* Reads sources that stand for many runs, one summary at a time. */
#pragma once

#include "base/file.h"
#include "base/settings.h"
#include "cli/input/many_results.h"

/* Tells whether it is a folder with runs in it, as opposed to a run's own. */
bool many_inputs_is_collection(const char *source, const struct settings *settings);
/* Without a source, it reads the output folder. */
int many_inputs_read(const struct many_inputs *inputs, char *const *sources, size_t count, struct error *err);
/* If all the runs in these folders are copies from the nodes of one launch, and there are several, lists them. */
bool many_inputs_are_one_launch(char *const *sources, size_t count, const struct settings *settings,
                                struct name_list *folders);
