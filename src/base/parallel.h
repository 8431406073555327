/* Spreads numbered tasks over the cores, and hands their results over in order, so that no outcome depends on timing.
 */
#pragma once

#include <stddef.h>

struct parallel_tasks {
    size_t count;
    /* This runs on any thread, and on several at once. */
    void *(*work)(void *context, size_t index);
    /* This gets one result at a time, in the order of the indexes. Only a few results ever wait for their turn. It may
     * be NULL. */
    void (*take)(void *context, size_t index, void *result);
    void *context;
};

/* Uses the CPUs of the process's affinity, up to `most_threads`, and returns when all is done. */
void parallel_run(const struct parallel_tasks *tasks, int most_threads);
