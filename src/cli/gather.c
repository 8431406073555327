/* A helper that is linked with the launcher's MPI moves the files. This process, on rank 0, then writes the reports. */
#include "analysis/summarize.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/json.h"
#include "base/libexec.h"
#include "base/links.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "command/recording.h"
#include "report/condense.h"
#include "report/text.h"
#include "store/newest_runs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The dynamic loader exits with this when a library is missing. */
#define LOADER_FAILURE_STATUS 127
#define COPY_INSTEAD "Or copy the nodes' folders to one machine, and give them all to 'jobmeter report'."

static const struct mpi {
    const char *helper, *fix;
} open_mpi = {"jobmeter-gather-openmpi", "Install Open MPI (libopenmpi-dev or openmpi-devel) or load its module, and "
                                         "build jobmeter again. " COPY_INSTEAD},
  mpich = {"jobmeter-gather-mpich", "Install MPICH (libmpich-dev or mpich-devel) or load its module, and build "
                                    "jobmeter again. " COPY_INSTEAD};

/* The last two are srun --mpi=pmix and --mpi=pmi2, whose variables mpirun's ranks can inherit. */
static const struct launcher {
    const char *sign, *size, *rank;
    const struct mpi *mpi;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", &open_mpi},
    {"MPI_LOCALNRANKS", "PMI_SIZE", "PMI_RANK", &mpich},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "PMIX_RANK", &open_mpi},
    {"PMI_RANK", "PMI_SIZE", "PMI_RANK", &mpich},
};

/* A node may lack the folder, so NAME/RUN_ID is also known by its form. */
static char *folder_of(const char *run, const struct settings *settings)
{
    const char *slash = strchr(run, '/');
    bool has_form = slash && slash > run && *run != '.' && slash[1] && !strchr(slash + 1, '/');
    char *path = has_form ? runs_path_of(settings, run) : xstrdup(run);
    if (!has_form || folder_exists(path))
        return path;
    free(path);
    return xformat("%s/%s", settings_text(settings, SETTING_OUTPUT_DIR), run);
}

/* The reports would replace files wherever a link leads. The output folder may be one if the user named it. */
static int check_found_folder(const char *folder, const struct invocation *invocation, struct error *err)
{
    bool is_users = settings_is_users_choice(&invocation->settings, SETTING_OUTPUT_DIR);
    char *job = path_parent(folder);
    bool is_linked = link_exists(folder) || link_exists(job) || (!is_users && path_leads_through_link(folder));
    free(job);
    if (!is_linked)
        return 0;
    error_set(err, "there is a link on the way to %s", folder);
    return error_advise(err, 0, "To gather there all the same, give that path in place of NAME/RUN_ID.");
}

static _Noreturn void become_helper(const struct launcher *launcher, const char *folder, int outcome,
                                    const struct settings *settings)
{
    struct error err = {0};
    json_t *options = json_pack("{sosisi}", "folder", json_text(folder), "outcome", outcome, "ranks",
                                environment_count(launcher->size, 0));
    libexec_exec(launcher->mpi->helper, options, settings, launcher->mpi->fix, &err);
    /* Every rank fails alike. A launcher ends them all when one fails, so the first gets time to speak. */
    if (environment_count(launcher->rank, 0) > 0)
        sleep(2);
    _exit(libexec_fail(&err));
}

static int write_reports(const char *folder, const struct settings *settings, struct error *err)
{
    struct run run;
    run_init(&run);
    int status = condense_run_folder(&run, folder, settings, err);
    if (status == 0) {
        struct buffer text = {0};
        struct summary *summary = summarize(&run, settings);
        status = recording_save_reports(&(struct report){.run = &run, .summary = summary}, err);
        text_report(&text, summary, "");
        fputs(buffer_text(&text), stdout);
        fflush(stdout);
        buffer_free(&text);
        summary_delete(summary);
    }
    run_free(&run);
    return status;
}

