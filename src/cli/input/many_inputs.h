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

/* Whether it is a folder with runs in it, as opposed to a run's own. */
bool many_inputs_is_collection(const char *source, const struct settings *settings);
/* Without a source, it reads the output folder. */
int many_inputs_read(const struct many_inputs *inputs, char *const *sources, size_t count, struct error *err);
/* If all the runs in these folders are copies from the nodes of one launch, and there are several, lists them. */
bool many_inputs_are_one_launch(char *const *sources, size_t count, const struct settings *settings,
                                struct name_list *folders);
