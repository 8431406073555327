/* The #SBATCH lines for next time. None is below what was used, and only a whole run lowers a request. */
#include "analysis/slurm/plan.h"
#include "base/json.h"
#include "base/text.h"

#include <math.h>

#define MIN_SPARE_SECONDS 120.0
/* CPU counters move in steps, so one busy thread can show a peak of a little over 1. */
#define PEAK_CPU_NOISE 0.15
#define MEAN_CPU_NOISE 0.02
/* More than both before the command is other work, and no mere start of a script. */
#define OTHER_WORK_SECONDS 120.0
#define OTHER_WORK_SHARE 0.2
#define UNCHANGED "as before"

struct advice {
    struct section slurm;
    const struct slurm_job *job;
    bool is_whole, may_lower_memory;
    struct slurm_wanted wanted;
    const char *reasons[REQUEST_COUNT]; /* Each resource that has one gets an item. */
};

static struct figure use_of(const struct advice *advice, const char *key)
{
    return summary_figure(advice->job->summary, "/slurm/used/%s", key);
}

static bool may_lower(const struct advice *advice, struct figure used)
{
    return advice->is_whole && used.quality <= QUALITY_ESTIMATED;
}

/* What a job that waited for memory is thought to need, which its peak does not show. It is NAN for any other. */
static double memory_lacked(const struct slurm_job *job)
{
    size_t index;
    json_t *finding;
    double most = NAN;
    json_array_foreach (json_object_get(job->summary, "findings"), index, finding)
        most = fmax(most, json_number_at(finding, "evidence/suggested_memory_bytes"));
    return most;
}

static bool ended_by(const struct advice *advice, const char *cause)
{
    return text_equal(json_text_at(advice->slurm.object, "end/cause", NULL), cause);
}

/* The share of the CPU time that the busiest task had. */
static double busiest_share(const struct slurm_job *job, double tasks)
{
    const char *key = job->is_launched ? "cpu_seconds" : "job/cpu_seconds";
    size_t index;
    json_t *part, *parts = json_object_get(job->summary, job->is_launched ? "ranks" : "nodes");
    double most = 0, total = 0;
    json_array_foreach (parts, index, part) {
        most = fmax(most, json_number_at(part, key));
        total += fmax(json_number_at(part, key), 0);
    }
    return total > 0 ? fmin(most / total * (double)json_array_size(parts) / tasks, 1) : 1 / tasks;
}

static void want_tasks(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    double processes = json_number_at(job->summary, "job/peak_processes");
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
    struct figure peak = use_of(advice, "cpus");
    const json_t *starved = slurm_finding(job, "gpu_starved_cpu");
    if (!(job->tasks >= 1))
        return;
    advice->reasons[REQUEST_CPUS] = starved ? "see the finding gpu_starved_cpu" : UNCHANGED;
    if (starved) {
        double needed = json_number_at(starved, "evidence/needed_cores");
        advice->wanted.node_cpus = needed > job->node_cpus ? needed : NAN;
        /* More loaders take more memory. */
        advice->may_lower_memory &= isnan(advice->wanted.node_cpus);
        return;
    }
    /* A job that waited for CPUs, or for too few loaders, would have used more. */
    bool lowers =
        may_lower(advice, peak) && !slurm_finding(job, "cpu_contended") && !slurm_finding(job, "loader_bound");
    /* Fewer CPUs would also mean less memory, where the request for that has to stay as it is. */
    lowers &= !(job->memory_per_cpu > 0) || advice->may_lower_memory;
    if (lowers)
        want_tasks(advice);
    double tasks = either(advice->wanted.tasks, job->tasks);
    /* Where this command is only a part of the job, its own ranks are the tasks that used the CPUs. */
    double share =
        busiest_share(job, job->is_launched ? fmin(json_number_at(job->summary, "run/world_size"), tasks) : tasks);
    double needed = fmax(ceil(fmax(share * peak.value - PEAK_CPU_NOISE,
                                   share * json_number_at(job->summary, "job/mean_cores") - MEAN_CPU_NOISE)),
                         1);
    if (!lowers && needed * tasks <= job->cpus)
        return;
    advice->wanted.node_cpus = needed * ceil(tasks / job->nodes);
    advice->reasons[REQUEST_CPUS] = "the peak, rounded up";
}

