/* Reads what a user names as a source: a run's folder, a folder of runs, a recording, a saved summary, a GPU log
 * or another tool's file. */
#pragma once

#include "base/file.h"
#include "base/settings.h"
#include "import/codecarbon/codecarbon.h"
#include "import/import.h"
#include "report/format.h"

struct input {
    struct run run;                    /* It has no nodes where only a summary was read. */
    struct summary *summary;           /* A caller that takes it over sets this to NULL. */
    struct name_list recordings;       /* The recordings of all sources are read together. */
    struct codecarbon_results results; /* It holds the runs of all sources. `run` is one, by default the latest. */
    bool found_several_runs;           /* After a failure, it says that this was the cause. */
};

/* Several sources are the nodes of one run. With none, it is the latest run. Free the input after a failure too. */
int input_read(struct input *input, char *const *sources, size_t count, const struct settings *settings,
               struct error *err);
/* Does the same, with what the user says about the logs among them. */
int input_read_with(struct input *input, char *const *sources, size_t count, const struct settings *settings,
                    const struct import_options *log_options, struct error *err);
/* Does the same, where no source is a job's name. */
int input_read_paths(struct input *input, char *const *sources, size_t count, const struct settings *settings,
                     const struct import_options *log_options, struct error *err);
/* Returns the summary that a complete run has saved in its folder, which spares reading its samples; or NULL. */
struct summary *input_finished_summary(const char *folder, const struct settings *settings,
                                       const struct import_options *log_options);
/* Makes another of the runs in `results` the input's. */
void input_choose(struct input *input, const struct codecarbon_run *run, const struct settings *settings);
/* Returns the value of --run-id, or NULL. */
const char *input_wanted_id(const struct settings *settings);
/* Sets the error for --run-id with a source that holds one run. */
int input_refuse_run_id(struct error *err);
/* Says whether it holds results that a table should show, since nothing chose one of their runs. */
bool input_has_many_runs(const struct input *input, const struct settings *settings);
bool input_is_log(const struct input *input);
struct report input_report(const struct input *input);
void input_free(struct input *input);
