#include "analysis/rules/memory_code.h"

#include "analysis/rules/memory_need.h"
#include "base/units.h"

#include <math.h>

#define FEWEST_TOUCHES 3
/* The windows that have touches must have had this share of the rise. */
#define LEAST_EXPLAINED_SHARE 0.3
#define NOTABLE_SHARE 0.25

static bool is_within(const struct profile_window *window, double from, double to)
{
    double middle = (window->from + window->to) / 2;
    return middle >= from && middle <= to;
}

/* Touches are sampled at an even rate, so those of a window share what the job's highest level gained in it. Returns
 * whether there are enough to go by. */
static bool add_touches(struct code_places *places, const struct node_evidence *seen, double from, double to)
{
    const struct critical_path *path = &seen->path;
    double level = 0, all_rise = 0, all_touches = 0;
    ARRAY_EACH (window, path->profile->windows.all) {
        double rise = fmax(needed_between(seen, window->from, window->to).maximum - level, 0), touches = 0;
        level += rise;
        if (!is_within(window, from, to) || rise == 0)
            continue;
        WINDOW_EACH (count, path->profile, window)
            touches += count->touches;
        WINDOW_EACH (count, path->profile, window)
            if (count->touches)
                code_places_add(places, (struct path_step){window, &path->totals[count->total], NULL,
                                                           rise * count->touches / touches});
        all_rise += rise;
        all_touches += touches;
    }
    code_places_finish(places);
    return all_touches >= FEWEST_TOUCHES && places->seconds >= LEAST_EXPLAINED_SHARE * all_rise;
}

static double running_seconds_within(const struct path_step *step, const void *context)
{
    const double *span = context;
    return step->end->role == ROLE_RUNS && is_within(step->window, span[0], span[1]) ? step->seconds : 0;
}

void growth_code_between(struct growth_code *code, const struct node_evidence *seen, double from, double to)
{
    code_places_start(&code->places, &seen->path);
    code->is_of_touches = add_touches(&code->places, seen, from, to);
    if (!code->is_of_touches) {
        code_places_free(&code->places);
        code_places_of_path(&code->places, &seen->path, running_seconds_within, (double[]){from, to});
    }
    bool is_known = code->places.all.count && (code->is_of_touches || place_is_well_sampled(code->places.all.items));
    code->chief = is_known ? code->places.all.items : NULL;
}

void finding_add_growth_code(struct finding *finding, const struct growth_code *code, const char *what)
{
    const struct code_place *chief = code->chief;
    if (!chief)
        return;
    double share = chief->seconds / code->places.seconds;
    if (code->is_of_touches)
        finding_say(finding, "%s of %s was first touched in %s.", share > 0.5 ? "Most" : "The largest part", what,
                    place_activity(chief).text);
    else
        finding_say(finding, "What took it was not seen; meanwhile the job's hottest code was %s.",
                    place_activity(chief).text);
    ARRAY_EACH (place, code->places.all)
        if (place == chief || place->seconds >= NOTABLE_SHARE * code->places.seconds)
            finding_add_code(finding, place, code->places.seconds);
}

void finding_add_code_of_peak(struct finding *finding, const struct node_evidence *seen)
{
    struct growth_code code;
    growth_code_between(&code, seen, 0, INFINITY);
    if (code.is_of_touches)
        finding_add_growth_code(finding, &code, "the memory");
    code_places_free(&code.places);
}

double seconds_in_new_code(const struct node_evidence *seen, double time)
{
    const struct profile_dictionary *dictionary = &seen->path.profile->dictionary;
    bool *was_reached = xcalloc(item_set_size(&dictionary->frames) + 1, sizeof(bool));
    double seconds = 0;
    /* The steps are in the order of their windows. */
    ARRAY_EACH (step, seen->path.steps) {
        const struct total_meaning *site = step_site(step);
        if (step->window->to > time) {
            seconds += origin_is_own(site->place.origin) && !was_reached[site->place.frame] ? step->seconds : 0;
            continue;
        }
        /* Callers count too, since Python frees a function's variables on the line that called it. */
        for (profile_id stack = site->activity->stack; stack; stack = profile_stack(dictionary, stack)->caller)
            was_reached[profile_stack(dictionary, stack)->frame] = true;
    }
    free(was_reached);
    return seconds;
}
