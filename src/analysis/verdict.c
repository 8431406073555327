/* The diagnosis in one sentence, and the resource that limits the job. */
#include "analysis/diagnosis.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define SATURATED_PERCENT 75

/* `resource` is NULL for a finding that blames none. */
static const struct meaning {
    const char *id, *resource, *verdict;
} meanings[] = {
    {"gpu_unused", NULL, "A GPU went unused."},
    {"gpu_idle_phase", NULL, "The GPU sat idle for much of the run."},
    {"gpu_starved_cpu", "CPU", "The CPU could not feed the GPU fast enough."},
    {"gpu_starved_io", "Storage", "The GPU waited for data."},
    {"gpu_underfilled", "GPU", "The GPU was busy, but far from full."},
    {"gpu_throttled", "GPU", "A throttled GPU held the job back."},
    {"gpu_contended", "GPU", "Other work on the GPU held the job back."},
    {"gpu_memory_near_limit", NULL, "The GPU's memory was almost full."},
    {"gpu_imbalance", "GPU", "Uneven work among the GPUs held the job back."},
    {"gpu_errors", NULL, "A GPU reported errors."},
    {"cpu_serial", "CPU", "The speed of a single core set the pace."},
    {"cpu_oversubscribed", "CPU", "Too many threads competed for the cores."},
    {"cpu_quota_throttled", "CPU", "The CPU quota held the job back."},
    {"cpu_contended", "CPU", "Other work on the machine held the job back."},
    {"loader_bound", "CPU", "Loading the data held the training back."},
    {"memory_growth", NULL, "The job's memory kept growing."},
    {"memory_near_limit", NULL, "The job came close to its memory limit."},
    {"memory_overrequested", NULL, "The job asked for far more memory than it used."},
    {"oom_killed", "Memory", "The job ran out of memory."},
    {"swapping", "Memory", "Swapping held the job back."},
    {"memory_throttled", "Memory", "The memory limit held the job back."},
    {"page_cache_thrashing", "Memory", "Too little memory for its files held the job back."},
    {"io_bound", "Storage", "Storage held the job back."},
    {"network_bound", "Network", "The network held the job back."},
    {"rank_imbalance", NULL, "Uneven work among the ranks held the job back."},
    {"straggler_node", NULL, "A slow node held the job back."},
    {"node_unused", NULL, "A node went unused."},
    {"disk_nearly_full", NULL, "The job almost filled its disk."},
    {"sensor_suspect", NULL, "A sensor gave readings that cannot be trusted."},
};

static const struct meaning *meaning_of(const struct finding *finding)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (text_equal(meanings[i].id, finding->id) && finding->severity > SEVERITY_INFO)
            return &meanings[i];
    return NULL;
}

const char *diagnosis_bottleneck(const struct diagnosis *diagnosis)
{
    ARRAY_EACH (finding, diagnosis->findings)
        if (meaning_of(finding) && meaning_of(finding)->resource)
            return meaning_of(finding)->resource;
    if (diagnosis->steady_gpu_percent >= SATURATED_PERCENT)
        return "GPU";
    if (diagnosis->gpu_doubt != GPU_IS_CLEAR)
        return "None";
    return fmax(diagnosis->steady_cpu_percent, diagnosis->steady_busiest_thread) >= SATURATED_PERCENT ? "CPU" : "None";
}

json_t *diagnosis_verdict(const struct diagnosis *diagnosis)
{
    const struct meaning *first = diagnosis->findings.count ? meaning_of(diagnosis->findings.items) : NULL;
    struct quantity gpu = format_percent(diagnosis->steady_gpu_percent);
    /* Each moment counts with the busiest GPU of a node, so the figure can exceed every GPU's own mean. */
    const char *several = diagnosis->working_gpus <= 1                     ? NULL
                          : diagnosis->gpu_nodes <= 1                      ? "the busiest GPU at each moment"
                          : diagnosis->working_gpus > diagnosis->gpu_nodes ? "a node's busiest GPU on average"
                                                                           : "the average GPU";
    if (first)
        return json_text(diagnosis->findings.items->verdict ? diagnosis->findings.items->verdict : first->verdict);
    if (diagnosis->why_unjudged)
        return json_textf("No diagnosis: %s.", diagnosis->why_unjudged);
    if (diagnosis->steady_gpu_percent >= SATURATED_PERCENT && diagnosis->gpu_doubt == GPU_CODES_VIDEO)
        return json_textf("The GPU set the pace: its busiest engine was %s busy during the steady work, with encoding "
                          "or decoding under way.",
                          gpu.text);
    if (diagnosis->steady_gpu_percent >= SATURATED_PERCENT)
        return json_textf("The GPU set the pace: %s was %s busy during the steady work.", several ? several : "it",
                          gpu.text);
    if (diagnosis->gpu_doubt == GPU_CODES_VIDEO)
        return json_text("The GPU encoded or decoded, and one of its engines for that may have set the pace.");
    if (diagnosis->gpu_doubt == GPU_IS_UNREAD)
        return json_text("No diagnosis: the readings do not show how busy the GPU was.");
    if (diagnosis->steady_gpu_percent >= 0 && isnan(diagnosis->steady_cpu_percent))
        return json_textf("During the steady work %s was only %s busy. To learn why, record the job with jobmeter run.",
                          several ? several : "the GPU", gpu.text);
    if (diagnosis->steady_gpu_percent >= 0)
        return json_textf("During the steady work %s was only %s busy, and no recorded resource explains it.",
                          several ? several : "the GPU", gpu.text);
    if (diagnosis->steady_cpu_percent >= SATURATED_PERCENT)
        return json_text("The CPU set the pace: the job kept its cores busy.");
    if (diagnosis->steady_busiest_thread >= SATURATED_PERCENT)
        return json_text("The job's busiest thread set the pace.");
    if (isnan(diagnosis->steady_cpu_percent))
        return json_text("No diagnosis: the readings do not show how busy anything was.");
    return json_text("No recorded resource was near its limit.");
}
