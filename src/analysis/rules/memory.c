/* Findings about the job's memory. */
#include "analysis/rules/memory.h"

#include "analysis/allotment.h"
#include "analysis/rules/memory_code.h"
#include "analysis/rules/memory_need.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

#define NEAR_LIMIT 0.9

struct memory_request memory_request_for(struct finding *finding, const struct node_evidence *seen, double bytes)
{
    struct memory_request request;
    bool in_gib = bytes > 4 * GIB;
    double amount = in_gib ? ceil(bytes / GIB) : ceil(bytes / MIB / 64) * 64;
    char unit = in_gib ? 'G' : 'M';
    if (seen->under_slurm)
        snprintf(request.text, sizeof(request.text), "%s", finding_ask_slurm(finding, SLURM_NODE_MEMORY, bytes));
    else if (allotment_of_node(seen->node).limit_throttles)
        snprintf(request.text, sizeof(request.text), "MemoryHigh=%.0f%c in systemd, with no lower MemoryMax", amount,
                 unit);
    else if (seen->job->memory_limit_source == LIMIT_OF_CGROUP)
        snprintf(request.text, sizeof(request.text),
                 "docker run --memory=%.0f%c, or limits.memory: %.0f%ci in Kubernetes", amount, unit, amount, unit);
    else
        snprintf(request.text, sizeof(request.text), "%.0f %ciB of free memory", amount, unit);
    return request;
}

void find_oom_kills(struct node_evidence *seen)
{
    const struct summary_job *job = seen->job;
    double kills = job->oom_kills.value, peak = job->peak_memory_bytes.value, limit = job->memory_limit_bytes.value;
    if (!(kills > 0))
        return;
    struct finding *finding =
        finding_add(seen, "The kernel killed %.0f process%s for lack of memory. The job had reached %s, of %s.", kills,
                    kills == 1 ? "" : "es", format_bytes(peak).text, format_bytes(limit).text);
    finding->severity = SEVERITY_CRITICAL;
    finding->priority = 2;
    finding->most_gain = seen->node->seconds;
    finding->evidence.oom_kills = kills;
    finding->evidence.peak_memory_bytes = peak;
    finding->evidence.memory_limit_bytes = limit;
    finding_add_code_of_peak(finding, seen);
    finding_advise(finding,
                   "How much it needs is unknown, so try twice as much (%s), or halve the batch size or the workers.",
                   memory_request_for(finding, seen, 2 * limit).text);
}

/* What counts against the limit includes the cgroup's files in /dev/shm, but its other processes are not the job. */
static struct figure peak_need(const struct node_evidence *seen)
{
    double need = seen->job->peak_memory_bytes.value;
    if (seen->job->peak_mapped_file_bytes.value > 0) {
        need = 0;
        ARRAY_EACH (slice, seen->timeline.slices)
            need = fmax(need, needed_between(seen, slice->from, slice->to).maximum);
    }
    double with_shared = need + allotment_of_node(seen->node).peak_shared_bytes;
    if (!isnan(seen->peak_cgroup_memory_bytes))
        need = fmax(need, fmin(seen->peak_cgroup_memory_bytes, with_shared));
    return figure_derive(seen->job->peak_memory_bytes, need);
}

static struct finding *add_peak(struct node_evidence *seen, double peak, const char *only)
{
    double limit = seen->job->memory_limit_bytes.value;
    struct finding *finding =
        finding_add(seen, "Memory peaked at %s, %s%s of the %s available.", format_bytes(peak).text, only,
                    format_percent(100 * (peak / limit)).text, format_bytes(limit).text);
    finding->evidence.peak_memory_bytes = peak;
    finding->evidence.memory_limit_bytes = limit;
    return finding;
}

void find_memory_near_limit(struct node_evidence *seen)
{
    double peak = peak_need(seen).value, needed = MEMORY_HEADROOM * fmax(peak, seen->peak_cgroup_memory_bytes);
    if (!(peak / seen->job->memory_limit_bytes.value >= NEAR_LIMIT) || finding_exists(seen, RULE_OOM_KILLED) ||
        waits_for_memory(seen))
        return;
    struct finding *finding = add_peak(seen, peak, "");
    finding->priority = 0.6;
    finding_add_code_of_peak(finding, seen);
    finding_advise(finding, "A slightly larger input would %s. Leave a quarter to spare: %s.",
                   allotment_of_node(seen->node).limit_throttles ? "slow it to a crawl" : "be killed",
                   memory_request_for(finding, seen, needed).text);
}

void find_overrequested_memory(struct node_evidence *seen)
{
    struct figure peak = peak_need(seen);
    double limit = seen->job->memory_limit_bytes.value;
    /* The job keeps its mapped files, or it would get slower. */
    double needed =
        MEMORY_HEADROOM * fmax(fmax(peak.value, seen->peak_cgroup_memory_bytes), seen->job->peak_memory_bytes.value);
    bool shows_its_need = ranks_exit_code(seen->node) == 0 && peak.quality <= QUALITY_ESTIMATED &&
                          !finding_exists(seen, RULE_MEMORY_GROWTH) && !waits_for_memory(seen);
    if (seen->job->memory_limit_source != LIMIT_OF_CGROUP || !(needed < limit / 2) || limit - needed < GIB ||
        !shows_its_need)
        return;
    struct finding *finding = add_peak(seen, peak.value, "only ");
    finding->severity = seen->under_slurm && limit - needed >= 16 * GIB ? SEVERITY_WARNING : SEVERITY_INFO;
    finding->priority = 0.05;
    finding_advise(finding, "Ask for less, which is also scheduled sooner: %s.",
                   memory_request_for(finding, seen, needed).text);
}
