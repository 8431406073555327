/* Reads sources that stand for many runs, one summary at a time. */
#pragma once

#include "base/file.h"
#include "base/settings.h"
#include "import/codecarbon/codecarbon.h"

struct many_inputs {
    const struct settings *settings;
    const struct import_options *log_options;
    bool name_is_all_runs; /* Otherwise a job's name is its latest run. */

    void (*take)(void *context, const json_t *summary);
    /* For a run that was found in a folder. One that the user named is an error instead. */
    void (*skip)(void *context, const char *why);
    void (*warn)(void *context, const char *sentence);
    void *context;

    /* CodeCarbon's rows wait here, since several files may have rows of one run. The caller frees them. */
    struct codecarbon_results *results;
};

/* Whether it is a folder with runs in it, as opposed to a run's own. */
bool many_inputs_is_collection(const char *source, const struct settings *settings);
/* Without a source, it reads the output folder. */
int many_inputs_read(const struct many_inputs *inputs, char *const *sources, size_t count, struct error *err);
/* Gives the runs in `results`, as many_inputs_read does at its end. */
void many_inputs_take_results(const struct many_inputs *inputs);
/* If all the runs in these folders are copies from the nodes of one launch, and there are several, lists them. */
bool many_inputs_are_one_launch(char *const *sources, size_t count, const struct settings *settings,
                                struct name_list *folders);
