#include "analysis/slurm/advice.h"

#include "analysis/rules/rule.h"
#include "analysis/slurm/options.h"
#include "analysis/slurm/use.h"
#include "base/text.h"

#include <math.h>

#define MIN_SPARE_SECONDS 120.0
/* CPU counters move in steps, so one busy thread can show a peak of a little over 1. */
#define PEAK_CPU_NOISE 0.15
#define MEAN_CPU_NOISE 0.02
/* If more than both of these passed before the command, that was other work, and no mere start of a script. */
#define OTHER_WORK_SECONDS 120.0
#define OTHER_WORK_SHARE 0.2
#define UNCHANGED "as before"

struct advice {
    struct summary_slurm *slurm;
    const struct slurm_job *job;
    bool is_whole, may_lower_memory;
    struct slurm_wanted wanted;
    const char *reasons[REQUEST_COUNT]; /* Each resource that has one gets an item. */
};

static bool may_lower(const struct advice *advice, struct figure used)
{
    return advice->is_whole && used.quality <= QUALITY_ESTIMATED;
}

/* Gives what a job that waited for memory is thought to need, which its peak does not show, or NAN for any other. */
static double memory_lacked(const struct slurm_job *job)
{
    double most = NAN;
    ARRAY_EACH (finding, job->summary->findings)
        most = fmax(most, finding->evidence.suggested_memory_bytes);
    return most;
}

static bool need_is_hidden(const struct slurm_job *job, enum resource resource)
{
    ARRAY_EACH (finding, job->summary->findings)
        if (rule_of(finding)->hides_need_for == resource)
            return true;
    return false;
}

/* Gives the share of the CPU time that the busiest task had. */
static double busiest_share(const struct slurm_job *job, double tasks)
{
    const struct summary *summary = job->summary;
    size_t parts = job->is_launched ? summary->ranks.count : summary->nodes.count;
    double most = 0, total = 0;
    for (size_t i = 0; i < parts; i++) {
        struct figure cpu =
            job->is_launched ? summary->ranks.items[i].cpu_seconds : summary->nodes.items[i].job.cpu_seconds;
        most = fmax(most, cpu.value);
        total += fmax(cpu.value, 0);
    }
    return total > 0 ? fmin(most / total * (double)parts / tasks, 1) : 1 / tasks;
}

static void want_tasks(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    double processes = job->summary->job.peak_processes.value;
    bool has_spare_tasks = !job->is_launched && job->nodes == 1 && processes >= 1 && processes < job->tasks;
    /* On whole nodes, mpirun starts a rank for each CPU. With fewer CPUs and no more tasks it would start fewer. */
    bool has_more_ranks = job->ranks > job->tasks && job->ranks <= job->cpus;
    if (!has_spare_tasks && !has_more_ranks)
        return;
    advice->wanted.tasks = has_more_ranks ? job->ranks : processes;
    advice->reasons[REQUEST_TASKS] = has_more_ranks ? "one for each rank" : "the most processes that it had";
}

static void want_cpus(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    struct figure peak = advice->slurm->used.cpus;
    const struct summary_finding *starved = summary_finding_of(job->summary, RULE_GPU_STARVED_CPU);
    if (!(job->tasks >= 1))
        return;
    advice->reasons[REQUEST_CPUS] = starved ? "see the finding gpu_starved_cpu" : UNCHANGED;
    if (starved) {
        double needed = starved->evidence.needed_cores;
        advice->wanted.node_cpus = needed > job->node_cpus ? needed : NAN;
        /* More loaders take more memory. */
        advice->may_lower_memory &= isnan(advice->wanted.node_cpus);
        return;
    }
    bool lowers = may_lower(advice, peak) && !need_is_hidden(job, RESOURCE_CPU);
    /* Fewer CPUs would also mean less memory, where the request for that has to stay as it is. */
    lowers &= !(job->memory_per_cpu > 0) || advice->may_lower_memory;
    if (lowers)
        want_tasks(advice);
    double tasks = either(advice->wanted.tasks, job->tasks);
    /* Where this command is only a part of the job, its own ranks are the tasks that used the CPUs. */
    double share = busiest_share(job, job->is_launched ? fmin(number_of(job->summary->run.world_size), tasks) : tasks);
    double needed = fmax(
        ceil(fmax(share * peak.value - PEAK_CPU_NOISE, share * job->summary->job.mean_cores.value - MEAN_CPU_NOISE)),
        1);
    if (!lowers && needed * tasks <= job->cpus)
        return;
    advice->wanted.node_cpus = needed * ceil(tasks / job->nodes);
    advice->reasons[REQUEST_CPUS] = "the peak, rounded up";
}

static void want_memory(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    double peak = advice->slurm->used.node_memory_bytes.value;
    bool was_killed =
        advice->slurm->end.cause == SLURM_END_OUT_OF_MEMORY || summary_finding_of(job->summary, RULE_OOM_KILLED);
    if (!advice->may_lower_memory && isnan(job->node_memory))
        return;
    double needed = was_killed ? 2 * fmax(job->node_memory, peak) : fmax(SLURM_MARGIN * peak, memory_lacked(job));
    bool is_kept = !advice->may_lower_memory && !(needed > job->node_memory);
    advice->wanted.node_memory = is_kept ? NAN : needed;
    advice->reasons[REQUEST_MEMORY] = is_kept                             ? UNCHANGED
                                      : was_killed                        ? "twice what ran out"
                                      : needed > SLURM_MARGIN * peak      ? "it waited for memory"
                                      : needed < SLURM_LEAST_MEMORY_BYTES ? "the minimum"
                                                                          : "the peak + 25%";
}

