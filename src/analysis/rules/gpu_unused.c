/* The finding about GPUs on which no work was seen. */
#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/gpu/use.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_tools.h"
#include "analysis/rules/gpu_vendor.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

#include <math.h>
#include <stdio.h>

/* Older drivers count a reserve of their own as used. */
#define MIN_HELD_BYTES (200 * MIB)

/* The GPU's memory hints whether the job reached it. These go from the weakest sign to the strongest. */
enum reach {
    NOT_REACHED,
    MEMORY_HELD,  /* Someone held it from before the first reading. */
    MEMORY_TAKEN, /* It was taken during the run. */
    JOB_WAS_ON_IT,
};

struct unused_gpus {
    size_t idle, working;
    const struct gpu_vendor *vendor;
    /* These describe the GPU with the strongest sign. */
    enum reach reach;
    double bytes;
    int index;
};

static bool is_free_and_idle(const struct timeline *timeline, const char *uuid)
{
    const struct node *node = timeline->node;
    const struct series *use = node_series(node, METRIC_GPU_UTILIZATION, uuid);
    /* A display server's brief work is none of the job's. */
    bool is_idle = use && (series_peak(gpu_work_series(node, uuid)) <= GPU_IDLE_PERCENT ||
                           gpu_use_by_job(node, uuid) == GPU_UNUSED);
    return is_idle && use->covered_seconds >= 0.9 * timeline->seconds - node->interval && gpu_is_for_job(node, uuid) &&
           !gpu_did_work(node, uuid) && !gpu_is_suspect(node, uuid, METRIC_GPU_UTILIZATION);
}

static void note_reach(struct unused_gpus *unused, const struct node *node, const char *uuid, int index)
{
    const struct series *memory = node_series(node, METRIC_GPU_MEMORY, uuid);
    enum gpu_use use = gpu_use_by_job(node, uuid);
    enum reach reach = NOT_REACHED;
    double bytes = series_peak(memory);
    if (use == GPU_USED) {
        reach = JOB_WAS_ON_IT;
        bytes = gpu_peak(node, METRIC_GPU_JOB_MEMORY, uuid);
    } else if (use == GPU_USE_UNKNOWN && memory && gpu_record_of(node, uuid)->shares_system_memory != ANSWER_YES) {
        reach = bytes - memory->first_value >= GPU_CONTEXT_BYTES ? MEMORY_TAKEN
                : bytes >= MIN_HELD_BYTES                        ? MEMORY_HELD
                                                                 : NOT_REACHED;
    }
    if (reach > unused->reach || (reach == unused->reach && bytes > unused->bytes))
        *unused = (struct unused_gpus){unused->idle, unused->working, unused->vendor, reach, bytes, index};
}

static void append_how_to_use(struct buffer *advice, const struct node_evidence *seen, const struct unused_gpus *unused)
{
    const char *device = unused->vendor->torch_device;
    bool uses_torch = job_uses_torch(seen);
    if (unused->working && unused->reach >= MEMORY_TAKEN) {
        buffer_printf(advice, "%s GPU %d, so check that it also gives work to it",
                      sees_a_job(seen) ? "The job found" : "A program found", unused->index);
        if (uses_torch)
            buffer_printf(advice, " (torch.%s.set_device(LOCAL_RANK) in each process)", device);
    } else if (unused->working) {
        buffer_printf(advice, "%s a process for each GPU",
                      sees_a_job(seen) ? "Start" : "If the job is meant to use them all, start");
        if (uses_torch)
            buffer_printf(advice, " (torchrun --nproc-per-node=%zu)", unused->idle + unused->working);
    } else if (unused->reach >= MEMORY_TAKEN)
        buffer_printf(
            advice,
            "%s found its GPU. Check whether it waits for something (jobmeter stacks PID), or computes "
            "on the CPU%s",
            unused->reach == JOB_WAS_ON_IT ? "The job" : "A program",
            seen->node->source ? ". Brief work can also fall between a log's rows; jobmeter run sees more of it" : "");
    else if (unused->reach == MEMORY_HELD)
        buffer_add(
            advice,
            "If that memory is the job's, it found its GPU: check whether it waits for something (jobmeter stacks "
            "PID), or computes on the CPU. If it is another program's, the job never reached this GPU");
    else if (uses_torch)
        buffer_printf(
            advice,
            "If it should use a GPU, check that torch.%s.is_available() and that the model is moved with .to(\"%s\")",
            device, device);
    else
        buffer_printf(advice, "If %s a GPU, check that it was built for one, finds it, and puts its data there",
                      sees_a_job(seen) ? "it should use" : "a job ran here in this time and should use");
}

