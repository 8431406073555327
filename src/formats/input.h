/* Reads what a user names as a source: a run's folder, a folder of runs, a recording or a saved summary. */
#pragma once

#include "base/settings.h"
#include "formats/format.h"

struct input {
    struct run run; /* Has no nodes where only a summary was read. */
    json_t *summary;
};

/* Several sources are the nodes of one run. With none, it is the latest run. Free the input after a failure too. */
int input_read(struct input *input, char *const *sources, size_t count, const struct settings *settings,
               struct error *err);
struct report input_report(const struct input *input);
void input_free(struct input *input);
