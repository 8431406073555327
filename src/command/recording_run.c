/* Records a command that jobmeter starts, round after round. */
#include "base/text.h"
#include "capture/command_words.h"
#include "capture/job_variables.h"
#include "capture/launch/detect.h"
#include "capture/metadata.h"
#include "capture/mpi_rounds.h"
#include "capture/prepare_folder.h"
#include "capture/remote_commands.h"
#include "capture/supervisor.h"
#include "command/command.h"
#include "command/recording.h"
#include "store/restore.h"

#include <stdio.h>
#include <unistd.h>

static int rounds_planned(const struct settings *settings, bool warmup)
{
    return (int)settings_number(settings, warmup ? SETTING_WARMUP_ROUNDS : SETTING_ROUNDS);
}

/* Warm-up rounds count up to -1, and the others from 1. A lone run is round 0. */
static void plan_round(struct plan *plan, int position)
{
    int warmups = rounds_planned(plan->settings, true), rounds = rounds_planned(plan->settings, false);
    plan->round = warmups + rounds == 1 ? 0 : position - warmups + (position >= warmups);
    plan->has_earlier_rounds = position > 0;
    plan->has_more_rounds = position + 1 < warmups + rounds;
}

static int number_in_its_kind(const struct plan *plan)
{
    return plan->round < 0 ? rounds_planned(plan->settings, true) + plan->round + 1 : plan->round;
}

static char *file_stem(const struct plan *plan)
{
    if (!plan->round)
        return xstrdup(plan->host);
    return xformat("%s.%s-%d", plan->host, plan->round < 0 ? "warmup" : "round", number_in_its_kind(plan));
}

char *recording_plan_round(struct plan *plan, int position)
{
    plan_round(plan, position);
    return file_stem(plan);
}

static char *round_label(const struct plan *plan)
{
    if (!plan->round || !text_equal(settings_text(plan->settings, SETTING_SUMMARY), "text") ||
        settings_switch(plan->settings, SETTING_QUIET))
        return NULL;
    return xformat("%sround %d of %d", plan->round < 0 ? "warm-up " : "", number_in_its_kind(plan),
                   rounds_planned(plan->settings, plan->round < 0));
}

bool recording_goes_on(const struct plan *plan, const struct job *job)
{
    return plan->has_more_rounds && job_exit_code(job) == 0 && !job->was_asked_to_end && !job->is_last_round;
}

static void conclude_earlier_rounds(const struct plan *plan, const struct job *job, const struct error *cause)
{
    struct run run;
    struct buffer text = {0};
    run_init(&run);
    bool is_reporter = plan->folder->path && plan->launch.rank == 0 && !recording_is_out_of_reach(plan);
    if (is_reporter && run_folder_is_pending(plan->folder))
        restore_to_destination(plan->folder, &(struct error){0});
    if (is_reporter && recording_load_folder(plan, &run, &(struct error){0}) == 0) {
        run_warn(&run, "The next round did not start: %s.", cause->message);
        recording_conclude(plan, job, &run, &text);
    }
    fputs(buffer_text(&text), stderr);
    buffer_free(&text);
    run_free(&run);
}

/* The status is the same under another tool's command line, where 1 would pass for the job's own. */
static int fail_to_start(const struct invocation *invocation, const struct error *err)
{
    invocation_fail(invocation, err);
    return OWN_FAILURE_STATUS;
}

/* Returns the status to exit with if it could not start, or else 0. */
static int run_round(struct invocation *invocation, struct plan *plan, struct job *job, struct error *err)
{
    char *stem = file_stem(plan), *label = round_label(plan);
    int status = 0;
    plan->round_label = label;
    if (recording_prepare(plan, &(struct job){.rank = plan->launch.rank, .supervisor = getpid()}, stem, err) < 0) {
        status = fail_to_start(invocation, err);
    } else if (supervise(plan, job, err) < 0) {
        /* In a launch, that is for the recorder to do, once it knows that no rank has started. */
        if (plan->launch.launcher == LAUNCHER_NONE)
            run_folder_remove(plan->folder);
        invocation_fail(invocation, err);
        status = err->code;
    }
    free(stem);
    free(label);
    return status;
}

/* Returns only if a round could not start. */
static int run_rounds(struct invocation *invocation, struct plan *plan)
{
    static struct job job;
    struct error err = {0};
    for (int position = 0;; position++) {
        plan_round(plan, position);
        int status = run_round(invocation, plan, &job, &err);
        if (status && position)
            conclude_earlier_rounds(plan, &job, &err);
        if (status)
            return status;
        if (recording_goes_on(plan, &job))
            continue;
        const struct report_hooks *hooks = plan->context;
        if (hooks && hooks->before_exit && plan->folder->path && !recording_is_out_of_reach(plan)) {
            recording_find_folder(plan);
            hooks->before_exit(plan->folder->path, hooks->context);
        }
        supervisor_exit_like(&job);
    }
}

static int refuse_mpi_rounds(const struct invocation *invocation, const struct launch *launch, const char *program)
{
    struct error err = {0};
    error_set(&err, "%s is an MPI program, and a rank can call MPI_Init only once, so it cannot have rounds here",
              program);
    error_advise(&err, 0, MPI_ROUNDS_ADVICE);
    if (launch->rank == 0)
        return fail_to_start(invocation, &err);
    /* The launcher ends all ranks at the first failure, which must not come before the message. */
    sleep(1);
    return OWN_FAILURE_STATUS;
}

int recording_run(struct invocation *invocation, char *const *command, const struct report_hooks *hooks)
{
    struct host_name host = metadata_host_name();
    struct run_folder folder = {.fd = -1};
    struct plan plan = {.settings = &invocation->settings,
                        .folder = &folder,
                        .host = host.text,
                        .shares_working_folder = true,
                        .conclude = recording_conclude,
                        .check_for_hang = recording_check_for_hang,
                        .load_folder = recording_load_folder,
                        .context = hooks,
                        .extra_report_seconds = hooks ? hooks->extra_seconds : 0};
    struct error err = {0};
    bool asks_launcher = text_equal(settings_text(plan.settings, SETTING_LAUNCHER), "auto");
    if (launch_detect(&plan.launch, plan.settings, command, asks_launcher, &err) < 0)
        return fail_to_start(invocation, &err);
    plan_round(&plan, 0);
    if (plan.has_more_rounds && launch_serves_mpi(&plan.launch) && command_is_mpi_program(command))
        return refuse_mpi_rounds(invocation, &plan.launch, command[0]);

    struct remote_command elsewhere = {0};
    plan.command = command_copy(command);
    if (remote_command_detect(plan.command, plan.host, &elsewhere)) {
        say("warning: %s.", elsewhere.reason);
        say("%s", elsewhere.advice);
    }
    plan.elsewhere = elsewhere.reason;
    plan.variables = job_variables_of_command(plan.command);
    supervisor_leave_inherited_children(plan.command);
    int status = run_rounds(invocation, &plan);
    free(elsewhere.reason);
    free(elsewhere.advice);
    command_free(plan.command);
    tags_free(&plan.variables);
    run_folder_free(&folder);
    return status;
}
