#include "analysis/slurm/plan.h"

#include "analysis/slurm/use.h"
#include "base/text.h"
#include "base/units.h"
#include "model/tres.h"

#include <stdio.h>
#include <string.h>

/* Sites keep up to about a tenth of a node's memory for its system. */
#define USUAL_USABLE_MEMORY_SHARE 0.9

struct planning {
    const struct slurm_job *job;
    const struct slurm_wanted *wanted;
    struct slurm_plan *plan;
    const struct slurm_record *limits;
    const struct host_record *host;
    double nodes, node_tasks, node_gpus; /* These are for next time, on the fullest node. */
    bool has_whole_nodes;
};

static bool knows_partition(const struct planning *planning)
{
    return planning->limits->partition;
}

static void note_unknown_limit(struct slurm_part *part)
{
    size_t size = strlen(part->note);
    snprintf(part->note + size, sizeof(part->note) - size,
             "%sCheck that the partition allows this; its limit was not recorded.", size ? " " : "");
}

static void plan_counts(struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    const struct slurm_wanted *wanted = planning->wanted;
    struct slurm_part *of = planning->plan->of;
    double before = either(job->nodes, 1), tasks = either(job->tasks, before);
    double nodes = either(wanted->nodes, before), least = fmin(either(planning->limits->min_nodes, 0), before);
    if (nodes < least) {
        nodes = least;
        snprintf(of[REQUEST_NODES].note, sizeof(of->note),
                 "The partition takes no job of fewer than %.0f nodes (MinNodes), so try another.", least);
    }
    of[REQUEST_NODES].amount = nodes;
    of[REQUEST_NODES].is_changed = !isnan(wanted->nodes);
    of[REQUEST_TASKS].amount = either(wanted->tasks, fmin(tasks, ceil(tasks / before) * nodes));
    of[REQUEST_TASKS].is_changed = of[REQUEST_TASKS].amount != tasks;
    double gpus = job->gpus > 0 ? fmin(job->gpus, ceil(job->gpus / before) * nodes) : job->gpus;
    /* Nothing tells which of several types to do without. */
    if (!job->has_several_gpu_types || wanted->node_gpus == 0)
        gpus = either(wanted->node_gpus * nodes, gpus);
    else if (!isnan(wanted->node_gpus))
        of[REQUEST_GPUS].reason = "as before, since they are of several types";
    of[REQUEST_GPUS].amount = gpus;
    of[REQUEST_GPUS].is_changed = !isnan(gpus) && gpus != job->gpus;
    planning->nodes = nodes;
    planning->node_tasks = fmax(ceil(of[REQUEST_TASKS].amount / nodes), 1);
    planning->node_gpus = gpus > 0 ? ceil(gpus / nodes) : 0;
}

static void plan_whole_nodes(struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    planning->plan->leaves_whole_nodes = job->is_exclusive && planning->wanted->node_cpus < job->node_cpus;
    planning->has_whole_nodes =
        (job->is_exclusive && !planning->plan->leaves_whole_nodes) || planning->wanted->whole_nodes;
    if (planning->wanted->whole_nodes && !knows_partition(planning))
        note_unknown_limit(&planning->plan->of[REQUEST_PLACE]);
    /* Slurm multiplies an amount for each GPU by all that the node brings. */
    if (planning->has_whole_nodes && planning->node_gpus > 0)
        planning->node_gpus = fmax(planning->node_gpus, job->node_gpus);
}

/* A job that begins to take whole nodes gets an unknown number. */
static bool has_known_gpus(const struct planning *planning)
{
    return planning->node_gpus > 0 && !planning->wanted->whole_nodes;
}

static bool loses_memory_per_gpu(const struct planning *planning)
{
    return planning->job->has_memory_per_gpu && !has_known_gpus(planning);
}

/* What the job had can be had again, whatever the limits say: a QOS can lift them. */
static double most_cpus(const struct planning *planning)
{
    double threads = planning->job->answer->threads_per_core;
    double usable_share = fmin(threads / planning->limits->node_threads_per_core, 1);
    double all =
        fmin(either(planning->limits->node_cpus, planning->host->cpu_count), planning->limits->max_cpus_per_node);
    return either(floor(fmax(all, planning->job->node_cpus) * usable_share), INFINITY);
}

