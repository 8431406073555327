/* Findings about GPUs that are idle for a phase: at the start, in pauses, or at the end. */
#include "analysis/gpu/pauses.h"
#include "analysis/meters.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_vendor.h"
#include "analysis/rules/io_waits.h"
#include "base/buffer.h"
#include "base/units.h"

#include <math.h>

#define MIN_IDLE_PERCENT 10
#define IDLE_WARNING_PERCENT 20
#define SHORTEST_IDLE_SECONDS 2.0
/* A program usually takes up to this long to load, or to save and exit. */
#define USUAL_STARTUP_SECONDS 20
#define LONG_IDLE_SECONDS 1800
#define MIN_LONG_IDLE_PERCENT 3
#define DRIVER_LAG_SECONDS 0.25
#define NOTABLE_BYTES_A_SECOND 1e6
#define STREAMING_BYTES_A_SECOND 50e6
/* Pauses whose lengths are within this factor are told by their mean. */
#define SIMILAR_LENGTHS 1.5
/* Pauses are mostly within slices that look steady if the stalls have less than this share of their time. */
#define MIN_SHARE_IN_STALLS 0.5
#define TOO_SHORT "too short to hand the GPU to another job"
#define PROBABLY_ENDED "Its memory had been released, so the job had probably ended while the log went on."
#define RECORD_IT "record it with jobmeter run"

static bool is_in_phase(const struct slice *slice, const void *kind)
{
    return slice->phase == *(const enum phase_kind *)kind;
}

enum activity {
    WRITING,
    LOADING,
    COMPUTING,
    SLEEPING,
    UNKNOWN_ACTIVITY,
};

static enum activity activity_in(const struct slice *slice)
{
    const double *of = slice->of;
    /* A thread that never pauses is not held up by a trickle, as when Python imports its modules. */
    double notable = of[SIGNAL_BUSIEST_THREAD] >= 80 ? STREAMING_BYTES_A_SECOND : NOTABLE_BYTES_A_SECOND;
    if (storage_write_rate(of) >= notable && !(storage_read_rate(of) > storage_write_rate(of)))
        return WRITING;
    if (fmax(storage_read_rate(of), of[SIGNAL_RECEIVED]) >= notable)
        return LOADING;
    return of[SIGNAL_CORES] >= 0.5 ? COMPUTING : of[SIGNAL_CORES] >= 0 ? SLEEPING : UNKNOWN_ACTIVITY;
}

/* Gives what the job did for most of the phase, which must have slices. A mean would let one burst of reading stand
 * for a long sleep. */
static enum activity main_activity(const struct timeline *timeline, enum phase_kind kind)
{
    size_t slices[UNKNOWN_ACTIVITY + 1] = {0};
    enum activity most = WRITING;
    ARRAY_EACH (slice, timeline->slices)
        slices[activity_in(slice)] += slice->phase == kind;
    for (enum activity activity = WRITING; activity <= UNKNOWN_ACTIVITY; activity++)
        most = slices[activity] > slices[most] ? activity : most;
    return most;
}

/* A phase ends within a slice, so the slices beside it count for as much as they fall short of the steady work. */
static void add_edges(const struct node_evidence *seen, enum phase_kind kind, struct stretch *stretch)
{
    const struct timeline *timeline = &seen->timeline;
    double level = timeline_where(timeline, slice_is_steady, seen).mean[SIGNAL_GPU_USE], edges = 0;
    for (size_t i = 0; i < timeline->slices.count; i++) {
        const struct slice *slice = &timeline->slices.items[i];
        bool is_beside =
            (i > 0 && slice[-1].phase == kind) || (i + 1 < timeline->slices.count && slice[1].phase == kind);
        if (is_beside && slice->phase != kind)
            edges += slice->seconds * fmax(1 - slice->of[SIGNAL_GPU_USE] / level, 0);
    }
    /* The driver's figure lags behind the work, which makes a tail look shorter than it was. */
    edges += kind == PHASE_IDLE_TAIL ? DRIVER_LAG_SECONDS : 0;
    stretch->seconds += edges;
    if (kind == PHASE_IDLE_TAIL)
        stretch->from = fmax(stretch->from - edges, 0);
    else if (kind == PHASE_STARTUP)
        stretch->to = fmin(stretch->to + edges, seen->node->seconds);
}

static bool is_long_pause(const struct stretch *stretch)
{
    return stretch->seconds >= LONG_PAUSE_SECONDS;
}

