/* Joins and frees the rows of several files. */
#include "import/codecarbon/codecarbon.h"

void codecarbon_merge(struct codecarbon_results *results, struct codecarbon_results *more)
{
    if (!results->setups.items) {
        *results = *more;
        *more = (struct codecarbon_results){0};
        return;
    }
    ARRAY_EACH (row, more->rows)
        *ARRAY_PUSH(results->rows) = *row;
    more->rows.count = more->runs.count = 0;
    ARRAY_EACH (setup, more->setups)
        *ARRAY_PUSH(results->setups) = *setup;
    more->setups.count = 0;
    ARRAY_EACH (loss, more->losses)
        *ARRAY_PUSH(results->losses) = *loss;
    more->losses.count = 0;
}

static void free_setup(struct codecarbon_setup *setup)
{
    char *texts[] = {setup->path,          setup->parent,           setup->project_name,
                     setup->experiment_id, setup->country_iso_code, setup->cpu_model,
                     setup->gpu_model,     setup->tracking_mode,    setup->codecarbon_version};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    free(setup);
}

void codecarbon_free(struct codecarbon_results *results)
{
    ARRAY_EACH (row, results->rows)
        free(row->id);
    free(results->rows.items);
    free(results->runs.items);
    ARRAY_EACH (setup, results->setups)
        free_setup(*setup);
    free((void *)results->setups.items);
    ARRAY_EACH (loss, results->losses) {
        free(loss->clause);
        free(loss->id);
        free(loss->path);
    }
    free(results->losses.items);
    *results = (struct codecarbon_results){0};
}