struct memory_ceiling {
    double bytes;
    const char *reason;
    bool is_guessed;
};

static struct memory_ceiling most_memory(const struct planning *planning, double cpus)
{
    double of_node = planning->limits->node_memory_bytes;
    struct memory_ceiling most = {
        either(of_node, either(USUAL_USABLE_MEMORY_SHARE * planning->host->memory_total_bytes, INFINITY)),
        isnan(of_node) ? "nearly all that a node has" : "all that a node has", isnan(of_node)};
    if (planning->limits->max_memory_per_node_bytes < most.bytes)
        most = (struct memory_ceiling){planning->limits->max_memory_per_node_bytes, "the most allowed (MaxMemPerNode)"};
    if (planning->limits->max_memory_per_cpu_bytes * cpus < most.bytes)
        most = (struct memory_ceiling){planning->limits->max_memory_per_cpu_bytes * cpus,
                                       "the most allowed (MaxMemPerCPU)"};
    /* Slurm does not hold --mem-per-gpu to all of these limits, so what the job had proves nothing for --mem. */
    most.bytes = floor(fmax(most.bytes, loses_memory_per_gpu(planning) ? 0 : planning->job->node_memory) / MIB) * MIB;
    return most;
}

/* Rounds up to a request that also leaves room for the batch script and Slurm's own processes. */
static double rounded_memory(double bytes)
{
    double step = bytes > 4 * GIB ? GIB : 64 * MIB;
    return ceil(fmax(bytes, SLURM_LEAST_MEMORY_BYTES) / step) * step;
}

/* Gives what a node must get, or NAN if that is unknown. */
static double needed_memory(const struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    if (!isnan(planning->wanted->node_memory))
        return rounded_memory(planning->wanted->node_memory);
    return planning->wanted->may_lower_memory
               ? fmin(rounded_memory(SLURM_MARGIN * slurm_node_memory_used(job).value), job->node_memory)
               : job->node_memory;
}

/* Slurm checks a request for the GPUs of all its sockets, although a job with few CPUs gets only those of one. */
static double counted_gpus(const struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    double of_sockets = tres_gpus(job->tres.per_socket).count * job->answer->sockets_per_node;
    return planning->node_gpus * fmax(of_sockets / job->node_gpus, 1);
}

/* Slurm would add these CPUs itself, but in a way that can ask for more than a node has. */
static void add_cpus_for_memory(const struct planning *planning, double units, double most)
{
    struct slurm_part *cpus = &planning->plan->of[REQUEST_CPUS];
    double needed = needed_memory(planning), per_cpu = planning->limits->max_memory_per_cpu_bytes;
    if (isnan(needed) || isnan(per_cpu))
        return;
    double each = fmin(ceil(fmin(needed, most_memory(planning, most * units).bytes) / per_cpu / units), most);
    bool has_enough = !cpus->is_changed && (planning->job->is_exclusive || each * units <= planning->job->node_cpus);
    if (has_enough || each <= cpus->each)
        return;
    cpus->each = each;
    cpus->is_changed = true;
    cpus->reason = "for the memory (MaxMemPerCPU)";
    text_copy(cpus->note, sizeof(cpus->note), "MaxMemPerCPU gives that memory to no fewer CPUs.");
}

static double cpus_before(const struct slurm_job *job, bool was_per_gpu)
{
    double per_gpu = either(job->scheduler->cpus_per_gpu, floor(job->node_cpus / job->node_gpus));
    return was_per_gpu ? per_gpu : job->cpus_per_task;
}

