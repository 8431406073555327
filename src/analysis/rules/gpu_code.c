#include "analysis/rules/gpu_code.h"

#include "analysis/code/thread_mix.h"
#include "analysis/rules/finding_code.h"
#include "analysis/rules/gpu_tools.h"
#include "base/units.h"
#include "model/pauses.h"

#include <math.h>

/* Code is named if it has this share of the time in question. */
#define MIN_SHARE 0.2
#define MAX_WORKERS_FACTOR 16
/* Workers that mostly wait for storage or the network need no core each. */
#define WAITING_WORKERS_A_CORE 4
/* Reading values back is the cause if, without it, at least this share of the idle time would overlap with work. */
#define MIN_OVERLAP_SHARE 0.5
#define READS_BACK                                                                                       \
    "libtorch_python* *THPVariable_item|*THPVariable_cpu|*THPVariable_tolist|*THPVariable_is_nonzero|"   \
    "*THPVariable_float_scalar|*THPVariable_integral_scalar; <built-in torch*> *.item|*.cpu|*.tolist; " \
    "*/torch/cuda/*.py synchronize|*.synchronize"

static bool is_notable(const struct code_place *place, double seconds)
{
    return place && place->seconds >= MIN_SHARE * seconds;
}

/* Names `first`, and then the heaviest of the others. */
static void name_places(struct finding *finding, const struct code_place *first, const struct code_places *others,
                        double idle_seconds)
{
    double span = finding->to - finding->from;
    finding_add_code(finding, first, span);
    finding_say(finding, "Meanwhile it spent %s in %s.", format_duration(fmin(first->seconds, span)).text,
                place_activity(first).text);
    ARRAY_EACH (place, others->all) {
        if (place == first || (place->wait.kind != WAIT_NONE && place->wait.kind != first->wait.kind))
            continue;
        if (is_notable(place, idle_seconds)) {
            finding_add_code(finding, place, span);
            finding_say(finding, "Another %s went to %s.", format_duration(fmin(place->seconds, span)).text,
                        place_activity(place).text);
        }
        return;
    }
}

/* A mistake that would slow down any job comes before what only a GPU minds. */
static struct advice advice_while_idle(const struct node_evidence *seen, const struct code_place *place, unsigned cases)
{
    if (place->is_import)
        return (struct advice){.saved_share = NAN};
    enum advice_case general = place->wait.kind == WAIT_NETWORK   ? CASE_REQUESTS
                               : place->wait.kind == WAIT_STORAGE ? CASE_STORAGE
                                                                  : CASE_COMPUTES;
    struct advice advice = advice_for(place, general, 1);
    if (advice.is_fault && (general == CASE_COMPUTES || place_is_repeated(place)))
        return advice;
    if (cases & CASE_GPU_STARVES && !job_compiles_with_torch(seen))
        cases |= CASE_GPU_LAUNCHES;
    if (cases & CASE_GPU_STARVES && !job_pins_batches(seen))
        cases |= CASE_GPU_UNPINNED;
    return advice_for(place, cases, seen->cores_allowed);
}

static bool take_advice(struct finding *finding, const struct advice *advice, double idle_seconds)
{
    if (!*advice->text)
        return false;
    finding_advise(finding, "%s", advice->text);
    if (!isnan(advice->saved_share))
        finding->likely_gain = fmin(advice->seconds, idle_seconds) * advice->saved_share;
    return true;
}

struct gpu_time {
    const struct node_evidence *seen;
    slice_test *test;
    struct signs *signs; /* The weigher says what these mark. */
    double seconds, busy_seconds;
};

static bool passes_test(const struct slice *slice, const void *context)
{
    const struct gpu_time *time = context;
    return time->test(slice, time->seen);
}

/* Where spinning cannot be seen, a call that reads a value back seems to compute. */
static double weigh_gpu_waits(const struct path_step *step, const void *context)
{
    const struct gpu_time *time = context;
    return step->end->wait.kind == WAIT_GPU || signs_in_total(time->signs, step->end) ? step->seconds : 0;
}

static double weigh_the_rest(const struct path_step *step, const void *context)
{
    return step->seconds - weigh_gpu_waits(step, context);
}

/* A wait that fits into the GPU's busy time may be for the GPU, in a way that the table of such waits lacks. */
static const struct code_place *find_cause(const struct code_places *places, const struct gpu_time *time,
                                           enum total_role cause)
{
    double idle_seconds = time->seconds - time->busy_seconds;
    ARRAY_EACH (place, places->all) {
        bool fits = place_seconds_in_role(place, cause) > place->seconds / 2 || place->seconds > 1.5 * time->busy_seconds;
        if (fits && is_notable(place, idle_seconds))
            return place;
    }
    return NULL;
}

