#include "import/codecarbon/losses.h"

#include "base/text.h"

static bool is_in_file_of(const struct codecarbon_loss *loss, const struct codecarbon_row *row)
{
    return text_equal(row->setup->path, loss->path);
}

/* Returns the run whose last row may be the lost one, or NULL. */
static struct codecarbon_run *run_before(const struct codecarbon_results *results, const struct codecarbon_loss *loss)
{
    struct codecarbon_run *found = NULL;
    ARRAY_EACH (run, results->runs)
        if (loss->id ? text_equal(run->row->id, loss->id) && !*run->row->setup->parent
                     : run->row->number == loss->rows_above && is_in_file_of(loss, run->row))
            found = run;
    return found;
}

void codecarbon_place_losses(struct codecarbon_results *results)
{
    ARRAY_EACH (loss, results->losses) {
        struct codecarbon_run *run = run_before(results, loss);
        /* A task has one row, as has each run of a file without ids. */
        bool has_one_row = run && (*run->row->setup->parent || !(run->row->id || run->row->lost_its_id));
        loss->kind = has_one_row ? LOSS_OF_OTHER_RUN
                     : !loss->id ? LOSS_OF_ANY_RUN
                     : run       ? LOSS_OF_KNOWN_RUN
                                 : LOSS_OF_OTHER_RUN;
        if (run && !has_one_row)
            run->loss = loss;
    }
}

int codecarbon_check_choice(const struct codecarbon_results *results, const struct codecarbon_run *run,
                            const char *wanted, struct error *err)
{
    if (wanted && !text_equal(wanted, codecarbon_project_of(run)))
        return 0;
    ARRAY_EACH (loss, results->losses)
        if (loss->kind != LOSS_OF_KNOWN_RUN && loss->rows_above >= run->row->number)
            return error_set(err, "%s, so its latest runs are not known; give their ids with --run-id", loss->clause);
    return 0;
}

bool codecarbon_lacks_a_run(const struct codecarbon_results *results)
{
    ARRAY_EACH (loss, results->losses)
        if (loss->kind == LOSS_OF_OTHER_RUN)
            return true;
    return false;
}