static void plan_cpus(const struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    struct slurm_part *of = planning->plan->of, *cpus = &of[REQUEST_CPUS];
    bool was_per_gpu = job->has_cpus_per_gpu && job->gpus > 0, is_per_gpu = was_per_gpu && has_known_gpus(planning);
    double units = is_per_gpu ? planning->node_gpus : planning->node_tasks;
    double most = fmax(floor(most_cpus(planning) / (is_per_gpu ? counted_gpus(planning) : units)), 1);
    double wanted = planning->wanted->node_cpus, needed = fmax(either(wanted, job->node_cpus), planning->node_tasks);
    cpus->unit = is_per_gpu ? PER_GPU : PER_TASK;
    cpus->is_changed = !isnan(wanted) || (was_per_gpu && (!is_per_gpu || planning->node_gpus != job->node_gpus));
    cpus->each = cpus->is_changed ? fmin(ceil(needed / units), most) : cpus_before(job, was_per_gpu);
    if (wanted > most * units) {
        cpus->reason = "all that a node can give";
        snprintf(cpus->note, sizeof(cpus->note), "A node here gives it only %.0f CPUs, so %.0f take a larger one.",
                 most * units, wanted);
    }
    if (wanted > job->node_cpus && !knows_partition(planning)) {
        note_unknown_limit(cpus);
    }
    add_cpus_for_memory(planning, units, most);
    double all_units = is_per_gpu ? units * planning->nodes : of[REQUEST_TASKS].amount;
    cpus->amount = cpus->is_changed || of[REQUEST_TASKS].is_changed ? cpus->each * all_units : job->cpus;
}

/* Counts the CPUs that share the measured memory, and those that Slurm may count on a node. The first is less where
 * the fullest node has few tasks. The second is more where Slurm gives whole cores. */
static void count_node_cpus(const struct planning *planning, double *least, double *most)
{
    const struct slurm_job *job = planning->job;
    const struct slurm_part *of = planning->plan->of, *cpus = &of[REQUEST_CPUS];
    double threads = either(planning->limits->node_threads_per_core, 1);
    double units = cpus->unit == PER_GPU ? planning->node_gpus : planning->node_tasks;
    bool is_new = cpus->is_changed || of[REQUEST_TASKS].is_changed;
    *least = *most = either(job->node_cpus, cpus->each * units);
    if (planning->has_whole_nodes) {
        *least = *most = fmax(*most, planning->wanted->whole_nodes ? most_cpus(planning) : 0);
    } else if (is_new) {
        *least = cpus->each * (cpus->unit == PER_GPU ? units : fmin(slurm_tasks_sharing_peak(job), units));
        *most = ceil(cpus->each / threads) * threads * units;
    }
}

/* `within_reach` is the job's part of the ceiling, where Slurm counts more CPUs or GPUs than the job gets. */
static void explain_more_memory(const struct planning *planning, const struct memory_ceiling *ceiling,
                                double within_reach)
{
    struct slurm_part *memory = &planning->plan->of[REQUEST_MEMORY];
    double wanted = planning->wanted->node_memory;
    bool has_limit = fmax(planning->limits->max_memory_per_node_bytes, planning->limits->max_memory_per_cpu_bytes) > 0;
    if (needed_memory(planning) > within_reach) {
        memory->reason = ceiling->reason;
        /* A request for 0 gets all that a node has, however much that is. */
        if (ceiling->is_guessed && !has_limit)
            *memory = (struct slurm_part){NAN, 0, PER_NODE, true, "all that a node has"};
    }
    if (wanted > (isnan(memory->amount) ? planning->host->memory_total_bytes : within_reach))
        snprintf(memory->note, sizeof(memory->note),
                 "It may need %s on a node, which is more than it can get here. Use a partition that gives more, "
                 "spread the work over more nodes, or hold less in memory.",
                 format_bytes(wanted).text);
    if (needed_memory(planning) > planning->job->node_memory && !knows_partition(planning))
        note_unknown_limit(memory);
}