static void want_memory(struct advice *advice)
{
    const struct slurm_job *job = advice->job;
    double peak = use_of(advice, "node_memory_bytes").value;
    bool was_killed = ended_by(advice, "out_of_memory") || slurm_finding(job, "oom_killed");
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
    struct figure used = use_of(advice, "gpus");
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
    struct figure used = use_of(advice, "seconds");
    bool ran_out = ended_by(advice, "time_limit") || ended_by(advice, "time_limit_warning");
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
    static const char *const names[REQUEST_COUNT] = {[REQUEST_TASKS] = "tasks",
                                                     [REQUEST_CPUS] = "cpus",
                                                     [REQUEST_MEMORY] = "node_memory_bytes",
                                                     [REQUEST_GPUS] = "gpus",
                                                     [REQUEST_TIME] = "seconds"};
    struct slurm_plan plan = slurm_plan(advice->job, &advice->wanted);
    for (size_t i = 0; i < REQUEST_COUNT; i++) {
        const struct slurm_part *part = &plan.of[i];
        const char *reason = part->reason ? part->reason : advice->reasons[i];
        if (!names[i] || (!reason && !(part->is_changed && *part->options)))
            continue;
        json_t *item = section_append(advice->slurm, "next").object;
        json_put_text(item, "resource", names[i]);
        json_put_number(item, "amount", part->amount);
        json_put(item, "line", *part->options ? json_textf("#SBATCH %s", part->options) : NULL);
        json_put_text(item, "reason", reason ? reason : UNCHANGED);
        json_put_text(item, "note", *part->note ? part->note : NULL);
    }
    json_put(advice->slurm.object, "replaced_options", plan.replaced_options);
}

/* Why the run does not show all that Slurm's job needs, or NULL. */
static const char *why_not_whole(const struct slurm_job *job, bool was_cut_short)
{
    const json_t *summary = job->summary;
    double wall = json_number_at(summary, "run/wall_seconds"), before = slurm_job_seconds(job) - wall;
    if (job->node->kind != JOB_LAUNCHED)
        return "jobmeter did not start the job";
    if (was_cut_short || json_true_at(summary, "run/timed_out") || slurm_finding(job, "oom_killed"))
        return "the run may not have done all its work";
    if (json_int_at(job->scheduler, "restarts", 0) > 0)
        return "the job was requeued, and may have resumed its work";
    if (json_array_size(json_object_get(summary, "missing_ranks")) ||
        summary_figure(summary, "/job/cpu_seconds").quality > QUALITY_ESTIMATED)
        return "the figures are partial";
    if ((double)json_array_size(json_object_get(summary, "nodes")) < job->nodes)
        return "the recording covers only some of the job's nodes";
    if (job->is_launched && json_number_at(summary, "run/world_size") < job->tasks)
        return "the recording covers only some of the job's tasks";
    return before > fmax(OTHER_WORK_SECONDS, OTHER_WORK_SHARE * wall) ? "the job did other work before this command"
                                                                      : NULL;
}

bool slurm_may_lower_memory(const struct slurm_job *job, bool was_cut_short)
{
    return !why_not_whole(job, was_cut_short) && slurm_node_memory_used(job).quality <= QUALITY_ESTIMATED &&
           !slurm_finding(job, "memory_growth") && !slurm_finding(job, "swapping") && isnan(memory_lacked(job));
}

void slurm_put_advice(struct section slurm, const struct slurm_job *job, bool was_cut_short)
{
    const char *why = why_not_whole(job, was_cut_short);
    struct advice advice = {slurm, job, !why, slurm_may_lower_memory(job, was_cut_short), SLURM_AS_BEFORE};
    json_put_text(slurm.object, "why_not_lower", why);
    json_child_array(slurm.object, "next");
    json_child_array(slurm.object, "replaced_options");
    /* Each part of a heterogeneous job has a request of its own. */
    if (json_int_at(job->scheduler, "components", 1) > 1 || isnan(job->cpus) ||
        text_equal(json_text_at(job->summary, "run/state", ""), "running"))
        return;
    want_cpus(&advice);
    want_memory(&advice);
    want_gpus(&advice);
    want_time(&advice);
    put_plan(&advice);
}
