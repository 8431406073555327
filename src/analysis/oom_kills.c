#include "analysis/oom_kills.h"

#include "analysis/quality.h"
#include "base/units.h"
#include "model/readings.h"

#include <math.h>

/* The kernel picks the largest process. This leaves room for growth since the last sample, and for oom_score_adj. */
#define MIN_SHARE_OF_LARGEST 0.25
#define MIN_SHARE_OF_ROOM 0.5
#define MIN_SHARE_OF_LIMIT 0.25
#define MIN_VICTIM_BYTES (16 * MIB)
#define FULL 0.9
#define MARK_MARGIN 1.05
/* Kills are counted once a second. */
#define COUNT_DELAY_SECONDS 2

struct span {
    double from, to;
};

/* Says when a kill must have been counted to explain a rank's death by SIGKILL. It is NAN if no rank died so. */
static struct span span_of_deaths(const struct node *node, const struct ranks *ranks, double peak_bytes)
{
    struct span span = {NAN, NAN};
    double before = seconds_to_end_after_kill(peak_bytes) + node->interval + COUNT_DELAY_SECONDS;
    ARRAY_EACH (rank, *ranks)
        if (rank->end->exit_code == KILLED_STATUS)
            span = (struct span){fmin(span.from, rank->to - before), node->seconds};
    return span;
}

/* The last reading can come too soon after the one before to have a rate, so the total is asked too. */
static bool may_have_risen_in(const struct node *node, enum metric_id metric, struct span span)
{
    size_t cursor = 0;
    for (const struct series *kills; !isnan(span.from) && (kills = node_next_series(node, metric, &cursor));) {
        struct stats earlier = series_between(kills, 0, span.from);
        if (series_total(kills) - fmax(earlier.mean * earlier.seconds, 0) > 0.01)
            return true;
    }
    return false;
}

/* A process that grew and was killed between two samples leaves a high-water mark that no sample explains. */
static bool had_unsampled_large_process(const struct ranks *ranks)
{
    double mark = NAN, sampled = 0;
    ARRAY_EACH (rank, *ranks) {
        mark = fmax(mark, rank->end->largest_resident_bytes);
        sampled = fmax(sampled, rank->remainder->largest_resident_bytes);
    }
    return mark > fmax(MARK_MARGIN * sampled, MIN_VICTIM_BYTES);
}

static double possible_peak(const struct ranks *ranks)
{
    double most = NAN;
    ARRAY_EACH (rank, *ranks)
        most = fmax(most,
                    fmax(rank->remainder->brief_peak.possible_bytes, rank->remainder->node_brief_peak.possible_bytes));
    return most;
}

static bool lost_a_process(const struct oom_kill_record *kill, const struct ranks *ranks, struct figure peak)
{
    double ended = kill->ended_bytes, room = kill->room_bytes;
    double before = kill->largest_process_bytes, survivor = kill->largest_survivor_bytes;
    /* A job that cleans up after the kill has also filled the room with its files, as in /dev/shm. */
    double files = fmax(kill->freed_file_bytes, 0);
    /* If the job never filled half of the room that the kill left, then it was others who gave it back. */
    if (!kill->any_ended || fmax(peak.value, possible_peak(ranks)) + files < MIN_SHARE_OF_ROOM * room)
        return false;
    /* When workers start and grow together, a victim that no sample saw was about as large as the survivors. */
    double with_victim = peak.value + files + (survivor > 2 * before ? survivor : 0);
    return (ended > 0 && ended >= MIN_SHARE_OF_LARGEST * fmax(before, survivor)) || with_victim >= FULL * room ||
           had_unsampled_large_process(ranks);
}

static struct figure from_records(const struct node *node, const struct ranks *ranks, struct figure peak,
                                  double cgroup_kills)
{
    struct span deaths = span_of_deaths(node, ranks, peak.value);
    double of_ranks = 0, of_children = 0;
    bool any_ended = false;
    ARRAY_EACH (kill, node->records.of.oom_kill) {
        double kills = fmax(kill->kills, 0);
        if (kill->monotonic - node->origin >= deaths.from)
            of_ranks += kills;
        else if (lost_a_process(kill, ranks, peak))
            of_children += kills;
        else
            any_ended |= kill->any_ended;
    }
    /* Ranks that share a cgroup each record its kills. */
    struct figure own = quality_of_reading(node, "allocation", NULL, fmin(of_ranks + of_children, cgroup_kills));
    if (of_children > 0)
        return figure_label(own, QUALITY_ESTIMATED, "a large process of the job ended as its cgroup had an OOM kill");
    return any_ended ? figure_label(own, QUALITY_ESTIMATED,
                                    "what ended as the cgroup had an OOM kill was too small to be the victim")
                     : own;
}

struct figure oom_kills_of_job(const struct node *node, const struct ranks *ranks, const struct summary_job *job,
                               double cgroup_kills)
{
    struct figure peak = job->peak_memory_bytes;
    struct span deaths = span_of_deaths(node, ranks, peak.value);
    if (!(cgroup_kills > 0) && may_have_risen_in(node, METRIC_OOM_KILLS, deaths))
        return figure_label(figure_measured(1), QUALITY_ESTIMATED,
                            "the job was killed, and the machine had an OOM kill outside its cgroup");
    /* With no kill on the whole machine, there was none in the job. */
    if (!(cgroup_kills > 0))
        return quality_of_reading(node, "allocation", NULL, node_total(node, METRIC_OOM_KILLS) == 0 ? 0 : cgroup_kills);
    if (node->records.of.oom_kill.count)
        return from_records(node, ranks, peak, cgroup_kills);
    if (may_have_risen_in(node, METRIC_CGROUP_OOM_KILLS, deaths))
        return quality_of_reading(node, "allocation", NULL, cgroup_kills);
    bool was_large = peak.value >= MIN_SHARE_OF_LIMIT * job->memory_limit_bytes.value;
    return figure_label(figure_measured(was_large ? cgroup_kills : 0), QUALITY_ESTIMATED,
                        "no sample shows whom the kernel killed in the cgroup, so it is judged by the job's size");
}
