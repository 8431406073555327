/* The finding about Python threads that compute, and so take turns. */
#include "analysis/code/thread_mix.h"
#include "analysis/rules/finding_code.h"
#include "base/units.h"

#include <math.h>

#define MIN_SHARE 0.2
/* Threads that fill the cores work without the GIL. They wait for it only because its holder lacks a CPU. */
#define FULL_SHARE 0.8
/* A thread that was just woken counts as running, so even two that always compete do not show a whole waiting one. */
#define ALWAYS_CONTENDED_THREADS 0.7

struct contention {
    struct code_places places;
    double gain, waiting; /* `waiting` sums the waiting threads over the places' time. */
};

static void measure(struct contention *contention, const struct node_evidence *seen)
{
    struct mix_counter of_process = {&seen->path}, of_node = {&seen->path};
    ARRAY_EACH (step, seen->path.steps) {
        if (step->end->role != ROLE_RUNS && step->end->wait.kind != WAIT_GIL)
            continue;
        struct thread_mix all = thread_mix_in(&of_node, step->window, 0);
        if (!(all.awaiting_gil > 0))
            continue;
        struct thread_mix own = thread_mix_in(&of_process, step->window, step->end->thread->pid);
        double seconds = step->seconds * fmin(own.awaiting_gil / ALWAYS_CONTENDED_THREADS, 1);
        if (!(seconds > 0) || own.on_cpu >= FULL_SHARE * fmax(seen->cores_allowed, 2))
            continue;
        double working = fmax(all.running - own.running + fmax(own.holding_gil, own.running - own.awaiting_gil), 1);
        contention->gain +=
            step->seconds * fmax(1 - working / fmin(all.running + all.awaiting_gil, seen->cores_allowed), 0);
        contention->waiting += seconds * own.awaiting_gil;
        code_places_add(&contention->places, (struct path_step){step->window, step->end, step->waiter, seconds});
    }
    code_places_finish(&contention->places);
}

static void report(struct node_evidence *seen, const struct contention *contention)
{
    const struct code_place *place = contention->places.all.items;
    double seconds = contention->places.seconds;
    struct finding *finding = finding_of_place(seen, place, seconds);
    finding_set_wait(finding, (struct activity_wait){WAIT_GIL, ""});
    finding->evidence.waiting_threads = contention->waiting / seconds;
    finding_say(finding, "For %s of the run, threads waited for the GIL, %.1f on average, while one ran %s%s.",
                format_percent(100 * share_of_run(seen, seconds)).text, finding->evidence.waiting_threads,
                place_name(place).text, place_call(place).text);
    if (share_of_run(seen, contention->gain) < WARNING_SHARE) {
        finding->severity = SEVERITY_INFO;
        return;
    }
    finding_advise_place(finding, seen, place, CASE_GIL);
    finding->likely_gain = contention->gain;
}

void find_gil_contention(struct node_evidence *seen)
{
    if (!code_is_judged(seen))
        return;
    struct contention contention = {0};
    code_places_start(&contention.places, &seen->path);
    contention.places.ignores_waits = true;
    measure(&contention, seen);
    if (share_of_run(seen, contention.places.seconds) >= MIN_SHARE && !contention.places.all.items->is_import)
        report(seen, &contention);
    code_places_free(&contention.places);
}
