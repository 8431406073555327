/* Gives each of CodeCarbon's runs once, however many files and saved summaries have it. */
#pragma once

#include "base/settings.h"
#include "import/codecarbon/codecarbon.h"
#include "model/summary.h"

/* These are the saved summaries of CodeCarbon's runs. It is empty when zeroed. */
struct saved_results {
    struct summary **items; /* One is NULL once a file's later row has replaced it. */
    size_t count, capacity;
    struct text_index places;
};

struct many_inputs {
    const struct settings *settings;
    const struct import_options *log_options;
    bool name_is_all_runs; /* Otherwise a job's name is its latest run. */

    void (*take)(void *context, const struct summary *summary);
    /* It gets a run in a folder that cannot be read. One that the user named is an error instead. */
    void (*skip)(void *context, const char *why);
    /* `lacks_a_run` makes the total partial. */
    void (*warn)(void *context, const char *sentence, bool lacks_a_run);
    void *context;

    /* CodeCarbon's rows and summaries wait here, since several files may hold one run. The caller frees them. */
    struct codecarbon_results *results;
    struct saved_results *saved_results;
};

/* Takes over the summary, and gives it at once. One of CodeCarbon's runs waits for many_results_take instead. */
void many_results_take_summary(const struct many_inputs *inputs, struct summary *summary);
/* Gives the runs that have waited, or the one that --run-id chooses. */
int many_results_take(const struct many_inputs *inputs, struct error *err);
void saved_results_free(struct saved_results *saved);
