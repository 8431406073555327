/* Gives each of CodeCarbon's runs once, however many files and saved summaries have it. */
#pragma once

#include "base/settings.h"
#include "import/codecarbon/codecarbon.h"

struct many_inputs {
    const struct settings *settings;
    const struct import_options *log_options;
    bool name_is_all_runs; /* Otherwise a job's name is its latest run. */

    void (*take)(void *context, const json_t *summary);
    /* It gets a run in a folder that cannot be read. One that the user named is an error instead. */
    void (*skip)(void *context, const char *why);
    /* `lacks_a_run` makes the total partial. */
    void (*warn)(void *context, const char *sentence, bool lacks_a_run);
    void *context;

    /* CodeCarbon's rows wait here, since several files may have rows of one run. The caller frees them. */
    struct codecarbon_results *results;
    /* So do the saved summaries of its runs, in an object that starts empty. */
    json_t *saved_results;
};

/* Gives the summary at once, unless it is of one of CodeCarbon's runs. That waits for many_results_take. */
void many_results_take_summary(const struct many_inputs *inputs, json_t *summary);
/* Gives the runs that have waited, or the one that --run-id chooses. */
int many_results_take(const struct many_inputs *inputs, struct error *err);
