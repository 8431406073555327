/* Joins rows into runs. flush() and each stop() write a row with the tracker's totals so far, under one run id. */
#include "base/sort.h"
#include "base/text.h"
#include "import/codecarbon/codecarbon.h"
#include "import/codecarbon/columns.h"
#include "import/codecarbon/losses.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Times are cut to whole seconds, and are taken a moment after the duration. */
#define CLOCK_TOLERANCE_SECONDS 2.0
#define SUMMER_TIME_SECONDS 3600.0

static int compare_ids(const struct codecarbon_row *a, const struct codecarbon_row *b)
{
    int order = strcmp(a->setup->parent, b->setup->parent);
    return order ? order : strcmp(a->id ? a->id : "", b->id ? b->id : "");
}

/* A spreadsheet may have sorted the rows, so their places come last. */
static int compare_rows(const void *first, const void *second)
{
    const struct codecarbon_row *a = first, *b = second;
    int order = compare_ids(a, b);
    if (!order)
        order = compare_numbers(fmax(a->end, 0), fmax(b->end, 0));
    if (!order)
        order = compare_numbers(fmin(a->kwh[CODECARBON_ALL], INFINITY), fmin(b->kwh[CODECARBON_ALL], INFINITY));
    if (!order)
        order = compare_numbers(a->seconds, b->seconds);
    return order ? order : compare_numbers(a->number, b->number);
}

static double start_of(const struct codecarbon_row *row)
{
    return row->end - row->seconds;
}

static bool is_of_same_tracker(const struct codecarbon_row *last, const struct codecarbon_row *row)
{
    if (compare_ids(last, row) != 0)
        return false;
    if (row->id && (*row->setup->parent || codecarbon_is_uuid(row->id)))
        return true;
    /* An id that a person gave, such as the number of a repetition, may stand for several runs. */
    if (row->id)
        return row->setup == last->setup && start_of(row) < start_of(last) + last->seconds / 2;
    /* CodeCarbon writes no id if it could not reach its API. Such rows are of one tracker if they have one start. */
    return row->lost_its_id && row->setup == last->setup && row->seconds > last->seconds + CLOCK_TOLERANCE_SECONDS &&
           fabs(start_of(row) - start_of(last)) < CLOCK_TOLERANCE_SECONDS;
}

/* A file may be named twice, or beside a copy. Without a time, only its place tells a row from an equal run. */
static bool is_a_copy(const struct codecarbon_row *last, const struct codecarbon_row *row)
{
    return row->seconds == last->seconds && numbers_equal(row->kwh[CODECARBON_ALL], last->kwh[CODECARBON_ALL]) &&
           numbers_equal(row->end, last->end) && (!isnan(row->end) || row->number == last->number) &&
           compare_ids(last, row) == 0 &&
           text_equal(text_or(last->setup->project_name, ""), text_or(row->setup->project_name, ""));
}

/* The end of summer time puts an earlier row of a run after a later one. */
static bool is_an_earlier_row(const struct codecarbon_row *last, const struct codecarbon_row *row)
{
    return fabs(start_of(row) - start_of(last) - SUMMER_TIME_SECONDS) < CLOCK_TOLERANCE_SECONDS;
}

/* A second start() or a task sets the duration back to 0, but not the energy. A pause of the machine moves the start
 * too, so the memory's energy decides, which grows evenly. */
static bool clock_was_restarted(const struct codecarbon_run *run, const struct codecarbon_row *last,
                                const struct codecarbon_row *row)
{
    if (row->seconds < last->seconds)
        return true;
    double expected = run->seconds * row->kwh[CODECARBON_RAM] / last->kwh[CODECARBON_RAM];
    return start_of(row) > last->end - CLOCK_TOLERANCE_SECONDS &&
           expected > run->seconds + row->seconds - last->seconds / 2;
}

/* Returns false if the row starts another run. */
static bool continue_run(struct codecarbon_run *run, const struct codecarbon_row *last,
                         const struct codecarbon_row *row)
{
    if (!is_of_same_tracker(last, row))
        return false;
    if (row->kwh[CODECARBON_ALL] < run->row->kwh[CODECARBON_ALL])
        return false;
    bool was_restarted = clock_was_restarted(run, last, row);
    run->seconds += row->seconds - (was_restarted ? 0 : last->seconds);
    run->was_restarted |= was_restarted;
    run->lacks_its_end = isnan(row->kwh[CODECARBON_ALL]) && !isnan(run->row->kwh[CODECARBON_ALL]);
    if (!run->lacks_its_end)
        run->row = row;
    return true;
}

