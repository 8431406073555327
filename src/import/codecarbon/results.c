/* Joins and frees the rows of several files. */
#include "base/json.h"
#include "import/codecarbon/codecarbon.h"

void codecarbon_merge(struct codecarbon_results *results, struct codecarbon_results *more)
{
    if (!results->setups) {
        *results = *more;
        *more = (struct codecarbon_results){0};
        return;
    }
    ARRAY_EACH (row, more->rows)
        *ARRAY_PUSH(results->rows) = *row;
    more->rows.count = more->runs.count = 0;
    /* The rows point to their setups, so those are kept as they are, under a key that no setup has. */
    json_array_append(json_child_array(results->setups, ""), more->setups);
    ARRAY_EACH (loss, more->losses)
        *ARRAY_PUSH(results->losses) = *loss;
    more->losses.count = 0;
}

void codecarbon_free(struct codecarbon_results *results)
{
    ARRAY_EACH (row, results->rows)
        free(row->id);
    free(results->rows.items);
    free(results->runs.items);
    json_decref(results->setups);
    ARRAY_EACH (loss, results->losses) {
        free(loss->clause);
        free(loss->id);
        free(loss->path);
    }
    free(results->losses.items);
    *results = (struct codecarbon_results){0};
}
