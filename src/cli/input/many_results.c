#include "cli/input/many_results.h"

#include "analysis/stated_figures.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/input/input.h"
#include "import/codecarbon/columns.h"

/* An id that is no UUID need not be unique, and that of a row changes with its place. */
static char *identity_of(const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    return codecarbon_is_uuid(text_or(run->id, ""))
               ? xstrdup(run->id)
               : xformat("%s/%s/%.3f/%.6g", text_or(run->name, ""), text_or(run->started, ""), run->wall_seconds.value,
                         summary->energy.job.joules.value);
}

/* A summary may have been saved before or after another of the run's rows was written. */
static bool is_later(const struct summary *saved, const struct summary *other)
{
    return saved && saved->run.wall_seconds.value > other->run.wall_seconds.value;
}

/* Returns whether a saved summary stands for the run. Otherwise any that it has is dropped. */
static bool has_later_summary(struct saved_results *saved, const struct summary *summary)
{
    if (!saved->count)
        return false;
    size_t place;
    char *identity = identity_of(summary);
    bool is_saved = text_index_find(&saved->places, identity, &place);
    free(identity);
    if (!is_saved || is_later(saved->items[place], summary))
        return is_saved;
    summary_delete(saved->items[place]);
    saved->items[place] = NULL;
    return false;
}

void many_results_take_summary(const struct many_inputs *inputs, struct summary *summary)
{
    struct saved_results *saved = inputs->saved_results;
    if (summary->run.mode != MODE_TOTALS)
        inputs->take(inputs->context, summary);
    if (summary->run.mode != MODE_TOTALS || has_later_summary(saved, summary)) {
        summary_delete(summary);
        return;
    }
    char *identity = identity_of(summary);
    size_t place = text_index_add(&saved->places, identity, saved->count);
    *(place == saved->count ? ARRAY_PUSH(*saved) : &saved->items[place]) = summary;
    free(identity);
}

static void take_runs(const struct many_inputs *inputs, const struct codecarbon_run *runs, size_t count)
{
    struct summary *summary = summary_new();
    for (size_t i = 0; i < count; i++) {
        struct run run;
        run_init(&run);
        codecarbon_fill_run(&run, &runs[i]);
        stated_fill_brief_summary(summary, &run, inputs->settings);
        if (!has_later_summary(inputs->saved_results, summary))
            inputs->take(inputs->context, summary);
        run_free(&run);
    }
    summary_delete(summary);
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
    ARRAY_EACH (summary, *inputs->saved_results)
        if (*summary)
            inputs->take(inputs->context, *summary);
    return 0;
}

void saved_results_free(struct saved_results *saved)
{
    ARRAY_EACH (summary, *saved)
        summary_delete(*summary);
    free((void *)saved->items);
    text_index_free(&saved->places);
}
