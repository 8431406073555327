#include "analysis/compare/comparison.h"

#include "analysis/compare/code_changes.h"
#include "analysis/compare/comparable.h"
#include "analysis/compare/differences.h"
#include "analysis/compare/findings.h"
#include "analysis/compare/mismatch.h"
#include "analysis/compare/noise.h"
#include "analysis/compare/one_mark.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

static void fill_run(struct compared_run *side, const struct summary *summary, const char *source)
{
    const struct summary_run *run = &summary->run;
    text_set(&side->path, source);
    text_set(&side->name, run->name);
    text_set(&side->id, run->id);
    name_list_extend(&side->command, &run->command);
    text_set(&side->started, run->started);
    side->state = run->state;
    side->exit_code = run->exit_code;
    text_set(&side->source, run->source);
    side->rounds = (int)summary->rounds.count;
    side->gpus = (int)summary->gpus.count;
    side->problem = comparable_problem(summary);
    name_list_extend(&side->warnings, &summary->warnings);
}

/* Returns why the figure cannot be judged, or NULL. */
static char *doubt_about(const struct compared_row *row)
{
    char *doubt = compared_value_doubt(&row->baseline, SIDE_BASELINE);
    if (!doubt)
        doubt = compared_value_doubt(&row->candidate, SIDE_CANDIDATE);
    return doubt ? doubt : text_duplicate(row->mismatch);
}

/* A result says how well the job did, on whatever hardware and in whatever time. */
static char *obstacle_to(const struct compared_figure *figure, const struct summary *const runs[2])
{
    bool is_part_of_the_work = figure->place == PLACE_REGION || figure->place == PLACE_COUNT;
    return is_part_of_the_work ? comparable_marks_obstacle(runs) : comparable_runs_obstacle(runs);
}

void comparison_make_row(struct compared_row *row, const struct compared_figure *figure,
                         const struct summary *const runs[2], const char *mark)
{
    char *obstacle = obstacle_to(figure, runs);
    text_set(&compared_row_init(row)->key, figure->key);
    compared_value_read(&row->baseline, figure, runs[SIDE_BASELINE], mark);
    compared_value_read(&row->candidate, figure, runs[SIDE_CANDIDATE], mark);
    row->change = row->candidate.value - row->baseline.value;
    row->change_percent = row->change == 0 ? 0 : 100 * row->change / fabs(row->baseline.value);
    if (!isnan(row->change))
        row->mismatch =
            obstacle ? xstrdup(obstacle) : compared_mismatch(figure, runs[SIDE_BASELINE], runs[SIDE_CANDIDATE], mark);
    row->doubt = obstacle ? obstacle : doubt_about(row);
    noise_judge_row(row, figure, runs, mark);
}

static void round_value(struct compared_value *side)
{
    double *numbers[] = {&side->value, &side->spread.minimum, &side->spread.maximum, &side->spread.standard_deviation};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = round_for_storage(*numbers[i]);
}

static void make_shown_row(struct compared_row *row, const struct compared_figure *figure,
                           const struct summary *const runs[2], const char *mark)
{
    comparison_make_row(row, figure, runs, mark);
    if (compared_field(figure)->is_exact)
        return;
    round_value(&row->baseline);
    round_value(&row->candidate);
    row->change = round_for_storage(row->change);
}

static void fill_mark(struct compared_mark *mark, const char *name, const struct compared_figure *figures,
                      const struct summary *const runs[2])
{
    text_set(&mark->name, name);
    for (const struct compared_figure *figure = figures; figure->key; figure++)
        make_shown_row(ARRAY_PUSH(mark->figures), figure, runs, name);
}

/* `marks` is a list of the comparison. It gets A's marks, and then those that only B has. */
static void add_marks(void *marks, struct mark_list list, const struct compared_figure *figures,
                      const struct summary *const runs[2])
{
    struct one_mark sides[2];
    struct text_index seen = {0};
    size_t count = 0;
    for (enum side side = 0; side < SIDE_NONE; side++)
        one_mark_start(&sides[side], runs[side], list);
    for (enum side side = 0; side < SIDE_NONE; side++) {
        const char *name;
        for (size_t i = 0; (name = one_mark_name(&sides[side], i)); i++) {
            if (text_index_add(&seen, name, count) != count)
                continue;
            const struct summary *narrowed[2] = {one_mark_choose(&sides[0], name), one_mark_choose(&sides[1], name)};
            fill_mark(list_add(marks, compared_mark_type()), name, figures, narrowed);
            count++;
        }
    }
    for (enum side side = 0; side < SIDE_NONE; side++)
        one_mark_free(&sides[side]);
    text_index_free(&seen);
}

static void add_notes(struct name_list *notes, const struct summary *a, const struct summary *b)
{
    bool a_has_totals = a->run.mode == MODE_TOTALS, b_has_totals = b->run.mode == MODE_TOTALS;
    if (a_has_totals != b_has_totals)
        *ARRAY_PUSH(*notes) =
            xformat("%s has only CodeCarbon's totals, which can show no findings.", a_has_totals ? "A" : "B");
    if (!a_has_totals && !b_has_totals && !a->run.source != !b->run.source)
        *ARRAY_PUSH(*notes) =
            xformat("%s is a log: its time is what the log covers, and it can show only the findings about GPUs.",
                    a->run.source ? "A" : "B");
    if (a->rounds.count > 1 || b->rounds.count > 1)
        name_list_add(notes, "Figures are means per round, with the standard deviation.");
}

void comparison_make(struct comparison *comparison, const struct summary *const runs[2], char *const *sources)
{
    comparison_init(comparison)->schema = COMPARISON_SCHEMA;
    fill_run(&comparison->baseline, runs[SIDE_BASELINE], sources[SIDE_BASELINE]);
    fill_run(&comparison->candidate, runs[SIDE_CANDIDATE], sources[SIDE_CANDIDATE]);
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++)
        make_shown_row(ARRAY_PUSH(comparison->figures), figure, runs, NULL);
    differences_fill(comparison, runs);
    compared_findings_fill(&comparison->findings, runs);
    code_changes_fill(&comparison->profile, runs);
    add_marks(&comparison->regions, MARK_LIST(regions), compared_region_figures, runs);
    add_marks(&comparison->counts, MARK_LIST(counts), compared_count_figures, runs);
    add_marks(&comparison->results, MARK_LIST(results), compared_result_figures, runs);
    add_notes(&comparison->notes, runs[SIDE_BASELINE], runs[SIDE_CANDIDATE]);
    object_round(comparison_type(), comparison);
}

const struct compared_row *comparison_row_at(const struct comparison *comparison, size_t offset)
{
    size_t index = 0;
    while (compared_figures[index].place != PLACE_SUMMARY || compared_figures[index].offset != offset)
        index++;
    return &comparison->figures.items[index];
}
