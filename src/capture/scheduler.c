/* The job as a scheduler's variables describe it. A field is left out where they say nothing. */
#include "base/environment.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/launch/slurm_task.h"
#include "capture/metadata.h"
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

static void put_known(json_t *scheduler, const char *key, double value)
{
    if (!isnan(value))
        json_put_number(scheduler, key, value);
}

static void put_variable(json_t *scheduler, const char *key, const char *variable, size_t longest)
{
    const char *text = getenv(variable);
    if (text && *text && strlen(text) <= longest)
        json_put_text(scheduler, key, text);
}

/* Reads a list such as "8(x2),4". Unlike most of the variables, it describes the whole job in a step too. */
static void put_cpus(json_t *scheduler, const char *list)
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
    json_put_number(scheduler, "nodes", nodes);
    json_put_number(scheduler, "cpus", total);
    json_put_number(scheduler, "most_cpus_on_node", most);
}

static void put_options(json_t *scheduler)
{
    json_t *given = json_child_array(scheduler, "options");
    struct tres_gpus gpus = tres_gpus_per_task();
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *value = environment_text(options[i].variable);
        if (value)
            json_array_append_new(given, json_text(options[i].option));
        if (value && !*gpus.type && text_starts_with(options[i].option, "--gpus"))
            gpus = tres_gpus_of_option(value);
    }
    if (*gpus.type)
        json_put_text(scheduler, "gpu_type", gpus.type);
    put_variable(scheduler, "tres_per_task", "SLURM_TRES_PER_TASK", 255);
}

static void put_slurm(json_t *scheduler)
{
    put_variable(scheduler, "array_job_id", "SLURM_ARRAY_JOB_ID", 100);
    put_variable(scheduler, "array_task_id", "SLURM_ARRAY_TASK_ID", 100);
    put_variable(scheduler, "partition", "SLURM_JOB_PARTITION", 100);
    put_variable(scheduler, "hosts", "SLURM_JOB_NODELIST", LONGEST_HOST_LIST);
    put_variable(scheduler, "node_name", "SLURMD_NODENAME", 255);
    put_known(scheduler, "restarts", number_in("SLURM_RESTART_COUNT"));
    put_known(scheduler, "components", number_in("SLURM_HET_SIZE"));
    put_known(scheduler, "nodes", number_in("SLURM_JOB_NUM_NODES"));
    put_cpus(scheduler, getenv("SLURM_JOB_CPUS_PER_NODE"));
    /* In a step, such as the one in which mpirun starts its daemons, the number of tasks is the step's. */
    if (number_in("SLURM_STEP_ID") < FIRST_SPECIAL_STEP && !slurm_task_is_batch_script())
        json_put_number(scheduler, "step", number_in("SLURM_STEP_ID"));
    else
        put_known(scheduler, "tasks", number_in("SLURM_NTASKS"));
    put_known(scheduler, "cpus_per_task", number_in("SLURM_CPUS_PER_TASK"));
    put_known(scheduler, "cpus_per_gpu", number_in("SLURM_CPUS_PER_GPU"));
    put_known(scheduler, "memory_per_node_bytes", number_in("SLURM_MEM_PER_NODE") * MIB);
    put_known(scheduler, "memory_per_cpu_bytes", number_in("SLURM_MEM_PER_CPU") * MIB);
    put_known(scheduler, "memory_per_gpu_bytes", number_in("SLURM_MEM_PER_GPU") * MIB);
    put_known(scheduler, "gpus_on_node", number_in("SLURM_GPUS_ON_NODE"));
    put_options(scheduler);
    double start = number_in("SLURM_JOB_START_TIME"), limit = number_in("SLURM_JOB_END_TIME") - start;
    put_known(scheduler, "started_unix", start);
    put_known(scheduler, "time_limit_seconds", limit > 0 && limit < NO_LIMIT_SECONDS ? limit : NAN);
}

json_t *metadata_scheduler(void)
{
    /* `sign` is a second variable, for an id whose name other software uses too. */
    static const struct {
        const char *name, *job_id, *sign;
    } schedulers[] = {
        {"slurm", "SLURM_JOB_ID", NULL}, {"pbs", "PBS_JOBID", NULL},    {"lsf", "LSB_JOBID", NULL},
        {"flux", "FLUX_JOB_ID", NULL},   {"sge", "JOB_ID", "SGE_ROOT"}, {"oar", "OAR_JOB_ID", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        const char *id = getenv(schedulers[i].job_id);
        if (!id || !*id || (schedulers[i].sign && !getenv(schedulers[i].sign)))
            continue;
        json_t *scheduler =
            json_pack("{ssso}", "name", schedulers[i].name, "job_id", json_textf("%.*s", TEXT_AT_MOST(100, id)));
        if (text_equal(schedulers[i].name, "slurm"))
            put_slurm(scheduler);
        return scheduler;
    }
    return json_null();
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
