/* The job as a scheduler's variables describe it. A field is unknown where they say nothing. */
#include "base/environment.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/launch/slurm_task.h"
#include "capture/metadata.h"
#include "model/names.h"
#include "model/tres.h"

#include <math.h>
#include <string.h>

#define LONGEST_HOST_LIST 65536
/* Slurm numbers its own steps, such as salloc's shell, from here up. */
#define FIRST_SPECIAL_STEP 0xfffffff0U
/* The end time of a job without a limit is a year away. */
#define NO_LIMIT_SECONDS (365 * 86400.0)

/* These options conflict with a request in other terms. Those for GPUs can name a type. */
static const struct {
    const char *variable, *option;
} options[] = {
    {"SLURM_CPUS_PER_GPU", "--cpus-per-gpu"},
    {"SLURM_MEM_PER_GPU", "--mem-per-gpu"},
    {"SLURM_GPUS", "--gpus"},
    {"SLURM_GPUS_PER_NODE", "--gpus-per-node"},
    {"SLURM_GPUS_PER_TASK", "--gpus-per-task"},
    {"SLURM_GPUS_PER_SOCKET", "--gpus-per-socket"},
    {"SLURM_NTASKS_PER_NODE", "--ntasks-per-node"},
    {"SLURM_NTASKS_PER_GPU", "--ntasks-per-gpu"},
};

static double number_in(const char *variable)
{
    double number;
    const char *text = getenv(variable);
    return text && parse_number(text, &number) && number >= 0 ? number : NAN;
}

static char *text_in(const char *variable, size_t longest)
{
    const char *text = environment_text(variable);
    return text && strlen(text) <= longest ? xstrdup(text) : NULL;
}

/* Reads a list such as "8(x2),4". Unlike most of the variables, it describes the whole job in a step too. */
static void read_cpus(struct scheduler *scheduler, const char *list)
{
    double nodes = 0, total = 0, most = 0;
    for (uint64_t cpus; list && scan_u64(&list, &cpus); list += *list == ',') {
        uint64_t times = 1;
        if (text_starts_with(list, "(x") && (list += 2, !scan_u64(&list, &times) || *list++ != ')'))
            return;
        nodes += (double)times;
        total += (double)cpus * (double)times;
        most = fmax(most, (double)cpus);
    }
    if (!list || *list || !total)
        return;
    scheduler->nodes = nodes;
    scheduler->cpus = total;
    scheduler->most_cpus_on_node = most;
}

static void read_options(struct scheduler *scheduler)
{
    ARRAY_RESERVE(scheduler->options, COUNT_OF(options));
    struct tres_gpus gpus = tres_gpus_per_task();
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = environment_text(options[i].variable);
        if (value)
            name_list_add(&scheduler->options, options[i].option);
        if (value && !*gpus.type && text_starts_with(options[i].option, "--gpus"))
            gpus = tres_gpus_of_option(value);
    }
    if (*gpus.type)
        text_set(&scheduler->gpu_type, gpus.type);
    scheduler->tres_per_task = text_in("SLURM_TRES_PER_TASK", 255);
}

static void read_slurm(struct scheduler *scheduler)
{
    scheduler->array_job_id = text_in("SLURM_ARRAY_JOB_ID", 100);
    scheduler->array_task_id = text_in("SLURM_ARRAY_TASK_ID", 100);
    scheduler->partition = text_in("SLURM_JOB_PARTITION", 100);
    scheduler->hosts = text_in("SLURM_JOB_NODELIST", LONGEST_HOST_LIST);
    scheduler->node_name = text_in("SLURMD_NODENAME", 255);
    scheduler->restarts = integer_of(number_in("SLURM_RESTART_COUNT"));
    scheduler->components = integer_of(number_in("SLURM_HET_SIZE"));
    scheduler->nodes = number_in("SLURM_JOB_NUM_NODES");
    read_cpus(scheduler, getenv("SLURM_JOB_CPUS_PER_NODE"));
    /* In a step, such as the one in which mpirun starts its daemons, the number of tasks is the step's. */
    if (number_in("SLURM_STEP_ID") < FIRST_SPECIAL_STEP && !slurm_task_is_batch_script())
        scheduler->step = number_in("SLURM_STEP_ID");
    else
        scheduler->tasks = number_in("SLURM_NTASKS");
    scheduler->cpus_per_task = number_in("SLURM_CPUS_PER_TASK");
    scheduler->cpus_per_gpu = number_in("SLURM_CPUS_PER_GPU");
    scheduler->memory_per_node_bytes = number_in("SLURM_MEM_PER_NODE") * MIB;
    scheduler->memory_per_cpu_bytes = number_in("SLURM_MEM_PER_CPU") * MIB;
    scheduler->memory_per_gpu_bytes = number_in("SLURM_MEM_PER_GPU") * MIB;
    scheduler->gpus_on_node = number_in("SLURM_GPUS_ON_NODE");
    read_options(scheduler);
    double start = number_in("SLURM_JOB_START_TIME"), limit = number_in("SLURM_JOB_END_TIME") - start;
    scheduler->started_unix = start;
    scheduler->time_limit_seconds = limit > 0 && limit < NO_LIMIT_SECONDS ? limit : NAN;
}

void metadata_read_scheduler(struct scheduler *scheduler)
{
    /* `sign` is a second variable, for an id whose name other software uses too. */
    static const struct {
        const char *name, *job_id, *sign;
    } schedulers[] = {
        {SCHEDULER_SLURM, "SLURM_JOB_ID", NULL}, {"pbs", "PBS_JOBID", NULL},    {"lsf", "LSB_JOBID", NULL},
        {"flux", "FLUX_JOB_ID", NULL},           {"sge", "JOB_ID", "SGE_ROOT"}, {"oar", "OAR_JOB_ID", NULL},
    };
    scheduler_init(scheduler);
    for (size_t i = 0; i < COUNT_OF(schedulers) && !scheduler->exists; i++) {
        const char *id = getenv(schedulers[i].job_id);
        if (!id || !*id || (schedulers[i].sign && !getenv(schedulers[i].sign)))
            continue;
        scheduler->exists = true;
        text_set(&scheduler->name, schedulers[i].name);
        text_setf(&scheduler->job_id, "%.*s", TEXT_AT_MOST(100, id));
        if (text_equal(schedulers[i].name, SCHEDULER_SLURM))
            read_slurm(scheduler);
    }
}

void metadata_adopt_slurm_job(const struct buffer *variables)
{
    static const char *const names[] = {
        "SLURM_JOB_ID",        "SLURM_ARRAY_JOB_ID",      "SLURM_ARRAY_TASK_ID", "SLURM_JOB_PARTITION",
        "SLURM_JOB_NODELIST",  "SLURMD_NODENAME",         "SLURM_RESTART_COUNT", "SLURM_HET_SIZE",
        "SLURM_JOB_NUM_NODES", "SLURM_JOB_CPUS_PER_NODE", "SLURM_STEP_ID",       "SLURM_NTASKS",
        "SLURM_CPUS_PER_TASK", "SLURM_MEM_PER_NODE",      "SLURM_MEM_PER_CPU",   "SLURM_GPUS_ON_NODE",
        "SLURM_TRES_PER_TASK", "SLURM_JOB_START_TIME",    "SLURM_JOB_END_TIME",  NULL,
    };
    environment_adopt(variables, names);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        environment_adopt(variables, (const char *const[]){options[i].variable, NULL});
}
