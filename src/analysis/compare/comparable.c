#include "analysis/compare/comparable.h"

#include "analysis/gpu/totals.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/shares.h"
#include "model/summary.h"

#include <math.h>

json_t *comparable_problem(const json_t *summary)
{
    const char *state = json_text_at(summary, "run/state", "");
    int status = json_int_at(summary, "run/exit_code", 0), signal = json_int_at(summary, "run/signal", 0);
    if (text_equal(state, "running"))
        return json_text("is still running");
    if (json_true_at(summary, "run/timed_out"))
        return json_text("reached its timeout");
    if (status && !signal)
        return json_textf("failed with status %d", status);
    if (json_array_size(json_object_get(summary, "missing_ranks")))
        return json_text("lacks some of its ranks");
    if (!text_equal(state, "complete"))
        return json_text(text_equal(state, "interrupted") ? "was interrupted" : "is incomplete");
    return signal ? json_textf("was killed by signal %d", signal) : NULL;
}

/* Takes over `predicate`, which may be NULL. */
static json_t *said_of(int side, json_t *predicate)
{
    json_t *sentence = predicate ? json_textf("%c %s", 'A' + side, json_string_value(predicate)) : NULL;
    json_decref(predicate);
    return sentence;
}

json_t *comparable_runs_obstacle(const json_t *baseline, const json_t *candidate)
{
    json_t *problem = comparable_problem(baseline);
    return problem ? said_of(0, problem) : said_of(1, comparable_problem(candidate));
}

/* Every run that the rules were applied to has at least one phase. */
static json_t *why_unjudged(const json_t *summary)
{
    const json_t *phases = json_object_get(summary, "phases");
    const json_t *quality =
        json_object_get(json_object_get(summary, "quality"), "/resource_utilization/primary_bottleneck");
    const char *reason = json_text_at(quality, "reason", NULL);
    if (!json_is_array(phases) || json_array_size(phases))
        return NULL;
    return reason ? json_textf("was not judged, since %s", reason) : json_text("was not judged");
}

static bool saw_a_gpu(const json_t *summary)
{
    return json_array_size(json_object_get(summary, "gpus")) > 0;
}

/* A job that left early with status 0, or fell back to the CPU, did other work under the same names. */
json_t *comparable_marks_obstacle(const json_t *baseline, const json_t *candidate)
{
    json_t *obstacle = comparable_runs_obstacle(baseline, candidate);
    if (obstacle)
        return obstacle;
    if (saw_a_gpu(baseline) != saw_a_gpu(candidate))
        return said_of(saw_a_gpu(baseline), json_text("saw no GPU"));
    json_t *of_a = why_unjudged(baseline), *of_b = why_unjudged(candidate);
    if (!of_a || !of_b)
        return of_a ? said_of(0, of_a) : said_of(1, of_b);
    json_decref(of_a);
    json_decref(of_b);
    return NULL;
}

/* By a finding's id, or by the metric of a suspect sensor. The first row whose prefix fits counts. */
static const struct gpu_need {
    const char *prefix;
    const char *fields[3]; /* At least one of these must be known for some GPU in the summary. */
} gpu_needs[] = {
    {"gpu_throttled", {"throttled_by_heat_percent", "throttled_by_power_percent", "throttled_by_hardware_percent"}},
    {"gpu_underfilled", {"mean_sm_activity_percent", "power_limit_watts"}},
    {"gpu_bandwidth_bound", {"mean_memory_bandwidth_percent", "mean_memory_activity_percent"}},
    {"gpu_contended", {"others_mean_utilization_percent"}},
    {"gpu_sm_activity", {"mean_sm_activity_percent"}},
    {"gpu_errors", {"xid_errors", "corrected_errors", "uncorrected_errors"}},
    {"gpu_memory", {"peak_memory_bytes"}},
    {"gpu_power", {"mean_watts"}},
    {"gpu_energy", {"joules"}},
    {"gpu_", {"mean_utilization_percent"}},
};

static json_t *lack_of_gpu_readings(const char *name, const json_t *summary)
{
    const struct gpu_need *need = gpu_needs;
    while (!text_starts_with(name, need->prefix))
        need++;
    size_t index;
    json_t *gpu;
    json_array_foreach (json_object_get(summary, "gpus"), index, gpu)
        for (size_t i = 0; i < COUNT_OF(need->fields) && need->fields[i]; i++)
            if (!isnan(json_number_at(gpu, need->fields[i])))
                return NULL;
    return json_text(saw_a_gpu(summary) ? "lacks the GPU readings that show it" : "saw no GPU");
}

/* A reading that is missing raises no finding. */
static json_t *lack_of_readings(const json_t *finding, const json_t *summary)
{
    const char *id = json_text_at(finding, "id", ""), *name = json_text_at(finding, "evidence/metric", id);
    if (summary_is_of_totals(summary))
        return json_text("has only totals");
    bool is_of_gpu = text_starts_with(name, "gpu_");
    json_t *lack = is_of_gpu ? lack_of_gpu_readings(name, summary) : NULL;
    if (lack)
        return lack;
    if (text_equal(id, "sensor_suspect"))
        return is_of_gpu || !isnan(json_number_at(summary, "energy/metered/cpu_joules"))
                   ? NULL
                   : json_text("has no such meter");
    if ((!is_of_gpu || text_starts_with(id, "gpu_starved")) && isnan(json_number_at(summary, "job/cpu_seconds")))
        return json_text("has no readings of a job's processes");
    if (text_equal(id, "gpu_memory_oversized") &&
        old_gpu_totals_of(summary, "peak_memory_bytes").largest.value -
                old_gpu_own_totals_of(summary, "peak_memory_bytes").largest.value >=
            GPU_PROGRAM_BYTES)
        return json_text("shared its GPU with another program");
    bool needs_status = text_equal(id, "memory_overrequested") || text_equal(id, "gpu_memory_oversized");
    return needs_status && isnan(json_number_at(summary, "run/exit_code")) ? json_text("is not known to have succeeded")
                                                                           : NULL;
}

json_t *comparable_finding_obstacle(const json_t *finding, const json_t *const summaries[2], int lacking)
{
    /* These are events. They hold for a run of any length, however it ended. */
    static const char *const events[] = {"oom_killed", "gpu_errors", NULL};
    bool is_event = text_is_one_of(json_text_at(finding, "id", ""), events);
    json_t *why = comparable_problem(summaries[lacking]);
    if (!why)
        why = lack_of_readings(finding, summaries[lacking]);
    if (!why && !is_event)
        why = why_unjudged(summaries[lacking]);
    if (why)
        return said_of(lacking, why);
    return is_event ? NULL : said_of(!lacking, comparable_problem(summaries[!lacking]));
}
