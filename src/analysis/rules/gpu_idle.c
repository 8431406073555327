/* Findings about GPUs that are idle for a phase: at the start, in pauses, or at the end. */
#include "analysis/gpu/pauses.h"
#include "analysis/meters.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_idle_advice.h"
#include "analysis/rules/io_waits.h"
#include "base/buffer.h"
#include "base/units.h"

#include <math.h>

#define MIN_IDLE_PERCENT 10
#define IDLE_WARNING_PERCENT 20
#define SHORTEST_IDLE_SECONDS 2.0
#define LONG_IDLE_SECONDS 1800
#define MIN_LONG_IDLE_PERCENT 3
#define DRIVER_LAG_SECONDS 0.25
#define NOTABLE_BYTES_A_SECOND 1e6
#define STREAMING_BYTES_A_SECOND 50e6
/* Pauses whose lengths are within this factor are told by their mean. */
#define SIMILAR_LENGTHS 1.5
/* Pauses are mostly within slices that look steady if the stalls have less than this share of their time. */
#define MIN_SHARE_IN_STALLS 0.5

static bool is_in_phase(const struct slice *slice, const void *kind)
{
    return slice->phase == *(const enum phase_kind *)kind;
}

static enum activity activity_in(const struct slice *slice)
{
    const double *of = slice->of;
    /* A thread that never pauses is not held up by a trickle, as when Python imports its modules. */
    double notable = of[SIGNAL_BUSIEST_THREAD] >= 80 ? STREAMING_BYTES_A_SECOND : NOTABLE_BYTES_A_SECOND;
    if (storage_write_rate(of) >= notable && !(storage_read_rate(of) > storage_write_rate(of)))
        return WRITING;
    if (fmax(storage_read_rate(of), of[SIGNAL_RECEIVED]) >= notable)
        return LOADING;
    /* A thread that waits for a core of a busy machine is not asleep. */
    return of[SIGNAL_CORES] + fmax(of[SIGNAL_WAITING], 0) >= 0.5 ? COMPUTING
           : of[SIGNAL_CORES] >= 0                               ? SLEEPING
                                                                 : UNKNOWN_ACTIVITY;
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
    advise_on_idle_edge(finding, seen, kind, &stretch, activity);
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
    advise_on_stalls(finding, seen, &stretch, &pauses, activity);
}

void find_idle_gpus(struct node_evidence *seen)
{
    if (!seen->timeline.working_gpus.count)
        return;
    find_idle_edge(seen, PHASE_STARTUP, "at the start");
    find_pauses(seen);
    find_idle_edge(seen, PHASE_IDLE_TAIL, seen->node->state == RUN_RUNNING ? "up to now" : "at the end");
}
