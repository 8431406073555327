#include "analysis/compare/comparable.h"

#include "analysis/gpu/totals.h"
#include "analysis/rules/rule.h"
#include "base/text.h"
#include "model/metric.h"
#include "model/shares.h"

#include <math.h>

char *comparable_problem(const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    int status = integer_or(run->exit_code, 0), signal = integer_or(run->signal, 0);
    if (run->state == RUN_RUNNING)
        return xstrdup("is still running");
    if (run->timed_out)
        return xstrdup("reached its timeout");
    if (status && !signal)
        return xformat("failed with status %d", status);
    if (summary->missing_ranks.count)
        return xstrdup("lacks some of its ranks");
    if (run->state != RUN_COMPLETE)
        return xstrdup(run->state == RUN_INTERRUPTED ? "was interrupted" : "is incomplete");
    return signal ? xformat("was killed by signal %d", signal) : NULL;
}

/* Takes over `predicate`, which may be NULL. */
static char *said_of(enum side side, char *predicate)
{
    char *sentence = predicate ? xformat("%c %s", side_letter(side), predicate) : NULL;
    free(predicate);
    return sentence;
}

char *comparable_side_obstacle(const struct summary *const runs[2], enum side side)
{
    return said_of(side, comparable_problem(runs[side]));
}

char *comparable_said_of_sides(const struct summary *const runs[2], char *(*predicate)(const struct summary *))
{
    char *a = predicate(runs[SIDE_BASELINE]), *b = predicate(runs[SIDE_CANDIDATE]);
    if (!a || !b)
        return a ? said_of(SIDE_BASELINE, a) : said_of(SIDE_CANDIDATE, b);
    char *sentence = text_equal(a, b) ? xformat("each run %s", a) : xformat("A %s, and B %s", a, b);
    free(a);
    free(b);
    return sentence;
}

char *comparable_runs_obstacle(const struct summary *const runs[2])
{
    char *problem = comparable_side_obstacle(runs, SIDE_BASELINE);
    return problem ? problem : comparable_side_obstacle(runs, SIDE_CANDIDATE);
}

char *compared_value_doubt(const struct compared_value *value, enum side side)
{
    if (value->quality <= QUALITY_ESTIMATED && isfinite(value->value))
        return NULL;
    return xformat("it is %s in %c: %s", quality_name(value->quality), side_letter(side), text_or(value->reason, ""));
}

/* Every run that the rules were applied to has at least one phase. A summary that does not list its phases, and
 * gives no reason for that, is taken at its word. */
static bool was_judged(const struct summary *summary)
{
    return summary->phases.count ||
           (!summary->phases.exists && !summary->resource_utilization.primary_bottleneck_caveat.reason);
}

static char *why_unjudged(const struct summary *summary)
{
    const char *reason = summary->resource_utilization.primary_bottleneck_caveat.reason;
    return reason ? xformat("was not judged, since %s", reason) : xstrdup("was not judged");
}

static double for_each_round(struct figure total, const struct summary *summary)
{
    return total.value / fmax((double)summary->rounds.count, 1);
}

/* Noise and contention carry the same job across the length from which it is judged, but leave it its CPU time. */
static bool did_much_less(const struct summary *run, const struct summary *other)
{
    return !(2 * for_each_round(run->run.wall_seconds, run) > for_each_round(other->run.wall_seconds, other)) &&
           !(2 * for_each_round(run->job.cpu_seconds, run) > for_each_round(other->job.cpu_seconds, other));
}

/* A job that left early with status 0, or fell back to the CPU, did other work under the same names. */
char *comparable_marks_obstacle(const struct summary *const runs[2])
{
    char *obstacle = comparable_runs_obstacle(runs);
    for (enum side side = 0; !obstacle && side < SIDE_NONE; side++)
        if (!runs[side]->gpus.count && runs[!side]->gpus.count)
            obstacle = said_of(side, xstrdup("saw no GPU"));
    for (enum side side = 0; !obstacle && side < SIDE_NONE; side++)
        if (!was_judged(runs[side]) && was_judged(runs[!side]) && did_much_less(runs[side], runs[!side]))
            obstacle = said_of(side, why_unjudged(runs[side]));
    return obstacle;
}

static const char *lack_of_gpu_readings(const struct summary *summary)
{
    return summary->gpus.count ? "lacks the GPU readings that show it" : "saw no GPU";
}

/* Gives the figure that shows whether a GPU's sensor of this metric was read. */
static const struct field *gpu_field_of(enum metric_id metric)
{
    switch (metric) {
    case METRIC_GPU_POWER:
        return FIELD_OF(summary_gpu, mean_watts);
    case METRIC_GPU_ENERGY:
        return FIELD_OF(summary_gpu, joules);
    case METRIC_GPU_MEMORY:
        return FIELD_OF(summary_gpu, peak_memory_bytes);
    case METRIC_GPU_SM_ACTIVITY:
        return FIELD_OF(summary_gpu, mean_sm_activity_percent);
    default:
        return FIELD_OF(summary_gpu, mean_utilization_percent);
    }
}

static const char *lack_of_sensor(const struct evidence *evidence, const struct summary *summary)
{
    int metric = metric_find(text_or(evidence->metric, ""));
    if (metric < 0 || metric_table[metric].scope != SCOPE_GPU)
        return figure_known(summary->energy.metered.cpu_joules) ? NULL : "has no such meter";
    return gpu_totals_of(summary, gpu_field_of(metric)).known ? NULL : lack_of_gpu_readings(summary);
}

static bool shared_gpu_memory(const struct summary *summary)
{
    return GPU_TOTALS(summary, peak_memory_bytes).largest.value -
               GPU_OWN_TOTALS(summary, peak_memory_bytes).largest.value >=
           GPU_PROGRAM_BYTES;
}

/* A reading that is missing raises no finding. */
static const char *lack_of_readings(const struct summary_finding *finding, const struct summary *summary)
{
    const struct rule *rule = rule_of(finding);
    if (summary->run.mode == MODE_TOTALS)
        return "has only totals";
    if (rule->id == RULE_SENSOR_SUSPECT)
        return lack_of_sensor(&finding->evidence, summary);
    if (rule_is_about_gpus(rule) && !rule_has_gpu_figures(rule, summary))
        return lack_of_gpu_readings(summary);
    if (rule_reads_processes(rule) && !figure_known(summary->job.cpu_seconds))
        return "has no readings of a job's processes";
    if (rule->is_about_code && finding->code.count && !(summary->profile.samples > 0))
        return "has no profile";
    if (rule->id == RULE_GPU_MEMORY_OVERSIZED && shared_gpu_memory(summary))
        return "shared its GPU with another program";
    return rule->asks_for_less && summary->run.exit_code == NO_INTEGER ? "is not known to have succeeded" : NULL;
}

char *comparable_finding_obstacle(const struct summary_finding *finding, const struct summary *const runs[2],
                                  enum side lacking)
{
    bool is_event = rule_of(finding)->is_event;
    char *why = comparable_problem(runs[lacking]);
    if (!why)
        why = text_duplicate(lack_of_readings(finding, runs[lacking]));
    if (!why && !is_event && !was_judged(runs[lacking]))
        why = why_unjudged(runs[lacking]);
    if (why)
        return said_of(lacking, why);
    return is_event ? NULL : said_of(!lacking, comparable_problem(runs[!lacking]));
}