static void append_how_to_ask_for_fewer(struct buffer *advice, const struct node_evidence *seen,
                                        struct finding *finding, const struct unused_gpus *unused)
{
    if (unused->working)
        buffer_printf(advice, ", or ask for only %zu (", unused->working);
    else
        buffer_add(advice, unused->reach == NOT_REACHED ? ". If not, " : ". If it needs no GPU, ");
    if (seen->under_slurm)
        buffer_printf(advice, "%s%s", unused->working ? "" : "ask for none: ",
                      finding_ask_slurm(finding, SLURM_NODE_GPUS, (double)unused->working));
    else if (!unused->working)
        buffer_printf(advice, "run it without one, or with %s", unused->vendor->how_to_hide);
    else if (text_equal(unused->vendor->name, VENDOR_NVIDIA))
        buffer_printf(advice, "docker run --gpus %zu", unused->working);
    else
        buffer_add(advice, "docker run --device for each /dev/dri/renderD file");
    buffer_add(advice, unused->working ? ")" : "");
}

static void advise(const struct node_evidence *seen, struct finding *finding, const struct unused_gpus *unused)
{
    struct buffer advice = {0};
    append_how_to_use(&advice, seen, unused);
    /* A log has all of a machine's GPUs, and does not show which of them a job asked for. */
    if (sees_a_job(seen))
        append_how_to_ask_for_fewer(&advice, seen, finding, unused);
    else if (unused->working && unused->reach == NOT_REACHED)
        buffer_printf(&advice, ". If not, %s free for other work", unused->idle == 1 ? "this one is" : "these are");
    finding_advise(finding, "%s.", buffer_text(&advice));
    buffer_free(&advice);
}

static struct finding *add(struct node_evidence *seen, const struct unused_gpus *unused, const char *indexes,
                           const char *use)
{
    char memory[120];
    if (unused->reach == NOT_REACHED || !(unused->bytes > 0))
        return finding_add(seen, "GPU%s %.*s did no work: %s never rose above %.0f%%.", PLURAL(unused->idle),
                           TEXT_AT_MOST(200, indexes), use, GPU_IDLE_PERCENT);
    snprintf(memory, sizeof(memory), "Memory was %s%s on GPU %d (%s%s)",
             unused->reach == MEMORY_HELD ? "held" : "taken", unused->idle > 1 ? ", the most" : "", unused->index,
             format_bytes(unused->bytes).text, unused->reach == JOB_WAS_ON_IT ? " by the job" : " at peak");
    struct finding *finding = finding_add(seen, "%s, but no work was seen%s%.*s: %s never rose above %.0f%%.", memory,
                                          unused->idle > 1 ? " on GPUs " : "",
                                          TEXT_AT_MOST(200, unused->idle > 1 ? indexes : ""), use, GPU_IDLE_PERCENT);
    finding->verdict = unused->reach == MEMORY_HELD ? "A GPU's memory was held, but no work was seen."
                                                    : "A GPU's memory was taken, but no work was seen.";
    finding->evidence.taken_memory_bytes = unused->bytes;
    return finding;
}

void find_unused_gpus(struct node_evidence *seen)
{
    const struct node *node = seen->node;
    struct unused_gpus unused = {.working = seen->timeline.working_gpus.count};
    struct buffer words = {0};
    struct integers indexes = {0};
    double peak = 0;
    GPU_EACH (gpu, node) {
        const char *uuid = gpu->id;
        if (!is_free_and_idle(&seen->timeline, uuid))
            continue;
        int index = integer_or(gpu->index, 0);
        buffer_printf(&words, "%s%d", unused.idle++ ? ", " : "", index);
        *ARRAY_PUSH(indexes) = index;
        unused.vendor = gpu_vendor_of(node, uuid);
        peak = fmax(peak, series_peak(node_series(node, METRIC_GPU_UTILIZATION, uuid)));
        note_reach(&unused, node, uuid, index);
    }
    if (!unused.vendor)
        return;
    struct finding *finding =
        add(seen, &unused, buffer_text(&words), peak > GPU_IDLE_PERCENT ? "the job's use" : "use");
    buffer_free(&words);
    /* The machine may simply have a GPU, which a CPU job has no use for. */
    const struct run_record *about = RECORD_ONLY(&node->records, run);
    bool was_meant = unused.working || unused.reach == JOB_WAS_ON_IT || node->source || about->gpus_were_named ||
                     about->scheduler.name;
    finding->priority = (double)unused.idle / (double)(unused.idle + unused.working);
    finding->severity = was_meant ? SEVERITY_WARNING : SEVERITY_INFO;
    finding->most_gain = was_meant ? finding->priority * seen->timeline.seconds : 0;
    finding->evidence.gpu_indexes = indexes;
    finding->evidence.unused_gpus = (double)unused.idle;
    finding->evidence.working_gpus = (double)unused.working;
    advise(seen, finding, &unused);
}