/* Workers overlap with the GPU, so the slower of the two then sets the pace. */
static bool advise_workers(struct finding *finding, const struct gpu_time *time, const struct code_places *places,
                           const struct code_place *place)
{
    const struct node_evidence *seen = time->seen;
    double workers = loader_workers_of_rank(seen), loading = 0;
    ARRAY_EACH (each, places->all)
        loading += place_seconds_under(each, "*/torch/utils/data/_utils/fetch.py *fetch", NULL);
    loading = workers > 0 ? workers * time->seconds : loading;
    double cores = floor(seen->cores_allowed / fmax((double)seen->ranks, 1));
    double most = fmin(cores * (place->wait.kind == WAIT_NONE ? 1 : WAITING_WORKERS_A_CORE),
                       MAX_WORKERS_FACTOR * fmax(workers, 1));
    double wanted = fmin(fmax(ceil(loading / time->busy_seconds), fmax(workers, 1) + 1), most);
    if (!(wanted > workers) || (cores < 2 && place->wait.kind == WAIT_NONE))
        return false;
    struct advice advice = advice_for(place, CASE_GPU_NEEDS_WORKERS, wanted);
    if (!take_advice(finding, &advice, 0))
        return false;
    double rest = workers > 0 ? time->busy_seconds : fmax(time->seconds - loading, time->busy_seconds);
    finding->likely_gain = fmax(time->seconds - fmax(rest, loading / wanted), 0);
    return true;
}

static bool explain_starving(struct finding *finding, const struct gpu_time *time, const struct code_places *waits,
                             const struct code_places *rest, enum total_role cause)
{
    const struct code_place *place = find_cause(rest, time, cause), *wait = waits->all.count ? waits->all.items : NULL;
    double idle_seconds = time->seconds - time->busy_seconds;
    /* The GPU idles during a wait for it only as far as the waits outlast its work. */
    double idle_in_waits = waits->seconds - time->busy_seconds;
    bool reads_back = wait && place_seconds_under(wait, READS_BACK, NULL) > wait->seconds / 2 && place_is_repeated(wait);
    bool is_loading = place && place_seconds_under(place, "*/torch/utils/data/* *", NULL) > place->seconds / 2;
    struct advice advice = {.saved_share = NAN};
    if (place)
        advice = advice_while_idle(time->seen, place, CASE_GPU_IDLES | CASE_GPU_STARVES);
    bool has_own_fix = is_loading || advice.is_fault || !isnan(advice.saved_share);
    if (is_notable(wait, idle_seconds) &&
        (idle_in_waits > (place ? place->seconds : MIN_SHARE * idle_seconds) ||
         (reads_back && !has_own_fix && wait->seconds >= MIN_OVERLAP_SHARE * idle_seconds))) {
        name_places(finding, wait, rest, idle_seconds);
        advice = advice_while_idle(time->seen, wait, reads_back ? CASE_GPU_SYNCS : CASE_GPU_IDLES | CASE_GPU_STARVES);
        return take_advice(finding, &advice, idle_seconds);
    }
    if (!place)
        return false;
    name_places(finding, place, rest, idle_seconds);
    return (is_loading && !advice.is_fault && isnan(advice.saved_share) && advise_workers(finding, time, rest, place)) ||
           take_advice(finding, &advice, idle_seconds);
}

bool finding_add_starving_code(struct finding *finding, const struct node_evidence *seen, slice_test *test,
                               enum total_role cause)
{
    struct stretch stretch = timeline_where(&seen->timeline, test, seen);
    struct signs reads_back = signs_of(&seen->path, READS_BACK);
    struct gpu_time time = {seen, test, &reads_back, stretch.seconds,
                                stretch.seconds * stretch.mean[SIGNAL_GPU_USE] / 100};
    struct code_places waits, rest;
    code_places_where(&waits, seen, passes_test, &time, weigh_gpu_waits);
    code_places_where(&rest, seen, passes_test, &time, weigh_the_rest);
    bool has_advice = explain_starving(finding, &time, &waits, &rest, cause);
    code_places_free(&waits);
    code_places_free(&rest);
    signs_free(&reads_back);
    return has_advice;
}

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
        is_steady[i] = !contrast.is_idle_window[i] && window_has_phase(&seen->timeline, &windows->all.items[i], PHASE_STEADY);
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

bool finding_add_idle_code(struct finding *finding, const struct node_evidence *seen, enum phase_kind kind,
                           double seconds)
{
    if (!seen->path.steps.count)
        return false;
    struct code_places places;
    struct advice advice = {0};
    bool has_contrast = find_idle_places(&places, seen, kind);
    ARRAY_EACH (place, places.all) {
        if (!is_notable(place, seconds))
            break;
        advice = advice_while_idle(seen, place, CASE_GPU_IDLES | (kind == PHASE_STALL ? CASE_GPU_STARVES : 0));
        /* Where every window has a pause, only a call that is known to cause them stands out. */
        if (has_contrast || kind != PHASE_STALL || !isnan(advice.saved_share)) {
            name_places(finding, place, has_contrast ? &places : &(struct code_places){0}, seconds);
            break;
        }
        advice = (struct advice){0};
    }
    code_places_free(&places);
    return take_advice(finding, &advice, seconds);
}

static double weigh_launching(const struct path_step *step, const void *context)
{
    const struct gpu_time *time = context;
    return !time->signs || signs_in_step(time->signs, step) ? step->seconds : 0;
}

void finding_add_launching_code(struct finding *finding, const struct node_evidence *seen, slice_test *test,
                                const char *signs)
{
    struct signs wanted = signs_of(&seen->path, signs ? signs : "");
    struct code_places places;
    code_places_where(&places, seen, passes_test, &(struct gpu_time){seen, test, signs ? &wanted : NULL},
                      weigh_launching);
    if (places.all.count && is_notable(places.all.items, finding->evidence.affected_seconds))
        name_places(finding, places.all.items, &(struct code_places){0}, 0);
    code_places_free(&places);
    signs_free(&wanted);
}