static void advise_by_activity(struct finding *finding, enum phase_kind kind, const struct stretch *stretch,
                               enum activity activity)
{
    struct quantity seconds = format_duration(stretch->seconds);
    if (activity == WRITING)
        finding_advise(finding,
                       "Write the %s in the background (torch.distributed.checkpoint.async_save), to a local disk "
                       "first, or half as often.",
                       format_bytes(storage_write_rate(stretch->mean) * stretch->seconds).text);
    else if (activity == LOADING)
        finding_advise(
            finding, "Stage the %s of input on a local disk before the job, or stream it while the GPU works.",
            format_bytes(fmax(storage_read_rate(stretch->mean), stretch->mean[SIGNAL_RECEIVED]) * stretch->seconds)
                .text);
    else if (activity == COMPUTING && kind == PHASE_STALL)
        finding_advise(finding,
                       "Move these %s of CPU work off the training loop: evaluate in another process, and keep loaders "
                       "alive with persistent_workers=True.",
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
    else
        finding_advise(finding, "Find what it waits for in these %s (py-spy dump --pid PID shows it), and %s.",
                       seconds.text,
                       is_long_pause(stretch) ? "take the GPU only once that is ready" : "have that ready sooner");
}

/* A device that waits for its input is idle by design, so there may be no time to gain. */
static void advise_on_embedded_gpu(struct finding *finding)
{
    finding->most_gain = NAN;
    finding_advise(
        finding,
        "If the device only waits for input then, or nothing ran, a lower power mode (nvpmodel) can save energy. "
        "Otherwise, prepare the next input while the GPU works; py-spy dump --pid PID shows what the program does "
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

/* Writes "1 pause of 7m 10s", "30 pauses of about 18 s each" or "4 pauses of 3 s to 40 s". */
static void append_group(struct buffer *out, const struct pause_group *group)
{
    buffer_printf(out, "%zu pause%s of ", group->count, PLURAL(group->count));
    if (group->count == 1)
        buffer_add(out, format_duration(group->seconds).text);
    else if (group->longest <= SIMILAR_LENGTHS * group->shortest)
        buffer_printf(out, "about %s each", format_duration(round(group->seconds / (double)group->count)).text);
    else
        buffer_printf(out, "%s to %s", format_duration(round(group->shortest)).text,
                      format_duration(round(group->longest)).text);
}

static void append_pauses(struct buffer *out, const struct gpu_pauses *pauses)
{
    const struct pause_group *brief = &pauses->short_ones;
    if (pauses->long_ones.count + brief->count == 1 && !pauses->lacks_some) {
        buffer_add(out, "in one pause");
        return;
    }
    buffer_add(out, "in ");
    if (pauses->long_ones.count)
        append_group(out, &pauses->long_ones);
    buffer_add(out, pauses->long_ones.count && (brief->count || pauses->lacks_some) ? " and " : "");
    if (pauses->lacks_some)
        buffer_add(out, "pauses that are too short to count");
    else if (brief->count)
        append_group(out, brief);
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
    finding_advise(finding, "%sTo learn what the job does meanwhile, %s.", buffer_text(&advice),
                   is_recorded ? "use py-spy dump --pid PID" : RECORD_IT);
    buffer_free(&advice);
}

static void note_pauses(struct finding *finding, const struct gpu_pauses *pauses)
{
    if (!pauses->lacks_some)
        finding->evidence.pauses = (double)(pauses->long_ones.count + pauses->short_ones.count);
    if (!pauses->lacks_some || pauses->long_ones.count)
        finding->evidence.longest_pause_seconds = fmax(pauses->long_ones.longest, pauses->short_ones.longest);
}

/* Pauses draw less than the work between them, which their span includes. */
static double share_of_power_in_span(const struct timeline *timeline, const struct stretch *stalls)
{
    struct series *watts = meters_power(timeline->node);
    double joules = 0, seconds = 0;
    ARRAY_EACH (slice, timeline->slices) {
        struct stats drawn = series_between(watts, slice->from, slice->to);
        if (slice->phase == PHASE_STALL && drawn.seconds > 0) {
            joules += drawn.mean * drawn.seconds;
            seconds += drawn.seconds;
        }
    }
    double share = joules / seconds / series_between(watts, stalls->from, stalls->to).mean;
    series_free(watts);
    return share;
}

static bool is_long(const struct node_evidence *seen, const struct stretch *stretch)
{
    return stretch->seconds >= LONG_IDLE_SECONDS && percent_of_run(seen, stretch) >= MIN_LONG_IDLE_PERCENT;
}

static bool is_notable(const struct node_evidence *seen, const struct stretch *stretch)
{
    return is_long(seen, stretch) ||
           (percent_of_run(seen, stretch) >= MIN_IDLE_PERCENT && stretch->seconds >= SHORTEST_IDLE_SECONDS);
}

static struct stretch measure_phase(const struct node_evidence *seen, enum phase_kind kind)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_in_phase, &kind);
    if (stretch.seconds > 0)
        add_edges(seen, kind, &stretch);
    return stretch;
}

static struct finding *add(struct node_evidence *seen, enum phase_kind kind, const struct stretch *stretch,
                           enum activity activity, const char *when, bool is_rough)
{
    static const char *const clauses[] = {", while the job wrote files", ", while the job loaded data",
                                          ", while the job computed on the CPU", ", while the job slept", ""};
    double percent = percent_of_run(seen, stretch);
    struct finding *finding =
        finding_add(seen, "The GPU%s %s for %s%s %s, %s of %s%s.", PLURAL(seen->timeline.working_gpus.count),
                    stretch->mean[SIGNAL_GPU_OTHERS_USE] > GPU_IDLE_PERCENT ? "worked only for others" : "sat idle",
                    is_rough ? "roughly " : "", format_duration(stretch->seconds).text, when,
                    format_percent(percent).text, run_words(seen), clauses[activity]);
    finding_bound(finding, seen, stretch, 0);
    finding->most_gain = stretch->seconds;
    finding->severity = percent >= IDLE_WARNING_PERCENT || is_long(seen, stretch) ? SEVERITY_WARNING : SEVERITY_INFO;
    finding->evidence.phase = kind;
    finding->evidence.mean_utilization_percent = stretch->mean[SIGNAL_GPU_USE];
    finding->evidence.gpu_watts = stretch->mean[SIGNAL_GPU_WATTS];
    finding->evidence.mean_cores = stretch->mean[SIGNAL_CORES];
    return finding;
}

static void find_idle_edge(struct node_evidence *seen, enum phase_kind kind, const char *when)
{
    struct stretch stretch = measure_phase(seen, kind);
    if (!is_notable(seen, &stretch))
        return;
    enum activity activity = main_activity(&seen->timeline, kind);
    struct finding *finding = add(seen, kind, &stretch, activity, when, false);
    if (kind == PHASE_STARTUP && activity == COMPUTING && stretch.seconds < USUAL_STARTUP_SECONDS) {
        finding->severity = SEVERITY_INFO;
        finding_advise(finding, "Loading a framework and building a model usually take that long. If there are many "
                                "such short jobs, do several in one process.");
    } else if (activity != UNKNOWN_ACTIVITY) {
        advise_by_activity(finding, kind, &stretch, activity);
    } else if (sees_a_job(seen) && !is_long_pause(&stretch)) {
        finding_advise(finding, "That is " TOO_SHORT ". Have the job %s.", how_to_shorten(kind));
    } else if (sees_a_job(seen)) {
        finding_advise(finding, "Free the GPU for these %s, by doing that part in a job without one.",
                       format_duration(stretch.seconds).text);
    } else if (gpu_vendor_at_work(seen)->is_embedded && stretch.seconds >= USUAL_STARTUP_SECONDS) {
        advise_on_embedded_gpu(finding);
    } else {
        advise_on_edge_of_log(finding, &seen->timeline, kind, &stretch);
    }
}

static void find_pauses(struct node_evidence *seen)
{
    struct stretch stretch = measure_phase(seen, PHASE_STALL);
    struct gpu_pauses pauses = gpu_pauses_of(&seen->timeline, &stretch);
    double seconds = fmin(pauses.long_ones.seconds + pauses.short_ones.seconds, seen->timeline.seconds);
    bool are_within_slices = stretch.seconds < MIN_SHARE_IN_STALLS * seconds;
    /* A finding that gives the cause of the low use already tells of short pauses within the steady work. */
    bool are_explained = are_within_slices && !is_notable(seen, &stretch) &&
                         pauses.long_ones.seconds < pauses.short_ones.seconds &&
                         (finding_exists(seen, RULE_GPU_STARVED_CPU) || finding_exists(seen, RULE_GPU_STARVED_IO));
    stretch.seconds = seconds;
    stretch.from = pauses.from;
    stretch.to = pauses.to;
    if (are_explained || !is_notable(seen, &stretch))
        return;
    /* The stalls' signals then say little of the pauses. */
    for (int signal = 0; are_within_slices && signal < SIGNAL_COUNT; signal++)
        stretch.mean[signal] = NAN;
    enum activity activity = are_within_slices ? UNKNOWN_ACTIVITY : main_activity(&seen->timeline, PHASE_STALL);
    struct buffer when = {0};
    append_pauses(&when, &pauses);
    struct finding *finding = add(seen, PHASE_STALL, &stretch, activity, buffer_text(&when), pauses.lacks_some);
    buffer_free(&when);
    note_pauses(finding, &pauses);
    finding->power_share = share_of_power_in_span(&seen->timeline, &stretch);
    if (gpu_vendor_at_work(seen)->is_embedded) {
        advise_on_embedded_gpu(finding);
        return;
    }
    if (activity == SLEEPING || activity == UNKNOWN_ACTIVITY)
        advise_on_pauses(finding, sees_a_job(seen), &pauses);
    else
        advise_by_activity(finding, PHASE_STALL, &stretch, activity);
    /* Without a cause, nothing says how much of the short ones could go. */
    if (!sees_a_job(seen) && pauses.short_ones.seconds > 0)
        finding->most_gain = pauses.long_ones.count ? pauses.long_ones.seconds : NAN;
}

void find_idle_gpus(struct node_evidence *seen)
{
    if (!seen->timeline.working_gpus.count)
        return;
    find_idle_edge(seen, PHASE_STARTUP, "at the start");
    find_pauses(seen);
    find_idle_edge(seen, PHASE_IDLE_TAIL, seen->node->state == RUN_RUNNING ? "up to now" : "at the end");
}
