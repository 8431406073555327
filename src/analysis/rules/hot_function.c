/* The finding about the code that set the pace by computing. It is only a note unless its frames show a known mistake,
 * since a job has to compute somewhere. */
#include "analysis/code/thread_mix.h"
#include "analysis/profile/patterns.h"
#include "analysis/rules/finding_code.h"
#include "base/text.h"
#include "base/units.h"

#define MIN_SHARE 0.15
#define MAKE_PROGRAMS "make|gmake"
#define MAKE_JOBS_OPTIONS "-j*|--jobs*|* -j*|* --jobs*|*MAKEFLAGS*"
#define MIN_MAKE_STEPS 3

/* Only the job's own command shows make's options. */
static bool is_make_without_jobs(const struct node_evidence *seen)
{
    bool has_make = false;
    ARRAY_EACH (word, RECORD_ONLY(&seen->node->records, run)->command) {
        if (matches_any(*word, MAKE_JOBS_OPTIONS))
            return false;
        has_make |= matches_any(text_basename(*word), MAKE_PROGRAMS "|make *|* make|* make *");
    }
    return has_make;
}

static enum advice_case case_of(const struct node_evidence *seen, const struct code_place *place)
{
    bool is_serial_make = is_make_without_jobs(seen) && place_count_processes(place) >= MIN_MAKE_STEPS;
    return CASE_COMPUTES | (is_serial_make ? CASE_SERIAL_MAKE : 0);
}

static bool is_fault(const struct node_evidence *seen, struct advice advice)
{
    return advice.is_fault && share_of_run(seen, advice.seconds) >= WARNING_SHARE;
}

/* A mistake comes before heavier work, and any other work before imports. */
static const struct code_place *choose_place(const struct node_evidence *seen)
{
    const struct code_place *chosen = NULL;
    ARRAY_EACH (place, seen->places.all) {
        if (share_of_run(seen, place->seconds) < MIN_SHARE || !place_is_well_sampled(place) ||
            !place_is_mostly(place, ROLE_RUNS))
            continue;
        if (!place->is_import && is_fault(seen, advice_for(place, case_of(seen, place), seen->cores_allowed)))
            return place;
        if (!chosen || (chosen->is_import && !place->is_import))
            chosen = place;
    }
    return chosen;
}

void find_hot_functions(struct node_evidence *seen)
{
    const struct code_place *place = code_is_judged(seen) ? choose_place(seen) : NULL;
    if (!place || code_is_named(seen, place))
        return;
    struct finding *finding = finding_of_place(seen, place, place->seconds);
    finding_say(finding, "%s of the run went to %s.", format_percent(100 * share_of_run(seen, place->seconds)).text,
                place_activity(place).text);
    finding->evidence.active_threads = place_thread_mix(place).running;
    finding->severity = SEVERITY_INFO;
    if (place->is_import)
        return;
    struct code_place caller;
    if (code_place_find_caller(place, &caller)) {
        finding_say(finding, "It was called from %s.", place_name(&caller).text);
        finding_add_code(finding, &caller, finding->to - finding->from);
        free(caller.function);
    }
    if (is_fault(seen, finding_advise_place(finding, seen, place, case_of(seen, place))))
        finding->severity = SEVERITY_WARNING;
}
