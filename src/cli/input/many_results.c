#include "cli/input/many_results.h"

#include "analysis/stated_figures.h"
#include "base/json.h"
#include "base/units.h"
#include "cli/input/input.h"
#include "import/codecarbon/columns.h"
#include "model/summary.h"

/* An id that is no UUID need not be unique, and that of a row changes with its place. */
static char *identity_of(const json_t *summary)
{
    const char *id = json_text_at(summary, "run/id", "");
    return codecarbon_is_uuid(id)
               ? xstrdup(id)
               : xformat("%s/%s/%.3f/%.6g", json_text_at(summary, "run/name", ""),
                         json_text_at(summary, "run/started", ""), json_number_at(summary, "run/wall_seconds"),
                         json_number_at(summary, "energy/job/joules"));
}

/* A summary may have been saved before or after another of the run's rows was written. */
static bool is_later(const json_t *summary, const json_t *other)
{
    return json_number_at(summary, "run/wall_seconds") > json_number_at(other, "run/wall_seconds");
}

void many_results_take_summary(const struct many_inputs *inputs, json_t *summary)
{
    if (!summary_is_of_totals(summary)) {
        inputs->take(inputs->context, summary);
        return;
    }
    char *identity = identity_of(summary);
    if (!is_later(json_object_get(inputs->saved_results, identity), summary))
        json_object_set(inputs->saved_results, identity, summary);
    free(identity);
}

/* Returns whether a saved summary stands for the run. Otherwise any that it has is dropped. */
static bool gives_way(json_t *saved_results, const json_t *summary)
{
    if (!json_object_size(saved_results))
        return false;
    char *identity = identity_of(summary);
    bool is_saved_later = is_later(json_object_get(saved_results, identity), summary);
    if (!is_saved_later)
        json_object_del(saved_results, identity);
    free(identity);
    return is_saved_later;
}

static void take_runs(const struct many_inputs *inputs, const struct codecarbon_run *runs, size_t count)
{
    json_t *summary = json_object();
    for (size_t i = 0; i < count; i++) {
        struct run run;
        run_init(&run);
        codecarbon_fill_run(&run, &runs[i]);
        old_stated_fill_brief_summary(summary, &run, inputs->settings);
        if (!gives_way(inputs->saved_results, summary))
            inputs->take(inputs->context, summary);
        run_free(&run);
    }
    json_decref(summary);
}

/* Takes over `sentence`. */
static void warn(const struct many_inputs *inputs, char *sentence, bool lacks_a_run)
{
    inputs->warn(inputs->context, sentence, lacks_a_run);
    free(sentence);
}

static int take_rows(const struct many_inputs *inputs, struct error *err)
{
    struct codecarbon_results *results = inputs->results;
    const char *wanted = input_wanted_id(inputs->settings);
    codecarbon_find_runs(results);
    const struct codecarbon_run *first = wanted ? codecarbon_choose(results, wanted, err) : results->runs.items;
    if (!first)
        return -1;
    take_runs(inputs, first, wanted ? 1 : results->runs.count);
    ARRAY_EACH (loss, results->losses)
        warn(inputs, xformat("A %s is left out: %s.", loss->kind == LOSS_OF_OTHER_RUN ? "run" : "row", loss->clause),
             !wanted && loss->kind != LOSS_OF_KNOWN_RUN);
    if (results->tasks_left_out && !wanted)
        warn(inputs,
             xformat("The table leaves out %zu task%s, whose energy is part of a run in it. Name a file of tasks alone "
                     "to see them.",
                     results->tasks_left_out, PLURAL(results->tasks_left_out)),
             false);
    return 0;
}

int many_results_take(const struct many_inputs *inputs, struct error *err)
{
    if (inputs->results->rows.count && take_rows(inputs, err) < 0)
        return -1;
    const char *identity;
    json_t *summary;
    json_object_foreach (inputs->saved_results, identity, summary)
        inputs->take(inputs->context, summary);
    return 0;
}
