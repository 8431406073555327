#include "capture/run_records.h"

#include "base/clock.h"
#include "base/secrets.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "capture/sample_schedule.h"
#include "model/records.h"
#include "model/variables.h"
#include "store/liveness.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FORMAT_VERSION 1
/* A command line can reach megabytes, and records are repeated. */
#define LONGEST_COMMAND_BYTES (128UL * 1024)

static struct name_list shortened_command(char *const *command)
{
    struct name_list words = secrets_mask_command(command);
    size_t kept = 0, count = words.count;
    for (size_t bytes = 0; kept < count; kept++)
        if ((bytes += strlen(words.items[kept]) + 3) > LONGEST_COMMAND_BYTES)
            break;
    while (words.count > kept)
        free(words.items[--words.count]);
    if (kept < count)
        *ARRAY_PUSH(words) = xformat("[%zu more arguments]", count - kept);
    return words;
}

static void describe_launch(struct launch_facts *facts, const struct launch *launch)
{
    facts->exists = true;
    facts->launcher = launch->launcher;
    text_setf(&facts->key, "%016" PRIx64, launch->key);
    facts->world_size = launch->world_size == UNKNOWN_SIZE ? NO_INTEGER : launch->world_size;
    facts->local_size = launch->local_size == UNKNOWN_SIZE ? NO_INTEGER : launch->local_size;
    facts->nodes = launch->nodes ? launch->nodes : NO_INTEGER;
    facts->most_nodes = launch->most_nodes ? launch->most_nodes : NO_INTEGER;
    text_set(&facts->hosts, launch->hosts);
}

void run_records_add_run(struct records *records, const struct plan *plan, const struct job *job)
{
    static const enum run_mode modes[] = {
        [JOB_LAUNCHED] = MODE_RUN, [JOB_ATTACHED] = MODE_ATTACH, [JOB_MACHINE] = MODE_MACHINE};
    struct run_record *record = RECORD_PUT(records, run, "");
    record->format = FORMAT_VERSION;
    text_set(&record->version, JOBMETER_VERSION);
    text_set(&record->name, plan->folder->name);
    text_set(&record->run_id, plan->folder->id);
    record->began_without_folder = plan->folder->claim_identity.is_late;
    record->mode = modes[job->kind];
    record->round = plan->round ? plan->round : NO_INTEGER;
    record->attempt = plan->launch.attempt;
    if (plan->launch.launcher != LAUNCHER_NONE)
        describe_launch(&record->launch, &plan->launch);
    text_set(&record->host, plan->host);
    record->command = shortened_command(plan->command);
    record->directory = getcwd(NULL, 0);
    record->unix = plan->unix_time;
    record->monotonic = plan->monotonic;
    record->interval_seconds = longest_sample_interval(plan->settings);
    text_set(&record->elsewhere, plan->elsewhere);
    record->gpus_were_named = getenv("CUDA_VISIBLE_DEVICES") || getenv("ROCR_VISIBLE_DEVICES") ||
                              getenv("HIP_VISIBLE_DEVICES") || getenv("ZE_AFFINITY_MASK");
    metadata_read_scheduler(&record->scheduler);
    recorded_settings_fill(&record->settings, plan->settings);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (!settings_is_default(plan->settings, id))
            name_list_add(&record->chosen_settings, setting_table[id].key);
}

void run_records_add_variables(struct records *records, const struct tags *variables)
{
    if (variables->items)
        variables_join(&RECORD_PUT(records, variables, "")->values, variables);
}

void run_records_add_recorder(struct records *records, const struct job *job)
{
    struct recorder_record *record = RECORD_PUT(records, recorder, "");
    liveness_describe(record, (const pid_t[]){getpid(), job->supervisor}, 2);
}

void run_records_add_start(struct records *records, const struct job *job)
{
    struct start_record *record = RECORD_PUT(records, start, job_rank_name(job).text);
    record->monotonic = job->started;
    record->pid = job->pid;
}

void run_records_add_end(struct records *records, const struct job *job)
{
    struct end_record *record = RECORD_PUT(records, end, job_rank_name(job).text);
    record->started = job->started;
    record->monotonic = job->ended;
    record->exit_code = job->kind == JOB_LAUNCHED || job->told_its_status ? job_exit_code(job) : NO_INTEGER;
    record->vanished = job->vanished;
    record->signal = WIFSIGNALED(job->wait_status) ? WTERMSIG(job->wait_status) : NO_INTEGER;
    record->timed_out = job->timed_out && !job->stopped_for_hang;
    record->stopped_for_hang = job->stopped_for_hang;
    record->asked_monotonic = job->asked_time ? job->asked_time : NAN;
    record->asked_to_end = job->was_asked_to_end;
    record->unfinished = job->is_unfinished;
    if (job->last_signal) {
        record->last_signal = job->last_signal;
        record->last_signal_monotonic = job->last_signal_time;
    }
    record->reaped = job->reaped;
    record->has_total_io = job->has_total_io;
    record->largest_resident_bytes = job->largest_resident_bytes;
    record->voluntary_switches = job->voluntary_switches;
    record->involuntary_switches = job->involuntary_switches;
}

void run_records_add_loss(struct records *records, const struct job *job)
{
    struct lost_record *record = RECORD_PUT(records, lost, job_rank_name(job).text);
    record->monotonic = clock_monotonic();
}

void run_records_add_close(struct records *records, const struct job *job, double recorder_cpu_seconds)
{
    struct close_record *record = RECORD_PUT(records, close, "");
    record->cpu_seconds = recorder_cpu_seconds + job->supervisor_cpu_seconds;
}
