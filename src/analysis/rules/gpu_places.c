#include "analysis/rules/gpu_places.h"

#include "analysis/code/thread_mix.h"
#include "analysis/rules/gpu_tools.h"
#include "base/units.h"

#include <math.h>

/* Code is named if it has this share of the time in question. */
#define MIN_SHARE 0.2

bool place_is_notable(const struct code_place *place, double seconds)
{
    return place && place->seconds >= MIN_SHARE * seconds && place_is_well_sampled(place);
}

void finding_name_places(struct finding *finding, const struct code_place *first, const struct code_places *others,
                         double idle_seconds)
{
    double span = finding->to - finding->from;
    finding_add_code(finding, first, span);
    finding_say(finding, "Meanwhile the job spent %s in %s.", format_duration(fmin(first->seconds, span)).text,
                place_activity(first).text);
    ARRAY_EACH (place, others->all) {
        if (place == first || (place->wait.kind != WAIT_NONE && place->wait.kind != first->wait.kind))
            continue;
        if (place_is_notable(place, idle_seconds)) {
            finding_add_code(finding, place, span);
            finding_say(finding, "Another %s went to %s.", format_duration(fmin(place->seconds, span)).text,
                        place_activity(place).text);
        }
        return;
    }
}

/* A mistake that would slow down any job comes before what only a GPU minds. */
struct advice advice_while_idle(const struct node_evidence *seen, const struct code_place *place, unsigned cases)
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

bool finding_take_advice(struct finding *finding, const struct advice *advice, double idle_seconds)
{
    if (!*advice->text)
        return false;
    finding_advise(finding, "%s", advice->text);
    if (!isnan(advice->saved_share))
        finding->likely_gain = fmin(advice->seconds, idle_seconds) * advice->saved_share;
    return true;
}
