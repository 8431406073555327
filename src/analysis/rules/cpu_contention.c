/* Other work on the machine took CPU time that the job was ready to use. */
#include "analysis/rules/cpu.h"
#include "analysis/rules/finding_code.h"
#include "analysis/rules/neighbours.h"
#include "base/units.h"

#include <math.h>

/* A short job that mostly sleeps can lose nearly this much CPU time while it starts. */
#define MIN_LOST_SECONDS 1.0
#define FULL_MACHINE_SHARE 0.95

/* The waits of short processes, as in a build, go unseen. Snapshots show them, but are rough, and so are believed only
 * where the machine is full. */
static double waiting_threads(const struct node_evidence *seen, const double *of)
{
    bool is_full = of[SIGNAL_MACHINE_CORES] >= FULL_MACHINE_SHARE * seen->machine_cores;
    return fmax(of[SIGNAL_WAITING], is_full ? of[SIGNAL_RUNNABLE] - of[SIGNAL_CORES] : NAN);
}

static double lost_cores(const struct node_evidence *seen, const double *of)
{
    double ready = of[SIGNAL_CORES] + waiting_threads(seen, of);
    return fmin(fmin(ready, usable_cores(seen, of)), seen->cores_allowed) - of[SIGNAL_CORES];
}

static bool is_stolen(const struct node_evidence *seen, const double *of)
{
    return of[SIGNAL_STOLEN_CORES] / (of[SIGNAL_STOLEN_CORES] + of[SIGNAL_MACHINE_CORES]) >= LOST_SHARE &&
           of[SIGNAL_CORES] >= fmin(0.3, seen->cores_allowed / 2);
}

static bool is_contended(const struct slice *slice, const void *context)
{
    const double *of = slice->of;
    double lost = lost_cores(context, of), others = of[SIGNAL_MACHINE_CORES] - of[SIGNAL_CORES];
    if (slice_has_busy_gpu(slice, context) || of[SIGNAL_THROTTLED] >= THROTTLED_PERIODS)
        return false;
    return (waiting_threads(context, of) >= 0.2 && lost >= LOST_SHARE * (lost + of[SIGNAL_CORES]) &&
            others >= lost / 2) ||
           is_stolen(context, of);
}

static void add_heaviest_place(struct finding *finding, const struct node_evidence *seen)
{
    ARRAY_EACH (place, seen->places.all) {
        if (place->is_import)
            continue;
        finding_say(finding, "The job spent %s of the run in %s.",
                    format_percent(100 * share_of_run(seen, place->seconds)).text, place_activity(place).text);
        finding_add_code(finding, place, seen->node->seconds);
        return;
    }
}

void find_cpu_contention(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_contended, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    bool stolen = is_stolen(seen, mean);
    double others = stolen ? mean[SIGNAL_STOLEN_CORES] : mean[SIGNAL_MACHINE_CORES] - mean[SIGNAL_CORES];
    double wanted =
        fmin(mean[SIGNAL_CORES] + fmax(lost_cores(seen, mean), 0) + (stolen ? others : 0), seen->cores_allowed);
    if ((wanted - mean[SIGNAL_CORES]) * stretch.seconds < MIN_LOST_SECONDS)
        return;
    struct finding *finding = finding_add(
        seen, "%s took %.1f cores for %s of the run, so the job got %.1f of the %.1f that it was ready to use.",
        stolen ? "Other virtual machines" : "Other processes", others,
        format_percent(percent_of_run(seen, &stretch)).text, mean[SIGNAL_CORES], wanted);
    /* A job that mostly sleeps loses only the time in which it waited. */
    finding_bound(finding, seen, &stretch, 1 - (wanted - mean[SIGNAL_CORES]) / fmax(wanted, 1));
    finding->evidence.mean_cores = mean[SIGNAL_CORES];
    finding->evidence.wanted_cores = wanted;
    finding->evidence.stolen_cores = stolen ? others : NAN;
    finding->evidence.cores_of_others = stolen ? NAN : others;
    const struct neighbour_record *neighbour = stolen ? NULL : finding_add_cpu_neighbour(finding, seen, others);
    add_heaviest_place(finding, seen);
    if (stolen)
        finding_advise(finding, "Move to an instance type with %.0f dedicated vCPU%s, not a shared or burstable one.",
                       ceil(wanted - 0.1), PLURAL(ceil(wanted - 0.1)));
    else if (seen->under_slurm)
        finding_advise(finding, "Have the node to yourself (%s), or bind the job with srun --cpu-bind=cores.",
                       finding_ask_slurm(finding, SLURM_WHOLE_NODES, NAN));
    else if (neighbour && integer_or(neighbour->processes, 1) == 1)
        finding_advise(finding,
                       "Run the job once that process is done, or have its priority lowered (renice -n 19 -p %d).",
                       neighbour->pid);
    else
        finding_advise(finding, "Keep %.0f core%s free for the job: run it when the machine is quiet.",
                       ceil(wanted - 0.1), PLURAL(ceil(wanted - 0.1)));
}
