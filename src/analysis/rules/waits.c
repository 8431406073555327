/* Findings about waits at the end of the critical path: sleeps, a slow reader, and any other. */
#include "analysis/rules/waits.h"

#include "analysis/code/thread_mix.h"
#include "base/units.h"

#define MIN_SHARE 0.2
#define MIN_LONG_WAIT_SHARE 0.3
/* With more threads than this in the same wait, the job already overlaps them. */
#define SERIAL_THREADS 2.5

const struct code_place *long_wait_of(const struct node_evidence *seen, enum wait_kind kind)
{
    const struct code_place *place = code_is_judged(seen) ? code_places_heaviest(&seen->places, kind) : NULL;
    return place && share_of_run(seen, place->seconds) >= MIN_SHARE && place_is_well_sampled(place) ? place : NULL;
}

bool wait_is_avoidable(const struct code_place *place, enum advice_case what)
{
    bool overlaps = what == CASE_REQUESTS && place_thread_mix(place).active > SERIAL_THREADS;
    return what == CASE_OUTPUT || (!overlaps && place_is_repeated(place));
}

struct finding *finding_of_wait(struct node_evidence *seen, const struct code_place *place, enum advice_case what)
{
    struct finding *finding = finding_of_place(seen, place, place->seconds);
    struct quantity percent = format_percent(100 * share_of_run(seen, place->seconds));
    const char *often = place_is_repeated(place) && what != CASE_OUTPUT ? " again and again" : "";
    if (place->wait.kind == WAIT_SLEEP)
        finding_say(finding, "For %s of the run the job slept%s, in %s.", percent.text, often, place_name(place).text);
    else
        finding_say(finding, "For %s of the run the job waited%s for %s, in %s%s.", percent.text, often,
                    place_awaited(place).text, place_name(place).text, place_call(place).text);
    finding->evidence.active_threads = place_thread_mix(place).active;
    if (!wait_is_avoidable(place, what) || !finding_advise_place(finding, seen, place, what).is_fault)
        finding->severity = SEVERITY_INFO;
    return finding;
}

static double seconds_of_output(const struct code_place *place)
{
    double seconds = 0;
    ARRAY_EACH (step, place->steps)
        seconds +=
            step->end->role == ROLE_WAITS_OUTSIDE && step->end->activity->flags & ACTIVITY_WRITES ? step->seconds : 0;
    return seconds;
}

void find_slow_readers(struct node_evidence *seen)
{
    static const enum wait_kind kinds[] = {WAIT_PIPE, WAIT_TERMINAL};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct code_place *place = long_wait_of(seen, kinds[i]);
        if (place && seconds_of_output(place) > place->seconds / 2) {
            finding_say(finding_of_wait(seen, place, CASE_OUTPUT), "Its output was read more slowly than it wrote.");
            return;
        }
    }
}

void find_polling(struct node_evidence *seen)
{
    const struct code_place *place = long_wait_of(seen, WAIT_SLEEP);
    if (place && place_is_repeated(place) && !code_is_named(seen, place))
        finding_of_wait(seen, place, CASE_POLLS);
}

void find_long_waits(struct node_evidence *seen)
{
    if (!code_is_judged(seen))
        return;
    ARRAY_EACH (place, seen->places.all) {
        if (share_of_run(seen, place->seconds) < MIN_LONG_WAIT_SHARE || !place_is_well_sampled(place))
            return;
        if (place_is_mostly(place, ROLE_RUNS))
            continue;
        if (!code_is_named(seen, place))
            finding_of_wait(seen, place, CASE_WAITS);
        return;
    }
}