static void plan_memory(struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    struct slurm_part *memory = &planning->plan->of[REQUEST_MEMORY];
    enum slurm_unit unit_before = job->memory_per_cpu > 0 ? PER_CPU : job->has_memory_per_gpu ? PER_GPU : PER_NODE;
    bool loses_unit = loses_memory_per_gpu(planning);
    memory->unit = loses_unit ? PER_NODE : unit_before;
    double least_cpus, node_cpus, needed = needed_memory(planning);
    count_node_cpus(planning, &least_cpus, &node_cpus);
    double least = memory->unit == PER_CPU ? least_cpus : memory->unit == PER_GPU ? planning->node_gpus : 1;
    double most = memory->unit == PER_CPU ? node_cpus : memory->unit == PER_GPU ? counted_gpus(planning) : 1;
    struct memory_ceiling ceiling = most_memory(planning, node_cpus);
    double before = unit_before == PER_CPU   ? job->memory_per_cpu
                    : unit_before == PER_GPU ? job->node_memory / job->node_gpus
                                             : job->node_memory;
    bool has_too_few_cpus = memory->unit != PER_CPU && planning->plan->of[REQUEST_CPUS].is_changed &&
                            before * least > planning->limits->max_memory_per_cpu_bytes * node_cpus;
    bool still_fits =
        !loses_unit && !has_too_few_cpus && !(before * least < needed) && !(before * most > ceiling.bytes);
    memory->is_changed = !isnan(planning->wanted->node_memory) || (!still_fits && !isnan(needed));
    memory->each =
        memory->is_changed ? fmin(ceil(needed / least / MIB), floor(ceiling.bytes / most / MIB)) * MIB : before;
    if (memory->is_changed && memory->unit == PER_CPU)
        memory->each = fmin(memory->each, fmax(either(planning->limits->max_memory_per_cpu_bytes, INFINITY), before));
    memory->amount = memory->each * least;
    if (memory->is_changed && (!(needed <= job->node_memory) || needed > ceiling.bytes))
        explain_more_memory(planning, &ceiling, floor(ceiling.bytes / most / MIB) * MIB * least);
}

/* For a --mem-per-cpu above MaxMemPerCPU, Slurm multiplies the CPUs and divides the memory, and shows only the result.
 * So the script may have other figures than the job, and neither option can be changed alone. */
static void tie_cpus_to_memory(const struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    struct slurm_part *cpus = &planning->plan->of[REQUEST_CPUS], *memory = &planning->plan->of[REQUEST_MEMORY];
    bool may_be_divided = knows_partition(planning)
                              ? 2 * job->memory_per_cpu > planning->limits->max_memory_per_cpu_bytes
                              : job->memory_per_cpu > 0;
    if (may_be_divided && job->cpus_per_task > 1 &&
        (cpus->is_changed || memory->is_changed || planning->wanted->whole_nodes))
        cpus->is_changed = memory->is_changed = true;
}

static void plan_time(const struct planning *planning)
{
    const struct slurm_job *job = planning->job;
    struct slurm_part *time = &planning->plan->of[REQUEST_TIME];
    double wanted = planning->wanted->seconds, allowed = planning->limits->max_time_seconds;
    time->is_changed = !isnan(wanted);
    time->amount = 60 * ceil(either(wanted, job->time_limit) / 60);
    /* A job that had more has a QOS that lifts the limit. */
    if (time->amount > allowed && !(job->time_limit > allowed)) {
        snprintf(
            time->note, sizeof(time->note),
            "It may need %s, which is more than the partition allows. Use one that allows more, or save checkpoints "
            "and chain jobs with --dependency=afterany:JOB.",
            format_duration(time->amount).text);
        time->amount = allowed;
        time->reason = "the most allowed (MaxTime)";
    } else if (wanted > job->time_limit && (!knows_partition(planning) || wanted > allowed)) {
        note_unknown_limit(time);
    }
}

struct slurm_plan slurm_plan_amounts(const struct slurm_job *job, const struct slurm_wanted *wanted)
{
    struct slurm_plan plan = {0};
    struct planning planning = {job, wanted, &plan, job->limits, &job->summary->nodes.items[0].system};
    plan_counts(&planning);
    plan_whole_nodes(&planning);
    plan_cpus(&planning);
    plan_memory(&planning);
    tie_cpus_to_memory(&planning);
    plan_time(&planning);

    return plan;
}