static int conclude(const json_t *outcome, const char *folder, const struct settings *settings, struct error *err)
{
    int copied = json_int_at(outcome, "copied", 0), present = json_int_at(outcome, "present", 0);
    int refused = json_int_at(outcome, "refused", 0);
    if (!copied && !present && !refused) {
        error_set(err, "no node has a recording in %s", folder);
        return error_advise(err, 0, "Name the run's own folder, DIR/NAME/RUN_ID, and run this on the job's nodes.");
    }
    say("gathered %d file%s (%s) into %s, which had %d", copied, copied == 1 ? "" : "s",
        format_bytes(json_number_at(outcome, "bytes")).text, folder, present);
    if (write_reports(folder, settings, err) < 0)
        return -1;
    return refused ? error_set(err, "%d file%s not taken", refused, refused == 1 ? " was" : "s were") : 0;
}

static int run_helper(const struct invocation *invocation, const struct launcher *launcher, const char *folder)
{
    struct error err = {0};
    int ends[2], status = 0;
    signal(SIGCHLD, SIG_DFL);
    pid_t helper = pipe(ends) == 0 ? fork() : -1;
    if (helper < 0) {
        error_from_errno(&err, "cannot start %s", launcher->mpi->helper);
        return invocation_fail(invocation, &err);
    }
    close(ends[helper == 0 ? 0 : 1]);
    if (helper == 0)
        become_helper(launcher, folder, ends[1], &invocation->settings);
    /* Only the helper of rank 0 writes an outcome. */
    json_t *outcome = json_loadfd(ends[0], JSON_DISABLE_EOF_CHECK, NULL);
    close(ends[0]);
    int own =
        outcome && conclude(outcome, folder, &invocation->settings, &err) < 0 ? invocation_fail(invocation, &err) : 0;
    json_decref(outcome);
    TEMP_FAILURE_RETRY(waitpid(helper, &status, 0));
    if (WIFSIGNALED(status))
        say("%s died: %s", launcher->mpi->helper, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == LOADER_FAILURE_STATUS)
        say("%s", launcher->mpi->fix);
    return status ? FAILURE_STATUS : own;
}

static int gather(struct invocation *invocation)
{
    const struct launcher *launcher = launchers;
    if (invocation->operand_count != 1 || !*invocation->operands[0])
        return invocation_misuse(invocation, "gather takes the folder of one run");
    while (launcher < launchers + COUNT_OF(launchers) && !getenv(launcher->sign))
        launcher++;
    if (launcher == launchers + COUNT_OF(launchers))
        return invocation_misuse(invocation, "gather needs MPI: %s. " COPY_INSTEAD,
                                 getenv("SLURM_STEP_NUM_TASKS")
                                     ? "give srun --mpi=pmix (for Open MPI) or --mpi=pmi2 (for MPICH)"
                                     : "start it on the job's nodes with mpirun or srun");
    char *folder = folder_of(invocation->operands[0], &invocation->settings);
    struct error err;
    bool is_typed = text_equal(folder, invocation->operands[0]);
    int status = is_typed || check_found_folder(folder, invocation, &err) == 0
                     ? run_helper(invocation, launcher, folder)
                     : invocation_fail(invocation, &err);
    free(folder);
    return status;
}

const struct command gather_command = {
    .name = "gather",
    .operands = "RUN",
    .summary = "collect a run's files from nodes that share no file system",
    .description =
        "Run it under mpirun or srun, after the job and on its nodes. It copies the recordings in each "
        "node's folder RUN to the node of rank 0, and writes the reports there. RUN may also be NAME/RUN_ID. "
        "No file is removed, or replaced by any but a longer copy of itself.",
    .examples = "  mpirun jobmeter gather /scratch/results/train/mpi-5f3a9c1e\n"
                "  srun --mpi=pmix --ntasks-per-node=1 jobmeter gather train/slurm-4242.0\n",
    .setting_groups = SETTINGS_FOLDER,
    .run = gather,
};