static int compare_with_id(const void *id, const void *item)
{
    const struct codecarbon_row *row = item;
    return *row->setup->parent ? -1 : strcmp(id, row->id ? row->id : "");
}

static bool is_task_of_known_run(const struct codecarbon_results *results, const struct codecarbon_row *row)
{
    return *row->setup->parent &&
           bsearch(row->setup->parent, results->rows.items, results->rows.count, sizeof(*row), compare_with_id) != NULL;
}

static int compare_runs(const void *first, const void *second)
{
    const struct codecarbon_row *a = ((const struct codecarbon_run *)first)->row;
    const struct codecarbon_row *b = ((const struct codecarbon_run *)second)->row;
    int order = compare_numbers(fmax(a->end, 0), fmax(b->end, 0));
    return order ? order : compare_numbers(a->number, b->number);
}

void codecarbon_find_runs(struct codecarbon_results *results)
{
    const struct codecarbon_row *last = NULL;
    struct codecarbon_run *run = NULL;
    results->runs.count = results->tasks_left_out = 0;
    ARRAY_SORT(results->rows, compare_rows);
    ARRAY_EACH (row, results->rows) {
        if (is_task_of_known_run(results, row)) {
            results->tasks_left_out++;
            continue;
        }
        if (last && is_a_copy(last, row))
            continue;
        if (last && row->id && is_of_same_tracker(last, row) && row->seconds < last->seconds &&
            row->kwh[CODECARBON_ALL] < last->kwh[CODECARBON_ALL] && is_an_earlier_row(last, row))
            continue;
        if (!last || !continue_run(run, last, row)) {
            run = ARRAY_PUSH(results->runs);
            *run = (struct codecarbon_run){row, start_of(row), row->seconds};
        }
        last = row;
    }
    ARRAY_SORT(results->runs, compare_runs);
    codecarbon_place_losses(results);
}

struct codecarbon_id codecarbon_id_of(const struct codecarbon_run *run)
{
    struct codecarbon_id id;
    if (run->row->id)
        text_copy(id.text, sizeof(id.text), run->row->id);
    else
        snprintf(id.text, sizeof(id.text), "row-%u", run->row->number);
    return id;
}

const char *codecarbon_project_of(const struct codecarbon_run *run)
{
    return text_or(run->row->setup->project_name, "codecarbon");
}

enum match {
    MATCH_NONE,
    MATCH_START_OF_ID,
    MATCH_PROJECT,
    MATCH_ID,
};

static enum match match_of(const struct codecarbon_run *run, const char *wanted)
{
    const char *project = codecarbon_project_of(run);
    struct codecarbon_id id = codecarbon_id_of(run);
    if (text_starts_with(wanted, project) && wanted[strlen(project)] == '/')
        wanted += strlen(project) + 1;
    else if (text_equal(wanted, project))
        return MATCH_PROJECT;
    return text_equal(id.text, wanted) ? MATCH_ID : text_starts_with(id.text, wanted) ? MATCH_START_OF_ID : MATCH_NONE;
}

const struct codecarbon_run *codecarbon_choose(const struct codecarbon_results *results, const char *wanted,
                                               struct error *err)
{
    const struct codecarbon_run *latest = &results->runs.items[results->runs.count - 1], *chosen = NULL;
    enum match best = MATCH_START_OF_ID;
    size_t starts = 0;
    if (!wanted)
        return latest;
    ARRAY_EACH (run, results->runs) {
        enum match match = match_of(run, wanted);
        starts += match == MATCH_START_OF_ID;
        if (match >= best) {
            best = match;
            chosen = run;
        }
    }
    if (chosen && (best > MATCH_START_OF_ID || starts == 1))
        return chosen;
    const char *path = latest->row->setup->path;
    path = text_equal(path, "-") ? "stdin" : path;
    if (chosen)
        error_set(err, "the ids of %zu runs in %s start with '%s'; give more of it", starts, path, wanted);
    else
        error_set(err, "%s has no run or project '%s'; its latest run is %s/%s", path, wanted,
                  codecarbon_project_of(latest), codecarbon_id_of(latest).text);
    return NULL;
}