static void want_gpus(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    struct figure used = advice->slurm->used.gpus;
    if (!(job->gpus > 0) || !(job->nodes >= 1))
        return;
    double on_node = slurm_most_gpus_on_node(job), total = on_node * job->nodes;
    bool is_kept =
        used.value > job->gpus ? used.quality > QUALITY_ESTIMATED : !may_lower(advice, used) || total >= job->gpus;
    advice->wanted.node_gpus = is_kept ? NAN : on_node;
    advice->reasons[REQUEST_GPUS] = is_kept ? UNCHANGED : total ? "as many as it used" : "it used none";
}

static void want_time(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    struct figure used = advice->slurm->used.seconds;
    bool ran_out =
        advice->slurm->end.cause == SLURM_END_TIME_LIMIT || advice->slurm->end.cause == SLURM_END_TIME_LIMIT_WARNING;
    bool lowers = may_lower(advice, used);
    if (!lowers && isnan(job->time_limit))
        return;
    double needed = fmax(SLURM_MARGIN * used.value, used.value + MIN_SPARE_SECONDS);
    const char *reason = needed > SLURM_MARGIN * used.value ? "the time + 2 minutes" : "the time + 25%";
    /* The work must be done before --signal comes, since that ends most programs. */
    double lead = either(job->signal_lead, 0);
    needed += lead;
    if (lead > 0)
        reason = "the time, a margin and --signal's lead";
    if (ran_out) {
        needed = fmax(2 * job->time_limit, SLURM_MARGIN * used.value + lead);
        reason = "twice what ran out";
    } else if (!lowers && !(needed > job->time_limit)) {
        needed = NAN;
        reason = UNCHANGED;
    }
    advice->wanted.seconds = needed;
    advice->reasons[REQUEST_TIME] = reason;
}

static void put_plan(const struct advice *advice)
{
    static const enum slurm_resource resources[REQUEST_COUNT] = {
        [REQUEST_TASKS] = SLURM_FOR_TASKS, [REQUEST_CPUS] = SLURM_FOR_CPUS, [REQUEST_MEMORY] = SLURM_FOR_MEMORY,
        [REQUEST_GPUS] = SLURM_FOR_GPUS,   [REQUEST_TIME] = SLURM_FOR_TIME,
    };
    struct slurm_plan plan = slurm_plan_options(advice->job, &advice->wanted);
    for (size_t i = 0; i < REQUEST_COUNT; i++) {
        const struct slurm_part *part = &plan.of[i];
        const char *reason = part->reason ? part->reason : advice->reasons[i];
        if (resources[i] == SLURM_FOR_NOTHING || (!reason && !(part->is_changed && *part->options)))
            continue;
        struct summary_slurm_advice *item = summary_slurm_advice_init(ARRAY_PUSH(advice->slurm->next));
        item->resource = resources[i];
        item->amount = round_for_storage(part->amount);
        item->line = *part->options ? xformat("#SBATCH %s", part->options) : NULL;
        text_set(&item->reason, text_or(reason, UNCHANGED));
        text_set(&item->note, *part->note ? part->note : NULL);
    }
    advice->slurm->replaced_options = plan.replaced_options;
}

/* Says why the run does not show all that Slurm's job needs, or gives NULL. */
static const char *why_not_whole(const struct slurm_job *job, bool was_cut_short)
{
    const struct summary *summary = job->summary;
    double wall = summary->run.wall_seconds.value, before = slurm_job_seconds(job) - wall;
    if (job->node->kind != JOB_LAUNCHED)
        return "jobmeter did not start the job";
    if (was_cut_short || summary->run.timed_out || summary->run.stopped_for_hang ||
        summary_finding_of(job->summary, RULE_OOM_KILLED))
        return "the run may not have done all its work";
    if (integer_or(job->scheduler->restarts, 0) > 0)
        return "the job was requeued, and may have resumed its work";
    if (summary->missing_ranks.count || summary->job.cpu_seconds.quality > QUALITY_ESTIMATED)
        return "the figures are partial";
    if ((double)summary->nodes.count < job->nodes)
        return "the recording covers only some of the job's nodes";
    if (job->is_launched && number_of(summary->run.world_size) < job->tasks)
        return "the recording covers only some of the job's tasks";
    return before > fmax(OTHER_WORK_SECONDS, OTHER_WORK_SHARE * wall) ? "the job did other work before this command"
                                                                      : NULL;
}

bool slurm_may_lower_memory(const struct slurm_job *job, bool was_cut_short)
{
    return !why_not_whole(job, was_cut_short) && slurm_node_memory_used(job).quality <= QUALITY_ESTIMATED &&
           !need_is_hidden(job, RESOURCE_MEMORY) && isnan(memory_lacked(job));
}

void slurm_put_advice(struct summary_slurm *slurm, const struct slurm_job *job, bool was_cut_short)
{
    const char *why = why_not_whole(job, was_cut_short);
    struct advice advice = {slurm, job, !why, slurm_may_lower_memory(job, was_cut_short), SLURM_AS_BEFORE};
    text_set(&slurm->why_not_lower, why);
    /* Each part of a heterogeneous job has a request of its own. */
    if (integer_or(job->scheduler->components, 1) > 1 || isnan(job->cpus) || job->summary->run.state == RUN_RUNNING)
        return;
    want_cpus(&advice);
    want_memory(&advice);
    want_gpus(&advice);
    want_time(&advice);
    put_plan(&advice);
}
