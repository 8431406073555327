/* Reads a run of any size in bounded memory. Where it has many recordings, each node goes into the summary and the
 * charts as soon as it is read, and then keeps only some records and the outlines for the heat map. */
#pragma once

#include "base/file.h"
#include "base/settings.h"
#include "model/run.h"

/* Works like load_recordings, on a run that has no nodes yet. `summarize` then takes the run, condensed or not. */
int condense_recordings(struct run *run, const struct name_list *paths, const struct settings *settings,
                        struct error *err);
/* Works like load_run_folder. */
int condense_run_folder(struct run *run, const char *folder, const struct settings *settings, struct error *err);
