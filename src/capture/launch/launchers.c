#include "capture/launch/launchers.h"

#include "base/environment.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/shell.h"
#include "base/text.h"
#include "capture/ancestors.h"
#include "capture/launch/pals.h"
#include "capture/launch/slurm_task.h"
#include "capture/launch/torchrun.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define LAST_SLURM_STEP 0x7fffffff
/* A job id of Flux starts with this letter, or with an f where the locale is not UTF-8. */
#define FLUX_ID_PREFIX "\xc6\x92"

static uint64_t key_of_variables(const char *const *names)
{
    uint64_t key = 0;
    for (; *names; names++)
        key = launch_key_with(key, getenv(*names));
    return key;
}

static void read_sizes(struct launch *launch, const char *rank, const char *world_size, const char *local_size)
{
    launch->rank = environment_count(rank, -1);
    launch->world_size = environment_count(world_size, 0);
    launch->local_size = environment_count(local_size, 0);
}

static void read_torchrun(struct launch *launch)
{
    read_sizes(launch, "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE");
    launch->nodes = environment_count("GROUP_WORLD_SIZE", 0);
    launch->node = environment_count("GROUP_RANK", ANY_RANK);
    launch->attempt += environment_count("TORCHELASTIC_RESTART_COUNT", 0);
    launch->key = key_of_variables((const char *const[]){"TORCHELASTIC_RUN_ID", "MASTER_PORT", "WORLD_SIZE", NULL});
    launch->key = launch_key_with(launch->key, torchrun_master(getenv("MASTER_ADDR")).text);
    launch->key_can_repeat = true;
    /* It is FOLDER/LOCAL_RANK/error.json, with a new folder for each attempt. */
    char folder[4096];
    text_copy(folder, sizeof(folder), getenv("TORCHELASTIC_ERROR_FILE") ? getenv("TORCHELASTIC_ERROR_FILE") : "");
    for (int level = 0; level < 2 && strrchr(folder, '/'); level++)
        *strrchr(folder, '/') = '\0';
    launch->local_key = launch_key_with(0, folder);
    text_copy(launch->id, sizeof(launch->id), "torchrun");
}

/* Returns a key for the process that starts DeepSpeed's ranks on this node, or 0 if it is out of sight. */
static uint64_t key_of_deepspeed_process(void)
{
    struct buffer words = {0};
    struct ancestor ancestor = {0};
    bool found = false;
    while (!found && ancestor_next(&ancestor))
        found = process_words_read(ancestor.pid, &words) && process_word_after(&words, "deepspeed.launcher.launch");
    buffer_free(&words);
    char identity[48];
    snprintf(identity, sizeof(identity), "%d %" PRIu64, (int)ancestor.pid, ancestor.stat.start_ticks);
    return found ? launch_key_with(0, identity) : 0;
}

static void read_deepspeed(struct launch *launch)
{
    read_sizes(launch, "RANK", "WORLD_SIZE", "LOCAL_SIZE");
    launch->nodes = environment_count("CROSS_SIZE", 0);
    launch->node = environment_count("CROSS_RANK", ANY_RANK);
    launch->key = key_of_variables((const char *const[]){"MASTER_PORT", "WORLD_SIZE", "CROSS_SIZE", NULL});
    launch->key = launch_key_with(launch->key, torchrun_master(getenv("MASTER_ADDR")).text);
    launch->key_can_repeat = true;
    launch->local_key = key_of_deepspeed_process();
    text_copy(launch->id, sizeof(launch->id), "deepspeed");
}

