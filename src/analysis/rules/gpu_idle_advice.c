#include "analysis/rules/gpu_idle_advice.h"

#include "analysis/rules/gpu_idle_code.h"
#include "analysis/rules/gpu_vendor.h"
#include "analysis/rules/io_waits.h"
#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

/* A program usually takes up to this long to load, or to save and exit. */
#define USUAL_STARTUP_SECONDS 20
#define TOO_SHORT "too short to hand the GPU to another job"
#define PROBABLY_ENDED "Its memory had been released, so the job had probably ended while the log went on."
#define SHOW_STACKS "jobmeter stacks shows it while the job runs"
#define RECORD_IT "record it with jobmeter run"

static bool is_long_pause(const struct stretch *stretch)
{
    return stretch->seconds >= LONG_PAUSE_SECONDS;
}

static void advise_by_activity(struct finding *finding, enum phase_kind kind, const struct stretch *stretch,
                               enum activity activity)
{
    struct quantity seconds = format_duration(stretch->seconds);
    if (activity == WRITING)
        finding_advise(finding, "Write the %s in the background, to a local disk first, or half as often.",
                       format_bytes(storage_write_rate(stretch->mean) * stretch->seconds).text);
    else if (activity == LOADING)
        finding_advise(
            finding, "Stage the %s of input on a local disk before the job, or stream it while the GPU works.",
            format_bytes(fmax(storage_read_rate(stretch->mean), stretch->mean[SIGNAL_RECEIVED]) * stretch->seconds)
                .text);
    else if (activity == COMPUTING && kind == PHASE_STALL)
        finding_advise(
            finding, "Move these %s of CPU work off the training loop: do them in another process while the GPU works.",
            seconds.text);
    else if (activity == COMPUTING && !is_long_pause(stretch))
        finding_advise(finding, "Shorten these %s of CPU work: cache the result, or do it while the GPU works.",
                       seconds.text);
    else if (activity == COMPUTING)
        finding_advise(finding,
                       "Do these %s of CPU work in a job without a GPU (sbatch --dependency=afterok:JOB chains the "
                       "two), or cache the result.",
                       seconds.text);
    else if (kind == PHASE_IDLE_TAIL)
        finding_advise(finding, "End the job when its work ends, or cap it with jobmeter run --timeout %.0f.",
                       ceil(fmin(1.2 * stretch->from, (stretch->from + stretch->to) / 2)));
    else if (finding->code.count)
        finding_advise(finding, "%s.",
                       is_long_pause(stretch) ? "Take the GPU only once that wait is over"
                                              : "Have what it waits for ready sooner");
    else
        finding_advise(finding, "Find what it waits for in these %s (" SHOW_STACKS "), and %s.", seconds.text,
                       is_long_pause(stretch) ? "take the GPU only once that is ready" : "have that ready sooner");
}

/* A device that waits for its input is idle by design, so there may be no time to gain. */
static void advise_on_embedded_gpu(struct finding *finding)
{
    finding->most_gain = NAN;
    finding_advise(
        finding,
        "If the device only waits for input then, or nothing ran, a lower power mode (nvpmodel) can save energy. "
        "Otherwise, prepare the next input while the GPU works; jobmeter stacks PID shows what the program does "
        "meanwhile.");
}

static const char *how_to_shorten(enum phase_kind kind)
{
    return kind == PHASE_STARTUP ? "cache what it prepares, or load while the first batches run"
                                 : "evaluate and save while the GPU still works, and exit once it is done";
}

/* A log does not show when its job began and ended. */
static void advise_on_edge_of_log(struct finding *finding, const struct timeline *timeline, enum phase_kind kind,
                                  const struct stretch *stretch)
{
    struct quantity seconds = format_duration(stretch->seconds);
    bool was_released = gpu_memory_was_released(timeline, kind, stretch->from, stretch->seconds);
    const char *doubt = kind == PHASE_STARTUP ? "began before the job" : "outlasted the job";
    if (stretch->seconds < USUAL_STARTUP_SECONDS) {
        finding->severity = SEVERITY_INFO;
        finding->most_gain = NAN;
        finding_advise(finding, "That needs no change: a program can take that long to %s.",
                       kind == PHASE_STARTUP ? "load, and a log often begins before it"
                                             : "save and exit, and a log often outlasts it");
    } else if (kind == PHASE_IDLE_TAIL && was_released) {
        finding->severity = SEVERITY_INFO;
        finding->most_gain = NAN;
        if (is_long_pause(stretch))
            finding_advise(finding, PROBABLY_ENDED " Free the GPU for these %s if it was still reserved.",
                           seconds.text);
        else
            finding_advise(finding, PROBABLY_ENDED " That needs no change.");
    } else if (!is_long_pause(stretch)) {
        finding->most_gain = NAN;
        finding_advise(finding,
                       "That is " TOO_SHORT ". Unless the log only %s, %s. To learn what the job does then, " RECORD_IT
                       ".",
                       doubt, how_to_shorten(kind));
    } else if (was_released) {
        finding_advise(finding,
                       "Its memory was not taken yet, so the log may have begun before the job. Free the GPU "
                       "for these %s if the job was running; to learn what it did, " RECORD_IT ".",
                       seconds.text);
    } else {
        finding_advise(
            finding,
            "Free the GPU for these %s, unless the log only %s. To learn what the job does in them, " RECORD_IT ".",
            seconds.text, doubt);
    }
}

