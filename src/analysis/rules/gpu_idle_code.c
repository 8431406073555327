#include "analysis/rules/gpu_idle_code.h"

#include "analysis/code/thread_mix.h"
#include "analysis/rules/gpu_places.h"
#include "analysis/rules/gpu_tools.h"
#include "base/text.h"
#include "model/pauses.h"

#include <math.h>

struct contrast {
    const struct critical_path *path;
    bool *is_idle_window;
    double *idle_of_total, *busy_of_total;
    double idle_seconds, busy_seconds;
};

/* A pause that is shorter than a slice only lowers that slice's use. */
static bool window_has_phase(const struct timeline *timeline, const struct profile_window *window, enum phase_kind kind)
{
    ARRAY_EACH (slice, timeline->slices) {
        bool has_pause = kind == PHASE_STALL && slice->phase == PHASE_STEADY &&
                         slice->seconds > SHORTEST_STALL_SECONDS && slice->of[SIGNAL_GPU_USE] < STARVED_GPU_PERCENT;
        if (slice->from < window->to && window->from < slice->to && (slice->phase == kind || has_pause))
            return true;
    }
    return false;
}

static double weigh_by_contrast(const struct path_step *step, const void *context)
{
    const struct contrast *contrast = context;
    size_t total = (size_t)(step->end - contrast->path->totals);
    if (!contrast->is_idle_window[step->window - contrast->path->profile->windows.all.items] ||
        step->end->wait.kind == WAIT_GPU)
        return 0;
    double usual = contrast->busy_seconds > 0 ? contrast->busy_of_total[total] / contrast->busy_seconds : 0;
    return step->seconds * fmax(1 - usual * contrast->idle_seconds / contrast->idle_of_total[total], 0);
}

/* A window is often longer than a pause, and keeps no order. So code counts for as much as it has more of the windows
 * that touch the phase than of those in the steady work. Returns whether there were any of those. */
static bool find_idle_places(struct code_places *places, const struct node_evidence *seen, enum phase_kind kind)
{
    const struct critical_path *path = &seen->path;
    const struct profile_windows *windows = &path->profile->windows;
    struct contrast contrast = {path, xcalloc(windows->all.count, sizeof(bool)),
                                xcalloc(path->profile->totals.count, sizeof(double)),
                                xcalloc(path->profile->totals.count, sizeof(double))};
    bool *is_steady = xcalloc(windows->all.count, sizeof(bool));
    for (size_t i = 0; i < windows->all.count; i++) {
        contrast.is_idle_window[i] = window_has_phase(&seen->timeline, &windows->all.items[i], kind);
        is_steady[i] =
            !contrast.is_idle_window[i] && window_has_phase(&seen->timeline, &windows->all.items[i], PHASE_STEADY);
        contrast.idle_seconds += contrast.is_idle_window[i] ? window_seconds(&windows->all.items[i]) : 0;
        contrast.busy_seconds += is_steady[i] ? window_seconds(&windows->all.items[i]) : 0;
    }
    ARRAY_EACH (step, path->steps) {
        size_t window = (size_t)(step->window - windows->all.items), total = (size_t)(step->end - path->totals);
        contrast.idle_of_total[total] += contrast.is_idle_window[window] ? step->seconds : 0;
        contrast.busy_of_total[total] += is_steady[window] ? step->seconds : 0;
    }
    code_places_of_path(places, path, weigh_by_contrast, &contrast);
    free(is_steady);
    free(contrast.is_idle_window);
    free(contrast.idle_of_total);
    free(contrast.busy_of_total);
    return contrast.busy_seconds > 0;
}

struct idle_code finding_add_idle_code(struct finding *finding, const struct node_evidence *seen, enum phase_kind kind,
                                       double seconds)
{
    if (!seen->path.steps.count)
        return (struct idle_code){0};
    struct code_places places;
    struct advice advice = {0};
    struct idle_code code = {0};
    bool has_contrast = find_idle_places(&places, seen, kind);
    ARRAY_EACH (place, places.all) {
        if (!place_is_notable(place, seconds))
            break;
        code.is_exit = !place->is_own && place->wait.kind == WAIT_NONE && kind == PHASE_IDLE_TAIL &&
                       place_seconds_under(place, "*.py *", NULL) < place->seconds / 2 &&
                       text_starts_with(place->program, "python") && job_shows(seen, "*.py *");
        if (code.is_exit)
            break;
        advice = advice_while_idle(seen, place, CASE_GPU_IDLES | (kind == PHASE_STALL ? CASE_GPU_STARVES : 0));
        /* Where every window has a pause, only a call that is known to cause them stands out. */
        if (has_contrast || kind != PHASE_STALL || !isnan(advice.saved_share)) {
            finding_name_places(finding, place, has_contrast ? &places : &(struct code_places){0}, seconds);
            code.is_import = place->is_import;
            break;
        }
        advice = (struct advice){0};
    }
    code_places_free(&places);
    code.has_advice = finding_take_advice(finding, &advice, seconds);
    return code;
}