static void read_open_mpi(struct launch *launch)
{
    read_sizes(launch, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE");
    launch->nodes = environment_count("OMPI_MCA_orte_num_nodes", 0);
    if (getenv("PMIX_NAMESPACE") || getenv("OMPI_MCA_orte_precondition_transports"))
        launch->key =
            key_of_variables((const char *const[]){"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", NULL});
    /* Version 5 has only mpirun's host and pid, which a container repeats. */
    launch->key_can_repeat = !getenv("OMPI_MCA_orte_precondition_transports");
    launch->name = environment_count("OMPI_NUM_APP_CTX", 1) > 1 ? "mpmd" : NULL;
    text_copy(launch->id, sizeof(launch->id), "mpi");
}

/* Hashes the address of mpiexec, from the command line of its proxy, which made the rank's socket. Asking over that
 * socket is no way: Hydra then takes the rank for an MPI program, and kills the job if it ends without MPI_Finalize. */
static uint64_t key_of_hydra_proxy(void)
{
    struct ucred proxy = {0};
    socklen_t size = sizeof(proxy);
    struct buffer words = {0};
    const char *address = NULL;
    if (getsockopt(environment_count("PMI_FD", -1), SOL_SOCKET, SO_PEERCRED, &proxy, &size) == 0 &&
        process_words_read(proxy.pid, &words))
        address = process_word_after(&words, "--control-port");
    /* With -pmi-port there is no socket. */
    for (struct ancestor ancestor = {0}; !address && ancestor_next(&ancestor);)
        if (process_words_read(ancestor.pid, &words))
            address = process_word_after(&words, "--control-port");
    uint64_t key = address ? launch_key_with(0, address) : 0;
    buffer_free(&words);
    return key;
}

static void read_hydra(struct launch *launch)
{
    const char *intel_id = environment_text("I_MPI_HYDRA_UUID");
    read_sizes(launch, "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS");
    if (getenv("PMI_PORT") && getenv("PMI_ID")) {
        launch->rank = environment_count("PMI_ID", -1);
        launch->world_size = UNKNOWN_SIZE;
    }
    launch->key = intel_id ? launch_key_with(0, intel_id) : key_of_hydra_proxy();
    launch->key_can_repeat = true;
    text_copy(launch->id, sizeof(launch->id), "mpi");
}

/* The nodes of a launch need not have one locale. */
static void append_flux_id(struct buffer *out, const char *id)
{
    for (const char *prefix; (prefix = strstr(id, FLUX_ID_PREFIX)); id = prefix + strlen(FLUX_ID_PREFIX))
        buffer_printf(out, "%.*sf", (int)(prefix - id), id);
    buffer_add(out, id);
}

static void read_flux(struct launch *launch)
{
    launch->rank = environment_count("FLUX_TASK_RANK", -1);
    launch->world_size = environment_count("FLUX_JOB_SIZE", 0);
    /* Flux counts its brokers as nodes, and a host can have several. So only a count of one is certain. */
    launch->most_nodes = environment_count("FLUX_JOB_NNODES", 0);
    launch->nodes = launch->most_nodes == 1;
    launch->local_size = launch->nodes ? launch->world_size : UNKNOWN_SIZE;
    const char *path = environment_text("FLUX_JOB_ID_PATH");
    struct buffer id = {0};
    append_flux_id(&id, path ? path : getenv("FLUX_JOB_ID") ? getenv("FLUX_JOB_ID") : "");
    /* Each instance counts its ids from its own start, and its address differs from node to node. So it is also known
     * by what started it: all ranks get these variables from the submitter. */
    uint64_t instance = key_of_variables(
        (const char *const[]){"SLURMD_NODENAME", "SLURM_JOB_ID", "LSB_JOBID", "PBS_JOBID", "FLUX_START_URI", NULL});
    if (id.size)
        launch->key = launch_key_with(launch_key_with(instance, id.data), launch->nodes ? getenv("FLUX_URI") : NULL);
    launch->key_can_repeat = true;
    snprintf(launch->id, sizeof(launch->id), "flux-%.40s", text_basename(buffer_text(&id)));
    launch->has_whole_id = true;
    buffer_free(&id);
}

static void read_jsrun(struct launch *launch)
{
    read_sizes(launch, "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE");
    if (environment_text("PMIX_NAMESPACE"))
        launch->key = key_of_variables((const char *const[]){"LSB_JOBID", "LSB_JOBINDEX", "PMIX_NAMESPACE", NULL});
    /* A job that is requeued keeps its number. */
    launch->key_can_repeat = true;
    text_copy(launch->id, sizeof(launch->id), "jsrun");
}

/* The sizes are not asked of the PMIx server, since it would take the rank for a client that has come and gone. */
static void read_pmix(struct launch *launch)
{
    launch->rank = environment_count("PMIX_RANK", -1);
    launch->world_size = launch->local_size = UNKNOWN_SIZE;
    if (environment_text("PMIX_NAMESPACE"))
        launch->key = launch_key_with(0, getenv("PMIX_NAMESPACE"));
    launch->key_can_repeat = true;
    text_copy(launch->id, sizeof(launch->id), "pmix");
}

/* "3,1(x2)" means 3, 1 and 1. */
static int tasks_on_node(const char *cursor, int node)
{
    for (uint64_t tasks, repeats; cursor && node >= 0 && scan_u64(&cursor, &tasks); node -= (int)repeats) {
        repeats = 1;
        if (text_starts_with(cursor, "(x") && (cursor += 2, !scan_u64(&cursor, &repeats)))
            return 0;
        if (repeats > (uint64_t)node)
            return tasks <= INT32_MAX ? (int)tasks : 0;
        cursor += strspn(cursor, "),");
    }
    return 0;
}

static void read_slurm(struct launch *launch)
{
    int step = environment_count("SLURM_STEP_ID", LAST_SLURM_STEP), array = environment_count("SLURM_ARRAY_JOB_ID", 0);
    read_sizes(launch, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS");
    /* The shell of salloc has a step with a special number. */
    if (launch->world_size > 1 &&
        (step == LAST_SLURM_STEP || slurm_task_is_batch_script() || slurm_task_is_interactive()))
        launch->world_size = 1;
    launch->local_size = tasks_on_node(getenv("SLURM_STEP_TASKS_PER_NODE"), environment_count("SLURM_NODEID", -1));
    launch->nodes = environment_count("SLURM_STEP_NUM_NODES", 0);
    launch->hosts = environment_text("SLURM_STEP_NODELIST");
    /* srun's port stays out of the key, since in "srun A : B" each part has its own. */
    launch->key = key_of_variables((const char *const[]){"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                                                         "SLURM_RESTART_COUNT", "SLURM_STEP_NODELIST", NULL});
    if (array)
        snprintf(launch->id, sizeof(launch->id), "slurm-%d_%d.%d", array, environment_count("SLURM_ARRAY_TASK_ID", 0),
                 step);
    else
        snprintf(launch->id, sizeof(launch->id), "slurm-%d.%d", environment_count("SLURM_JOB_ID", 0), step);
    launch->has_whole_id = true;
}

/* Where the ancestors cannot tell, the first whose sign is set has started this process. So each comes before those
 * that it tends to run under, and before those whose variables it sets too. */
static const struct launcher {
    enum launcher_kind kind;
    const char *sign;
    const char *place[3]; /* At least one of these variables changes where it is run under itself. */
    const char *parents;  /* Processes with these names start its ranks. */
    void (*read)(struct launch *launch);
    const char *rank_variable;
} launchers[] = {
    {LAUNCHER_TORCHRUN, "TORCHELASTIC_RUN_ID", {"TORCHELASTIC_ERROR_FILE"}, "", read_torchrun, "RANK"},
    {LAUNCHER_DEEPSPEED, "CROSS_SIZE", {"CROSS_RANK", "LOCAL_SIZE"}, "", read_deepspeed, "RANK"},
    {LAUNCHER_JSRUN, "JSM_NAMESPACE_SIZE", {"JSM_NAMESPACE_RANK"}, " jsmd ", read_jsrun, "JSM_NAMESPACE_RANK"},
    {LAUNCHER_OPEN_MPI,
     "OMPI_COMM_WORLD_SIZE",
     {"OMPI_COMM_WORLD_RANK"},
     " orted orterun prted prterun mpirun mpiexec mpirun.openmpi mpiexec.openmpi ",
     read_open_mpi,
     "OMPI_COMM_WORLD_RANK"},
    {LAUNCHER_MPICH, "MPI_LOCALNRANKS", {"MPI_LOCALRANKID"}, " hydra_pmi_proxy pmi_proxy ", read_hydra, "PMI_RANK"},
    {LAUNCHER_FLUX, "FLUX_TASK_RANK", {"FLUX_JOB_ID"}, " flux-shell ", read_flux, "FLUX_TASK_RANK"},
    {LAUNCHER_SLURM, "SLURM_STEP_NUM_TASKS", {"SLURM_STEP_ID"}, " slurmstepd ", read_slurm, "SLURM_PROCID"},
    {LAUNCHER_PALS, "PALS_RANKID", {"PALS_APID"}, " palsd ", pals_read, "PALS_RANKID"},
    {LAUNCHER_PMIX, "PMIX_RANK", {"PMIX_NAMESPACE"}, " prted prterun prte ", read_pmix, "PMIX_RANK"},
};

static bool has_our_value(const struct buffer *variables, const char *name)
{
    const char *ours = getenv(name), *theirs = environment_find(variables, name);
    return ours ? text_equal(ours, theirs) : !theirs;
}

/* Returns whether a process with these variables is in the same rank of that launcher as this one. */
static bool is_in_our_rank(const struct launcher *launcher, const struct buffer *variables)
{
    for (const char *const *name = launcher->place; *name; name++)
        if (!has_our_value(variables, *name))
            return false;
    return has_our_value(variables, launcher->sign);
}

/* Returns the candidate that this ancestor belongs to, or NULL if it only passed their variables on. */
static const struct launcher *launcher_at(const struct ancestor *ancestor, const struct launcher *const *candidates)
{
    for (const struct launcher *const *candidate = candidates; *candidate; candidate++)
        if (word_is_in(ancestor->stat.name, (*candidate)->parents))
            return *candidate;
    struct buffer variables = {0};
    bool is_readable = environment_read(ancestor->pid, &variables);
    while (is_readable && *candidates && is_in_our_rank(*candidates, &variables))
        candidates++;
    buffer_free(&variables);
    return is_readable ? *candidates : NULL;
}

/* An MPI program that runs without a launcher gives itself PMIx's variables too, and its children inherit them. No
 * count says that it is alone, so the launcher must show: by the name of its launch, or else among the ancestors. */
static bool has_started_us(const struct launcher *launcher)
{
    const char *launch = environment_text("PMIX_NAMESPACE");
    if (launcher->kind != LAUNCHER_PMIX || (launch && text_starts_with(launch, "prte")))
        return true;
    for (struct ancestor ancestor = {0}; ancestor_next(&ancestor);)
        if (word_is_in(ancestor.stat.name, launcher->parents))
            return true;
    return false;
}

/* A rank of one launcher may run another, whose ranks then have the variables of both. */
static const struct launcher *innermost_launcher(void)
{
    const struct launcher *candidates[COUNT_OF(launchers) + 1] = {0}, *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (getenv(launchers[i].sign) && has_started_us(&launchers[i]))
            candidates[count++] = &launchers[i];
    for (struct ancestor ancestor = {0}; count > 1 && !found && ancestor_next(&ancestor);)
        found = launcher_at(&ancestor, candidates);
    return found ? found : candidates[0];
}

int launcher_rank_of_process(pid_t pid)
{
    struct buffer variables = {0};
    const char *text = NULL;
    environment_read(pid, &variables);
    for (size_t i = 0; !text && i < COUNT_OF(launchers); i++)
        if (environment_find(&variables, launchers[i].sign))
            text = environment_find(&variables, launchers[i].rank_variable);
    int rank = scan_whole_count(text, -1);
    buffer_free(&variables);
    return rank;
}

bool launcher_read(struct launch *launch, bool has_run_id)
{
    const struct launcher *launcher = innermost_launcher();
    if (!launcher)
        return false;
    launch->launcher = launcher->kind;
    launcher->read(launch);
    if (!launch->key && has_run_id) {
        launch->key = launch_key_with(0, launcher->sign);
        launch->key_can_repeat = true;
    }
    return true;
}

const char *launcher_unknown_rank_variable(void)
{
    /* PyTorch, PMI, MVAPICH's mpirun_rsh and Horovod's Gloo set these. aprun and PMIx give no size. */
    static const char *const variables[][2] = {
        {"RANK", "WORLD_SIZE"},           {"PMI_RANK", "PMI_SIZE"}, {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
        {"HOROVOD_RANK", "HOROVOD_SIZE"}, {"ALPS_APP_PE", NULL},    {"PMIX_RANK", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i][0]) &&
            (variables[i][1] ? environment_count(variables[i][1], 0) > 1 : environment_count(variables[i][0], 0) > 0))
            return variables[i][0];
    return NULL;
}
