#include "capture/run_records.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/secrets.h"
#include "capture/metadata.h"
#include "capture/sample_schedule.h"
#include "model/records.h"
#include "store/liveness.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define FORMAT_VERSION 1
/* A command line can reach megabytes, and records are repeated. */
#define LONGEST_COMMAND_BYTES (128UL * 1024)

static json_t *shortened_command(char *const *command)
{
    json_t *words = secrets_mask_command(command);
    size_t kept = 0, count = json_array_size(words);
    for (size_t bytes = 0; kept < count; kept++)
        if ((bytes += json_string_length(json_array_get(words, kept)) + 3) > LONGEST_COMMAND_BYTES)
            break;
    while (json_array_size(words) > kept)
        json_array_remove(words, json_array_size(words) - 1);
    if (kept < count)
        json_array_append_new(words, json_textf("[%zu more arguments]", count - kept));
    return words;
}

static json_t *describe_launch(const struct launch *launch)
{
    if (launch->launcher == LAUNCHER_NONE)
        return NULL;
    json_t *record = json_object();
    json_put_text(record, "launcher", launch_launcher_name(launch));
    json_put(record, "key", json_textf("%016" PRIx64, launch->key));
    json_put_number(record, "world_size", launch->world_size == UNKNOWN_SIZE ? NAN : (double)launch->world_size);
    json_put_number(record, "local_size", launch->local_size == UNKNOWN_SIZE ? NAN : (double)launch->local_size);
    json_put_number(record, "nodes", launch->nodes ? (double)launch->nodes : NAN);
    if (launch->most_nodes)
        json_put_number(record, "most_nodes", launch->most_nodes);
    json_put_text(record, "hosts", launch->hosts);
    return record;
}

json_t *record_of_run(const struct plan *plan, const struct job *job)
{
    static const char *const modes[] = {[JOB_LAUNCHED] = "run", [JOB_ATTACHED] = "attach", [JOB_MACHINE] = "machine"};
    json_t *record = record_new(RECORD_RUN, "");
    char *directory = getcwd(NULL, 0);
    json_put_number(record, "format", FORMAT_VERSION);
    json_put_text(record, "version", JOBMETER_VERSION);
    json_put_text(record, "name", plan->folder->name);
    json_put_text(record, "run_id", plan->folder->id);
    if (plan->folder->claim_identity.is_late)
        json_put(record, "began_without_folder", json_true());
    json_put_text(record, "mode", modes[job->kind]);
    json_put_number(record, "round", plan->round ? (double)plan->round : NAN);
    json_put_number(record, "attempt", plan->launch.attempt);
    json_put(record, "launch", describe_launch(&plan->launch));
    json_put_text(record, "host", plan->host);
    json_put(record, "command", shortened_command(plan->command));
    json_put_text(record, "directory", directory);
    json_put_number(record, "unix", plan->unix_time);
    json_put_number(record, "monotonic", plan->monotonic);
    json_put_number(record, "interval_seconds", longest_sample_interval(plan->settings));
    json_put_text(record, "elsewhere", plan->elsewhere);
    json_put(record, "gpus_were_named",
             json_boolean(getenv("CUDA_VISIBLE_DEVICES") || getenv("ROCR_VISIBLE_DEVICES") ||
                          getenv("HIP_VISIBLE_DEVICES") || getenv("ZE_AFFINITY_MASK")));
    json_put(record, "scheduler", metadata_scheduler());
    json_t *settings = json_child_object(record, "settings"), *chosen = json_child_array(record, "chosen_settings");
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        json_put(settings, setting_table[id].key, settings_json(plan->settings, id));
        if (!settings_is_default(plan->settings, id))
            json_array_append_new(chosen, json_text(setting_table[id].key));
    }
    free(directory);
    return record;
}

json_t *record_of_recorder(const struct job *job)
{
    json_t *record = record_new(RECORD_RECORDER, "");
    liveness_describe(record, (const pid_t[]){getpid(), job->supervisor}, 2);
    return record;
}

static json_t *record_of_rank(const char *kind, const struct job *job)
{
    char rank[16];
    snprintf(rank, sizeof(rank), "%d", job->rank);
    return record_new(kind, rank);
}

json_t *record_of_start(const struct job *job)
{
    json_t *record = record_of_rank(RECORD_START, job);
    json_put_number(record, "monotonic", job->started);
    json_put_number(record, "pid", job->pid);
    return record;
}

json_t *record_of_end(const struct job *job)
{
    json_t *record = record_of_rank(RECORD_END, job);
    json_put_number(record, "started", job->started);
    json_put_number(record, "monotonic", job->ended);
    json_put_number(record, "exit_code",
                    job->kind == JOB_LAUNCHED || job->told_its_status ? (double)job_exit_code(job) : NAN);
    json_put(record, "vanished", json_boolean(job->vanished));
    json_put_number(record, "signal", WIFSIGNALED(job->wait_status) ? (double)WTERMSIG(job->wait_status) : NAN);
    json_put(record, "timed_out", json_boolean(job->timed_out));
    json_put(record, "asked_to_end", json_boolean(job->was_asked_to_end));
    if (job->is_unfinished)
        json_put(record, "unfinished", json_true());
    if (job->last_signal) {
        json_put_number(record, "last_signal", job->last_signal);
        json_put_number(record, "last_signal_monotonic", job->last_signal_time);
    }
    usage_put_json(json_child_object(record, "reaped"), &job->reaped);
    json_put(record, "has_total_io", json_boolean(job->has_total_io));
    json_put_number(record, "largest_resident_bytes", job->largest_resident_bytes);
    json_put_number(record, "voluntary_switches", job->voluntary_switches);
    json_put_number(record, "involuntary_switches", job->involuntary_switches);
    return record;
}

json_t *record_of_loss(const struct job *job)
{
    json_t *record = record_of_rank(RECORD_LOST, job);
    json_put_number(record, "monotonic", clock_monotonic());
    return record;
}

json_t *record_of_close(const struct job *job, double recorder_cpu_seconds)
{
    json_t *record = record_new(RECORD_CLOSE, "");
    json_put_number(record, "cpu_seconds", recorder_cpu_seconds + job->supervisor_cpu_seconds);
    return record;
}
