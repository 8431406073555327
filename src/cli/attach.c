#include "base/clock.h"
#include "base/environment.h"
#include "base/process.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/attaching.h"
#include "capture/command_words.h"
#include "capture/descriptors.h"
#include "capture/group_signals.h"
#include "capture/job_variables.h"
#include "capture/launch/detect.h"
#include "capture/metadata.h"
#include "capture/observer.h"
#include "capture/prepare_folder.h"
#include "capture/supervisor.h"
#include "command/command.h"
#include "command/recording.h"
#include "sensors/gpu_readings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Which GPUs count depends on the job's variables, not on ours. A parent has handed us its latest. */
static void adopt_variables(pid_t pid)
{
    struct buffer text = {0};
    if (pid && pid == getppid())
        return;
    if (pid)
        environment_read(pid, &text);
    environment_adopt(&text, gpu_choice_variables);
    metadata_adopt_slurm_job(&text);
    buffer_free(&text);
}

static void announce(const struct plan *plan)
{
    puts(plan->folder->path ? plan->folder->destination : "");
    fflush(stdout);
    /* A detached process has left its terminal. */
    if (tcgetpgrp(STDERR_FILENO) >= 0 && !settings_switch(plan->settings, SETTING_QUIET))
        say("recording; Ctrl-C ends that, and leaves the job alone");
}

/* A pending run may have had to take another folder than the one that was announced. A line with only a question mark
 * follows if the folder cannot be read yet. */
static void announce_move(const struct plan *plan)
{
    recording_find_folder(plan);
    if (plan->folder->path && (*plan->folder->new_destination || run_folder_is_pending(plan->folder)))
        puts(recording_is_out_of_reach(plan) ? plan->folder->destination : plan->folder->path);
    if (recording_is_out_of_reach(plan))
        puts("?");
    fflush(stdout);
}

/* A block of code is finished only if it says so. One that is killed says nothing. */
static void learn_how_the_block_ended(struct job *job)
{
    char line[OUTCOME_LINE_SIZE] = "";
    const char *cursor = line;
    uint64_t wait_status = 0;
    if (clock_poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, clock_monotonic()) > 0)
        job->vanished |= read(STDIN_FILENO, line, sizeof(line) - 1) <= 0;
    size_t word_size = strcspn(line, " \n");
    job->was_asked_to_end = group_signals_asked_to_end(job, line + word_size);
    line[word_size] = '\0';
    job->is_unfinished = !text_equal(line, "done");
    job->told_its_status = scan_u64(&cursor, &wait_status);
    job->wait_status = (int)(wait_status & 0xffff);
}

static int record(struct invocation *invocation, pid_t pid, const char *process_name, double seconds)
{
    struct host_name host = metadata_host_name();
    struct run_folder folder = {.fd = -1};
    struct error err = {0};
    bool is_block = invocation_flag(invocation, "until-told") != NULL;
    struct plan plan = {attaching_command_of(pid, process_name),
                        &invocation->settings,
                        &folder,
                        host.text,
                        .shares_working_folder = is_block,
                        .conclude = recording_conclude,
                        .check_for_hang = recording_check_for_hang,
                        .load_folder = recording_load_folder};
    int status =
        launch_detect(&plan.launch, plan.settings, plan.command, invocation_flag(invocation, "as-rank") != NULL, &err);
    plan.variables = job_variables_of_process(pid);
    adopt_variables(pid);
    if (status == 0 && invocation_flag(invocation, "detach")) {
        descriptors_release_extra();
        bool needs_ptracer = is_block && attaching_needs_ptracer(plan.settings, pid);
        status = attaching_detach(needs_ptracer ? " ptracer" : "", is_block ? pid : 0, &err);
    }
    if (status == 0) {
        struct job job = observer_job(&plan, pid);
        status = recording_prepare(&plan, &job, host.text, &err);
    }
    if (status == 0) {
        struct observer_hooks hooks = {announce, .fd = -1};
        if (is_block)
            hooks = (struct observer_hooks){announce, STDIN_FILENO, learn_how_the_block_ended};
        status = observe(&plan, pid, seconds, &hooks, &err);
        if (status < 0 && plan.launch.local_size == 1)
            run_folder_remove(&folder);
        if (status == 0 && is_block)
            announce_move(&plan);
        run_folder_free(&folder);
    }
    group_signals_stop();
    command_free(plan.command);
    tags_free(&plan.variables);
    return status < 0 ? invocation_fail(invocation, &err) : 0;
}

static int attach(struct invocation *invocation)
{
    const char *duration = invocation_flag(invocation, "duration"), *cursor = invocation->operands[0];
    double seconds = INFINITY;
    uint64_t pid = 0;
    if (invocation->operand_count + (invocation_flag(invocation, "machine") != NULL) != 1)
        return invocation_misuse(invocation, "attach needs either one PID or --machine");
    if (cursor && (!scan_u64(&cursor, &pid) || *cursor || pid == 0 || pid > INT32_MAX))
        return invocation_misuse(invocation, "'%s' is not a process id", invocation->operands[0]);
    if (duration && !(parse_duration(duration, &seconds) && seconds > 0))
        return invocation_misuse(invocation, "--duration: '%s' is not a time above 0, such as 90, 30m or 2h", duration);

    struct process_stat stat = {.name = "machine"};
    struct error err = {0};
    int64_t unused;
    if (pid &&
        (!process_procfs_matches_namespace() || !process_stat_read((pid_t)pid, &stat) || !process_is_alive(&stat)))
        error_set(&err, "there is no process %d that this user can see", (int)pid);
    else if (pid && !process_cpu_nanoseconds((pid_t)pid, &unused))
        error_set(&err, "%d is a thread; give the id of its process", (int)pid);
    if (err.message[0])
        return invocation_fail(invocation, &err);
    supervisor_hold_standard_descriptors();
    return record(invocation, (pid_t)pid, stat.name, seconds);
}

const struct command attach_command = {
    .name = "attach",
    .operands = "PID | --machine",
    .summary = "record a job that is already running, or the whole machine",
    .description = "Records a process and its descendants from now on, or the whole machine, until the process ends, "
                   "--duration passes or you press Ctrl-C. It only reads, and never signals or stops the job. Once "
                   "recording has begun it prints the run's folder on stdout; the summary goes to stderr.",
    .examples = "  jobmeter attach 4242\n"
                "  jobmeter attach --duration 10m $(pgrep -of train.py)\n"
                "  jobmeter attach --machine --duration 1h\n",
    .flags =
        (const struct flag[]){
            {"machine", 0, NULL, "record the whole machine, and no job"},
            {"duration", 'd', "SECONDS", "stop after this time (90, 30m, 2h)"},
            {"as-rank", 0, NULL, "join the other ranks of the mpirun, srun or torchrun that started this command"},
            {"detach", 0, NULL, "go on in the background, and print that process's id before the folder"},
            {"until-told", 0, NULL, "end on a line from stdin; unless that is \"done\", the run was interrupted"},
            {NULL},
        },
    .setting_groups = SETTINGS_ALL & ~SETTINGS_LAUNCH,
    .records = true,
    .run = attach,
};
