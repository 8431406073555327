#include "analysis/compare/code_places.h"

#include "analysis/profile/figures.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/text_index.h"

#include <string.h>

struct pairing {
    struct code_places places;
    struct text_index keys;
    struct text_index files[2];    /* Each has the names of a run's source files. */
    struct text_index commands[2]; /* Each has the stems of the words in a run's command. */
};

static char *stem_of(const char *path)
{
    const char *name = text_basename(path);
    return xformat("%.*s", (int)strcspn(name, "."), name);
}

static void add_file(struct text_index *files, const char *file)
{
    if (file)
        text_index_add(files, text_basename(file), 0);
}

static struct pairing pairing_start(const struct summary *const runs[2])
{
    struct pairing pairing = {0};
    for (enum side side = 0; side < SIDE_NONE; side++) {
        ARRAY_EACH (function, runs[side]->profile.functions)
            add_file(&pairing.files[side], function->file);
        ARRAY_EACH (hotspot, runs[side]->profile.hotspots)
            add_file(&pairing.files[side], hotspot->file);
        ARRAY_EACH (wait, runs[side]->profile.waits)
            add_file(&pairing.files[side], wait->file);
        ARRAY_EACH (word, runs[side]->run.command) {
            char *stem = stem_of(*word);
            text_index_add(&pairing.commands[side], stem, 0);
            free(stem);
        }
    }
    return pairing;
}

/* People keep two versions of a program as slow.py and fast.py. Those files then go by one name, which is "". */
static const char *file_key(const struct pairing *pairing, enum side side, const struct code_change *names)
{
    const char *name = text_basename(names->file);
    char *stem = stem_of(name);
    bool is_version = names->own && text_index_find(&pairing->commands[side], stem, NULL) &&
                      !text_index_find(&pairing->commands[!side], stem, NULL) &&
                      !text_index_find(&pairing->files[!side], name, NULL);
    free(stem);
    return is_version ? "" : name;
}

/* An edit moves the lines, another checkout the folder, and another build the name of the user's binary. */
static char *key_of(const struct pairing *pairing, enum side side, const struct code_change *names)
{
    const char *function = text_or(names->function, "");
    const char *source = names->file  ? file_key(pairing, side, names)
                         : names->own ? ""
                                      : text_or(names->library, text_or(names->program, ""));
    return xformat("%d/%s/%s", (int)names->kind, source, names->own && *function == '[' ? "[]" : function);
}

static void add_row(struct pairing *pairing, enum side side, struct code_change names, double seconds, double samples)
{
    if (!(seconds > 0))
        return;
    char *key = key_of(pairing, side, &names);
    size_t index = text_index_add(&pairing->keys, key, pairing->places.count);
    free(key);
    if (index == pairing->places.count)
        *ARRAY_PUSH(pairing->places) = (struct code_place){0};
    struct code_place *place = &pairing->places.items[index];
    struct listed_time *time = &place->sides[side];
    if (!time->rows || seconds > place->seconds_of_names) {
        place->names = names;
        place->seconds_of_names = seconds;
    }
    time->seconds += seconds;
    time->samples += samples;
    time->rows++;
}

/* Returns the most that a row can have had and still have missed the list. */
static double lightest_kept(const struct code_places *places, enum side side, bool only_own)
{
    ARRAY(double) times = {0};
    ARRAY_EACH (place, *places)
        if (place->sides[side].rows && (place->names.own || !only_own))
            *ARRAY_PUSH(times) = place->sides[side].seconds;
    ARRAY_SORT(times, doubles_descending);
    double seconds = times.count >= ROWS_LISTED ? times.items[ROWS_LISTED - 1] : INFINITY;
    free(times.items);
    return seconds;
}

/* `totals` are what each side's rows would add up to, if none were cut. */
static struct code_places pairing_finish(struct pairing *pairing, const double totals[2])
{
    for (enum side side = 0; side < SIDE_NONE; side++) {
        double rest = totals[side];
        ARRAY_EACH (place, pairing->places)
            rest -= place->sides[side].seconds;
        double of_any = lightest_kept(&pairing->places, side, false);
        double of_own = fmin(of_any, lightest_kept(&pairing->places, side, true));
        ARRAY_EACH (place, pairing->places) {
            double missing_rows = (double)place->sides[!side].rows - (double)place->sides[side].rows;
            if (missing_rows > 0)
                place->sides[side].unlisted_seconds =
                    fmax(fmin(rest, missing_rows * (place->names.own ? of_own : of_any)), 0);
        }
        text_index_free(&pairing->files[side]);
        text_index_free(&pairing->commands[side]);
    }
    text_index_free(&pairing->keys);
    return pairing->places;
}

double unnamed_running_seconds(const struct summary_profile *profile)
{
    double seconds = 0;
    ARRAY_EACH (hotspot, profile->hotspots)
        seconds += hotspot->function ? 0 : hotspot->running_seconds;
    return seconds;
}

struct code_places code_places_of_functions(const struct summary *const runs[2])
{
    struct pairing pairing = pairing_start(runs);
    double totals[2];
    for (enum side side = 0; side < SIDE_NONE; side++) {
        totals[side] = runs[side]->profile.running_seconds;
        ARRAY_EACH (row, runs[side]->profile.hotspots)
            add_row(&pairing, side,
                    (struct code_change){row->function, row->file, row->line, row->library, row->program, row->own},
                    row->running_seconds, 0);
    }
    return pairing_finish(&pairing, totals);
}

/* In another's program, which call of the C library waits is beside the point. */
static struct code_change names_of_wait(const struct summary_wait *wait, bool by_function)
{
    struct code_change names = {
        .line = NO_INTEGER, .kind = wait->kind, .target = wait->target, .many_targets = wait->many_targets};
    if (!by_function)
        return names;
    names.program = wait->program;
    if (wait_has_telling_function(wait)) {
        names.function = wait->function;
        names.file = wait->file;
        names.line = wait->line;
        names.own = wait->own;
    }
    return names;
}

struct code_places code_places_of_waits(const struct summary *const runs[2], bool by_function)
{
    struct pairing pairing = pairing_start(runs);
    double totals[2];
    for (enum side side = 0; side < SIDE_NONE; side++) {
        const struct summary_profile *profile = &runs[side]->profile;
        totals[side] = profile->waiting_seconds - profile->idle_seconds - profile->queued_seconds;
        ARRAY_EACH (wait, profile->waits)
            if (wait->kind != WAIT_NONE && !wait->idle && !wait_is_for_free_cpu(wait))
                add_row(&pairing, side, names_of_wait(wait, by_function), wait->seconds, wait->samples);
    }
    return pairing_finish(&pairing, totals);
}
