#include "analysis/code/advice.h"

#include "analysis/code/advice_table.h"
#include "analysis/code/thread_mix.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define USUAL_LEAST_SHARE 0.3
#define SPARE_CORES 0.7
#define ONE_CORE_THREADS 1.4
#define SEVERAL_PROCESSES 4
#define CHILD_LIFE_SHARE 0.2

const struct advice_row advice_rows[] = {
#define ADVICE(...) {__VA_ARGS__},
#include "analysis/code/advice.def"
#include "analysis/code/gpu_advice.def"
#include "analysis/code/memory_advice.def"
#undef ADVICE
};
const size_t advice_row_count = COUNT_OF(advice_rows);

struct question {
    const struct code_place *place;
    double cores, running;
    struct frame_index frames;
};

/* The children of a wrapper, such as pyenv's, have ended before the job's own work begins. */
static bool has_child(const struct code_place *place)
{
    const struct critical_path *path = place->path;
    const struct profile_window *window = NULL;
    double seconds = 0;
    ARRAY_EACH (step, place->steps) {
        if (step->window == window)
            continue;
        window = step->window;
        WINDOW_EACH (count, path->profile, window) {
            const struct profile_thread *thread = path->totals[count->total].thread;
            seconds += thread->pid != step->end->thread->pid && !path_is_root(path, thread) ? count->seconds : 0;
        }
    }
    return seconds >= CHILD_LIFE_SHARE * place->seconds;
}

/* This rules out most rows without a look at any stack. */
static bool may_fit(const struct advice_row *row, const struct question *question)
{
    const struct code_place *place = question->place;
    if ((row->needs_cores && !(question->cores - question->running >= SPARE_CORES)) ||
        (row->needs_one_core && question->running > ONE_CORE_THREADS) || (row->needs_own_code && !place->is_own))
        return false;
    return frame_index_has(&question->frames, row->signs) && frame_index_has(&question->frames, row->also) &&
           frame_index_has(&question->frames, row->uses) && (!row->needs_child || has_child(place)) &&
           (!row->needs_processes || place_count_processes(place) >= SEVERAL_PROCESSES);
}

/* Returns the seconds that the row's fix concerns, or NAN if it does not fit. */
static double fitting_seconds(const struct advice_row *row, const struct code_place *place)
{
    struct signs signs = signs_of(place->path, row->signs), also = signs_of(place->path, row->also),
                 without = signs_of(place->path, row->without), saves = signs_of(place->path, row->saves);
    double fitting = 0, saved_too = 0;
    ARRAY_EACH (step, place->steps) {
        bool has_sign = row->is_direct ? signs_in_call(&signs, step->end) : !row->signs || signs_in_step(&signs, step);
        if (has_sign && (!row->also || signs_in_step(&also, step)) && !signs_in_step(&without, step))
            fitting += step->seconds;
        else if (signs_in_step(&saves, step))
            saved_too += step->seconds;
    }
    signs_free(&signs);
    signs_free(&also);
    signs_free(&without);
    signs_free(&saves);
    bool fits = fitting >= (row->least_share > 0 ? row->least_share : USUAL_LEAST_SHARE) * place->seconds &&
                !(row->unless && place_seconds_under(place, row->unless, NULL) > 0);
    return fits ? fitting + saved_too : NAN;
}

static struct advice advice_of(const struct advice_row *row, const struct question *question, double seconds)
{
    struct advice advice = {.seconds = seconds, .saved_share = NAN};
    bool is_sure = seconds >= row->fault_from * question->place->path->profile->seconds;
    advice.is_fault = row->is_fault || (row->fault_from > 0 && is_sure);
    if (row->saved_share > 0 && is_sure)
        advice.saved_share = row->saved_share * (row->needs_cores ? 1 - question->running / question->cores : 1);
    struct buffer words = {0};
    const char *text = row->text;
    for (const char *mark; (mark = strstr(text, ADVICE_CORES_MARK)); text = mark + strlen(ADVICE_CORES_MARK))
        buffer_printf(&words, "%.*s%.0f", (int)(mark - text), text, fmax(floor(question->cores), 1));
    buffer_add(&words, text);
    text_copy(advice.text, sizeof(advice.text), buffer_text(&words));
    buffer_free(&words);
    return advice;
}

struct advice advice_for(const struct code_place *place, enum advice_case what, double cores)
{
    struct question question = {place, cores, fmax(place_thread_mix(place).running, 1), frame_index_of(place->path)};
    struct advice advice = {.saved_share = NAN};
    for (const struct advice_row *row = advice_rows; row < advice_rows + advice_row_count && !*advice.text; row++) {
        double seconds = row->cases & what && may_fit(row, &question) ? fitting_seconds(row, place) : NAN;
        if (!isnan(seconds))
            advice = advice_of(row, &question, seconds);
    }
    frame_index_free(&question.frames);
    return advice;
}