/* The advice for a job that slept, or of which nothing is known, turns on whether the GPU can be given up. */
static void advise_on_pauses(struct finding *finding, bool is_recorded, const struct gpu_pauses *pauses)
{
    const struct pause_group *freed = &pauses->long_ones, *brief = &pauses->short_ones;
    bool has_short = brief->seconds > 0, is_lone = brief->count == 1 && !pauses->lacks_some;
    struct buffer advice = {0};
    if (freed->count == 1)
        buffer_printf(&advice, "Free the GPU for the %s that begin at %s. ", format_duration(freed->seconds).text,
                      format_duration(freed->longest_from).text);
    else if (freed->count)
        buffer_printf(&advice, "Free the GPU for the %s of the %zu%s pauses%s. ", format_duration(freed->seconds).text,
                      freed->count, has_short ? " long" : "",
                      pauses->long_ones_release_memory ? ", or queue the next program so that it starts at once"
                                                       : ", by running the work between them as separate jobs");
    if (has_short)
        buffer_printf(&advice, "%s " TOO_SHORT ". %s. ",
                      is_lone ? (freed->count ? "The other is" : "The pause is")
                              : (freed->count ? "The others are" : "Each pause is"),
                      pauses->short_ones_release_memory
                          ? "Its memory is released in between, so do the work of several programs in one process"
                          : "Load, evaluate and save in the background while it works");
    if (!finding->code.count)
        buffer_printf(&advice, "To learn what the job does meanwhile, %s.",
                      is_recorded ? "use jobmeter stacks while it runs" : RECORD_IT);
    finding_advise(finding, "%s", advice.size ? text_trim(advice.data) : "");
    buffer_free(&advice);
}

void advise_on_idle_edge(struct finding *finding, const struct node_evidence *seen, enum phase_kind kind,
                         const struct stretch *stretch, enum activity activity)
{
    struct idle_code code = finding_add_idle_code(finding, seen, kind, stretch->seconds);
    if (code.has_advice)
        return;
    if (kind == PHASE_STARTUP && (activity == COMPUTING || code.is_import) &&
        stretch->seconds < USUAL_STARTUP_SECONDS) {
        finding->severity = SEVERITY_INFO;
        finding_advise(finding, "Loading a framework and building a model usually take that long. If there are many "
                                "such short jobs, do several in one process.");
    } else if (code.is_exit && stretch->seconds < USUAL_STARTUP_SECONDS) {
        finding->severity = SEVERITY_INFO;
        finding_advise(finding, "That needs no change: Python can take that long to exit.");
    } else if (code.is_import) {
        finding_advise(
            finding,
            "Import only what the job needs. If the packages lie on a shared file system, put them on a local disk.");
    } else if (activity != UNKNOWN_ACTIVITY) {
        advise_by_activity(finding, kind, stretch, activity);
    } else if (sees_a_job(seen) && !is_long_pause(stretch)) {
        finding_advise(finding, "That is " TOO_SHORT ". Have the job %s.", how_to_shorten(kind));
    } else if (sees_a_job(seen)) {
        finding_advise(finding, "Free the GPU for these %s, by doing that part in a job without one.",
                       format_duration(stretch->seconds).text);
    } else if (gpu_vendor_at_work(seen)->is_embedded && stretch->seconds >= USUAL_STARTUP_SECONDS) {
        advise_on_embedded_gpu(finding);
    } else {
        advise_on_edge_of_log(finding, &seen->timeline, kind, stretch);
    }
}

void advise_on_stalls(struct finding *finding, const struct node_evidence *seen, const struct stretch *stretch,
                      const struct gpu_pauses *pauses, enum activity activity)
{
    if (finding_add_idle_code(finding, seen, PHASE_STALL, stretch->seconds).has_advice)
        return;
    if (gpu_vendor_at_work(seen)->is_embedded) {
        advise_on_embedded_gpu(finding);
        return;
    }
    if (activity == SLEEPING || activity == UNKNOWN_ACTIVITY)
        advise_on_pauses(finding, sees_a_job(seen), pauses);
    else
        advise_by_activity(finding, PHASE_STALL, stretch, activity);
    /* Without a cause, nothing says how much of the short ones could go. */
    if (!sees_a_job(seen) && pauses->short_ones.seconds > 0)
        finding->most_gain = pauses->long_ones.count ? pauses->long_ones.seconds : NAN;
}
