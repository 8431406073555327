#include "analysis/rules/gpu_code.h"

#include "analysis/code/thread_mix.h"
#include "analysis/rules/gpu_places.h"
#include "analysis/rules/gpu_tools.h"

#include <math.h>

#define MAX_WORKERS_FACTOR 16
/* Workers that mostly wait for storage or the network need no core each. */
#define WAITING_WORKERS_A_CORE 4
/* Reading values back is the cause if, without it, at least this share of the idle time would overlap with work. */
#define MIN_OVERLAP_SHARE 0.5
#define READS_BACK                                                                                      \
    "libtorch_python* *THPVariable_item|*THPVariable_cpu|*THPVariable_tolist|*THPVariable_is_nonzero|"  \
    "*THPVariable_float_scalar|*THPVariable_integral_scalar; <built-in torch*> *.item|*.cpu|*.tolist; " \
    "*/torch/cuda/*.py synchronize|*.synchronize"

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

static bool is_in_loader(const struct code_place *place)
{
    return place_seconds_under(place, "*/torch/utils/data/* *", NULL) > place->seconds / 2;
}

/* A wait that fits into the GPU's busy time may be for the GPU, in a way that the table of such waits lacks. */
static const struct code_place *find_cause(const struct code_places *places, const struct gpu_time *time,
                                           enum total_role cause)
{
    double idle_seconds = time->seconds - time->busy_seconds;
    ARRAY_EACH (place, places->all) {
        bool fits = place_is_mostly(place, cause) || place->seconds > 1.5 * time->busy_seconds ||
                    place->steps.items->end->wait.rank_call || is_in_loader(place);
        if (fits && place_is_notable(place, idle_seconds))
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
        loading += place_seconds_under(each, LOADS_BATCH, NULL);
    loading = workers > 0 ? workers * time->seconds : loading;
    double cores = floor(seen->cores_allowed / fmax((double)seen->ranks, 1));
    double most = fmin(cores * (place->wait.kind == WAIT_NONE ? 1 : WAITING_WORKERS_A_CORE),
                       MAX_WORKERS_FACTOR * fmax(workers, 1));
    double wanted = fmin(fmax(ceil(loading / time->busy_seconds), fmax(workers, 1) + 1), most);
    if (!(wanted > workers) || (cores < 2 && place->wait.kind == WAIT_NONE))
        return false;
    struct advice advice = advice_for(place, CASE_GPU_NEEDS_WORKERS, wanted);
    if (!finding_take_advice(finding, &advice, 0))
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
    bool reads_back =
        wait && place_seconds_under(wait, READS_BACK, NULL) > wait->seconds / 2 && place_is_repeated(wait);
    bool is_loading = place && is_in_loader(place);
    struct advice advice = {.saved_share = NAN};
    if (place)
        advice = advice_while_idle(time->seen, place, CASE_GPU_IDLES | CASE_GPU_STARVES);
    bool has_own_fix =
        is_loading || (place && place->wait.kind != WAIT_NONE) || advice.is_fault || !isnan(advice.saved_share);
    if (place_is_notable(wait, idle_seconds) &&
        (idle_in_waits > (place ? place->seconds : idle_seconds / 2) ||
         (reads_back && !has_own_fix && wait->seconds >= MIN_OVERLAP_SHARE * idle_seconds))) {
        finding_name_places(finding, wait, rest, idle_seconds);
        advice = advice_while_idle(time->seen, wait, reads_back ? CASE_GPU_SYNCS : CASE_GPU_IDLES | CASE_GPU_STARVES);
        return finding_take_advice(finding, &advice, idle_seconds);
    }
    if (!place)
        return false;
    finding_name_places(finding, place, rest, idle_seconds);
    return (is_loading && !advice.is_fault && isnan(advice.saved_share) &&
            advise_workers(finding, time, rest, place)) ||
           finding_take_advice(finding, &advice, idle_seconds);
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

static double weigh_waits_for_data(const struct path_step *step, const void *context)
{
    const struct gpu_time *time = context;
    enum wait_kind kind = step->end->wait.kind;
    bool is_for_data =
        kind == WAIT_STORAGE || kind == WAIT_NETWORK || (kind != WAIT_NONE && signs_in_total(time->signs, step->end));
    return is_for_data && !step->end->wait.rank_call ? step->seconds : 0;
}

double seconds_waiting_for_data(const struct node_evidence *seen, slice_test *test)
{
    struct signs loads = signs_of(&seen->path, LOADS_BATCH);
    struct code_places places;
    code_places_where(&places, seen, passes_test, &(struct gpu_time){seen, test, &loads}, weigh_waits_for_data);
    double seconds = places.seconds;
    code_places_free(&places);
    signs_free(&loads);
    return seconds;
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
    if (places.all.count && place_is_notable(places.all.items, finding->evidence.affected_seconds))
        finding_name_places(finding, places.all.items, &(struct code_places){0}, 0);
    code_places_free(&places);
    signs_free(&wanted);
}
