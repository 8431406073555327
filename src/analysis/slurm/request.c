#include "analysis/slurm/request.h"

#include "base/text.h"
#include "model/names.h"
#include "model/ranks.h"
#include "model/tres.h"

#include <math.h>

/* The controller's answer counts before the variable. */
#define STATED(job, member) either((job)->answer->member, (job)->scheduler->member)
/* This one takes even an unknown value from the controller, if that has answered. */
#define ANSWERED(job, member) ((job)->answer->exists ? (job)->answer->member : (job)->scheduler->member)

/* A job that is being requeued has been reset, and describes its next attempt. */
static const struct slurm_record *describing_this_attempt(const struct slurm_job *job, const char *id)
{
    const struct slurm_record *answer = RECORD_GET(&job->node->records, slurm, id);
    return integer_or(answer->restarts, -1) == integer_or(job->scheduler->restarts, 0)
               ? answer
               : RECORD_GET(&job->node->records, slurm, NULL);
}

bool slurm_was_given(const struct slurm_job *job, const char *option)
{
    return name_list_has(&job->scheduler->options, option);
}

bool slurm_was_written(const struct slurm_job *job, const char *option)
{
    return name_list_has(&job->answer->written_options, option);
}

/* The variable alone can come from a step's own option, and the controller's field alone from the site's default. */
static bool has_option_per_gpu(const struct slurm_job *job, const char *option, const char *list)
{
    return slurm_was_given(job, option) && (!job->tres.exists || list);
}

/* Gives the memory of the node that has the most. A request for 0 is one for all that a node has. */
static double node_memory(const struct slurm_job *job)
{
    double per_node = ANSWERED(job, memory_per_node_bytes);
    double per_gpu = job->scheduler->memory_per_gpu_bytes;
    if (job->memory_per_cpu > 0)
        return job->memory_per_cpu * job->node_cpus;
    if (job->has_memory_per_gpu && per_gpu * job->node_gpus > 0)
        return per_gpu * job->node_gpus;
    return per_node > 0 ? per_node : job->answer->memory_bytes / job->nodes;
}

static void read_gpus(struct slurm_job *job)
{
    const char *lists[] = {job->tres.per_job, job->tres.per_node, job->tres.per_socket, job->tres.per_task};
    job->gpus = either(job->answer->gpus, job->scheduler->gpus_on_node * job->nodes);
    job->node_gpus = fmax(ceil(job->gpus / job->nodes), job->is_exclusive ? job->scheduler->gpus_on_node : NAN);
    job->gpu_type = ANSWERED(job, gpu_type);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        job->has_several_gpu_types |= tres_gpus(lists[i]).has_several_types;
    job->has_cpus_per_gpu = has_option_per_gpu(job, "--cpus-per-gpu", job->tres.cpus_per);
    job->has_memory_per_gpu = has_option_per_gpu(job, "--mem-per-gpu", job->tres.memory_per);
}

/* Some recordings call any job of Slurm 26.05 exclusive. A whole node has at least a CPU for each pair of threads. */
static bool is_exclusive(const struct slurm_job *job)
{
    double of_host = RECORD_ONLY(&job->node->records, host)->cpu_count;
    return job->answer->exclusive && (job->tres.exists || !(job->node_cpus < 0.4 * of_host));
}

static void read_request(struct slurm_job *job)
{
    enum launcher_kind launcher = launch_of(job->node)->launcher;
    bool has_ranks = launcher == LAUNCHER_OPEN_MPI || launcher == LAUNCHER_MPICH || launcher == LAUNCHER_SLURM ||
                     launcher == LAUNCHER_PMIX;
    job->ranks = has_ranks ? number_of(job->summary->run.world_size) : NAN;
    job->is_launched = has_ranks || !isnan(job->scheduler->step);
    /* While a job ends, the controller counts only the nodes that it is still on. */
    job->nodes = either(job->scheduler->nodes, job->answer->nodes);
    job->cpus = either(job->scheduler->cpus, job->answer->cpus);
    job->cpus_per_task = either(STATED(job, cpus_per_task), 1);
    job->tasks = either(STATED(job, tasks), job->is_launched ? floor(job->cpus / job->cpus_per_task) : job->nodes);
    job->node_cpus = either(job->scheduler->most_cpus_on_node, ceil(job->cpus / job->nodes));
    job->is_exclusive = is_exclusive(job);
    read_gpus(job);
    job->memory_per_cpu = job->has_memory_per_gpu ? NAN : ANSWERED(job, memory_per_cpu_bytes);
    job->node_memory = node_memory(job);
}

bool slurm_read_job(struct slurm_job *job, const struct summary *summary, const struct run *run)
{
    *job = (struct slurm_job){.summary = summary, .node = run->nodes.items};
    ARRAY_EACH (node, run->nodes)
        if (node->records.of.slurm.count)
            job->node = node;
    job->scheduler = &RECORD_ONLY(&job->node->records, run)->scheduler;
    const struct slurm_record *first = describing_this_attempt(job, SLURM_AT_START);
    const struct slurm_record *later = describing_this_attempt(job, SLURM_AFTER_SIGNAL);
    job->after_signal = RECORD_GET(&job->node->records, slurm, SLURM_AFTER_SIGNAL);
    job->answer = first->exists ? first : later;
    job->tres =
        job->answer->tres.exists ? job->answer->tres : (struct slurm_tres){.per_task = job->scheduler->tres_per_task};
    job->limits = RECORD_GET(&job->node->records, slurm, SLURM_LIMITS);
    read_request(job);

    /* The limit can be changed while the job runs, and its clock stops when Slurm ends it. */
    job->time_limit = either(later->time_limit_seconds, STATED(job, time_limit_seconds));
    job->signal_lead = job->answer->signal_lead_seconds;
    const struct slurm_record *clock = isnan(later->run_seconds) ? first : later;
    double asked_after = clock->monotonic - job->node->origin;
    job->seconds_before =
        either(clock->run_seconds - asked_after, job->node->started_unix - job->scheduler->started_unix);
    return text_equal(job->scheduler->name, SCHEDULER_SLURM) && job->node->kind != JOB_MACHINE;
}

double slurm_job_seconds(const struct slurm_job *job)
{
    return fmax(job->seconds_before + job->node->seconds, job->summary->run.wall_seconds.value);
}

static const char *why_unstated(const struct slurm_job *job)
{
    const struct records *records = &job->node->records;
    const char *off = text_or(RECORD_GET(records, sensor, SENSOR_NAME_SLURM)->reason, "Slurm was not asked");
    return job->answer->exists ? "the job has none" : text_or(RECORD_FIRST(records, slurm)->problem, off);
}

void slurm_put_request(struct slurm_amounts *requested, const struct slurm_job *job)
{
    const char *why = why_unstated(job);
    requested->nodes = figure_or(job->nodes, why);
    requested->cpus = figure_or(job->cpus, why);
    requested->node_memory_bytes = figure_or(job->node_memory, why);
    if (!isnan(job->cpus) || !isnan(job->gpus))
        requested->gpus = figure_measured(isnan(job->cpus) ? job->gpus : fmax(job->gpus, 0));
    requested->seconds = figure_or(job->time_limit, why);
}
