#include "capture/recorder.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "base/file_server.h"
#include "base/helper.h"
#include "capture/finish_run.h"
#include "capture/folder_watch.h"
#include "capture/git/watch.h"
#include "capture/hang_watch.h"
#include "capture/job_variables.h"
#include "capture/launcher_watch.h"
#include "capture/metadata.h"
#include "capture/profile_recorder.h"
#include "capture/run_records.h"
#include "capture/sample_schedule.h"
#include "capture/spool_copier.h"
#include "capture/spool_message.h"
#include "model/records.h"
#include "sensors/job/left_running.h"
#include "sensors/sensor_set.h"
#include "store/restore.h"
#include "store/spool.h"
#include "store/writer.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A sample waits in memory for at most this long. */
#define FLUSH_SECONDS 0.55
#define WANTED_DESCRIPTORS 4096
#define DESCRIPTORS_A_RANK 8
/* These are polled besides those of the ranks and sensors. */
#define OTHER_DESCRIPTORS 4
/* The recorder waits this long, alone, for ranks of its node that have yet to start. */
#define LINGER_SECONDS 10.0
#define LINGER_AFTER_FAILURE_SECONDS 1.0
/* What the job left behind has this long to end. A launcher must learn of a failure sooner. */
#define LEFT_RUNNING_SECONDS 1.0
#define LEFT_RUNNING_AFTER_FAILED_RANK_SECONDS 0.1

struct recorder {
    const struct plan *plan;
    struct rank_table rank_table;
    struct pollfd *descriptors;
    struct writer *writer;
    struct readings readings;
    struct records records; /* The recorder's own records wait here, until the writer takes them. */
    struct sensing sensing;
    struct sensor_set *sensor_set;
    struct left_running left_running;
    struct profile_recorder profile;
    struct hang_watch hang_watch;
    struct git_watch git_watch;
    struct tags variables; /* They are the first rank's, with those marked in which another differs. */
    struct folder_watch folder_watch;
    struct spool_copier *copier; /* For a spooled run, it takes the place of `folder_watch`. */
    double next_sample, next_repeat, linger_deadline;
    bool reported_write_error;
};

static void write_records(struct recorder *recorder)
{
    writer_take_records(recorder->writer, &recorder->records);
}

static void take_readings(void *context, double monotonic, bool is_sample)
{
    struct recorder *recorder = context;
    writer_add_readings(recorder->writer, &recorder->readings, monotonic, is_sample);
}

static void take_records_only(void *context, double monotonic, bool is_sample)
{
    (void)monotonic, (void)is_sample;
    struct recorder *recorder = context;
    writer_take_records(recorder->writer, &recorder->readings.records);
    readings_settle(&recorder->readings);
}

/* A full local disk must cost nothing of a run whose own folder has room. */
static void rescue_spool(struct recorder *recorder)
{
    int error = writer_error(recorder->writer);
    if ((error != ENOSPC && error != EDQUOT) || recorder->reported_write_error ||
        !spool_move_to_memory(recorder->plan->folder->fd))
        return;
    writer_forget_error(recorder->writer);
    writer_flush(recorder->writer, recorder->sensing.now);
}

static void flush(struct recorder *recorder)
{
    recorder->sensing.now = clock_monotonic();
    writer_flush(recorder->writer, recorder->sensing.now);
    if (recorder->plan->folder->is_spooled)
        rescue_spool(recorder);
    else if (writer_unwritten(recorder->writer)->size)
        folder_watch_note_lack_of_room(&recorder->folder_watch);
    if (recorder->copier)
        spool_copier_request(recorder->copier, &recorder->rank_table.all, false);
    if (!writer_error(recorder->writer) || recorder->reported_write_error)
        return;
    recorder->reported_write_error = true;
    sensor_report_trouble(&recorder->sensing, TROUBLE_STORE, "", QUALITY_PARTIAL, "writing the recording failed: %s",
                          strerror(writer_error(recorder->writer)));
    take_records_only(recorder, 0, false);
    writer_flush(recorder->writer, recorder->sensing.now);
}

/* Returns whether the run's folder has an event. */
static bool wait_for_events(struct recorder *recorder, double deadline)
{
    size_t own = rank_table_descriptors(&recorder->rank_table, recorder->descriptors);
    size_t count = own + sensor_set_descriptors(recorder->sensor_set, recorder->descriptors + own);
    recorder->descriptors[count] = folder_watch_descriptor(&recorder->folder_watch);
    recorder->descriptors[count + 1] = profiler_descriptor(&recorder->profile.profiler);
    recorder->descriptors[count + 2] = hang_watch_descriptor(&recorder->hang_watch);
    recorder->descriptors[count + 3] = git_watch_descriptor(&recorder->git_watch);
    if (clock_poll(recorder->descriptors, count + OTHER_DESCRIPTORS, deadline) <= 0)
        return false;
    if (recorder->descriptors[count + 3].revents)
        git_watch_collect(&recorder->git_watch, &recorder->records);
    if (recorder->descriptors[count + 1].revents) {
        profile_recorder_collect(&recorder->profile);
        flush(recorder);
    }
    if (recorder->descriptors[count + 2].revents && hang_watch_collect(&recorder->hang_watch, &recorder->records)) {
        write_records(recorder);
        flush(recorder);
    }
    rank_table_read(&recorder->rank_table, recorder->descriptors);
    for (size_t i = own; i < count; i++) {
        if (recorder->descriptors[i].revents) {
            sensor_set_collect(recorder->sensor_set);
            break;
        }
    }
    return recorder->descriptors[count].revents != 0;
}

/* Returns when the next call is due. */
static double sample_if_due(struct recorder *recorder)
{
    const struct settings *settings = recorder->plan->settings;
    double started = recorder->rank_table.all.started, now = clock_monotonic();
    if (recorder->next_sample == 0)
        recorder->next_sample = started + next_sample_time(settings, 0);
    if (now >= recorder->next_sample) {
        sensor_set_sample(recorder->sensor_set, MOMENT_TICK);
        recorder->next_sample = started + next_sample_time(settings, clock_monotonic() - started);
    }
    /* If no other sample would join them in time, frames go out at once, which saves a wake-up. */
    double flush_time = writer_oldest_frame(recorder->writer) + FLUSH_SECONDS;
    if (now >= flush_time || (recorder->next_sample > flush_time && !sensor_set_is_waiting(recorder->sensor_set))) {
        flush(recorder);
        flush_time = INFINITY;
    }
    return fmin(fmin(recorder->next_sample, flush_time), sensor_set_poll(recorder->sensor_set));
}

static void acknowledge_new_ranks(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    for (size_t slot = 0; slot < rank_table->count; slot++) {
        if (!rank_table->peers[slot].is_acknowledged && recorder->plan->folder->is_spooled)
            spool_message_send(rank_table->peers[slot].socket, recorder->plan->folder, file_server_is_silent());
        else if (!rank_table->peers[slot].is_acknowledged)
            rank_table_send_text(rank_table, slot, RECORDER_READY, recorder->plan->folder->destination);
        rank_table->peers[slot].is_acknowledged = true;
    }
}

/* Returns whether it added any. */
static bool add_start_records(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    bool added = false;
    for (size_t slot = 0; slot < rank_table->count; slot++) {
        if (rank_table->peers[slot].has_start_record || rank_table->ranks[slot].started == 0 ||
            rank_table->ranks[slot].stage == JOB_PENDING)
            continue;
        run_records_add_start(&recorder->records, &rank_table->ranks[slot]);
        if (job_variables_mark_differing(&recorder->variables, rank_table->ranks, &rank_table->ranks[slot]))
            run_records_add_variables(&recorder->records, &recorder->variables);
        added = rank_table->peers[slot].has_start_record = true;
    }
    write_records(recorder);
    return added;
}

/* An end comes after the rank's last readings, so that a recording which has it has them all. */
static void write_ends(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    flush(recorder);
    for (size_t slot = 0; slot < rank_table->count; slot++) {
        const struct job *rank = &rank_table->ranks[slot];
        struct peer *peer = &rank_table->peers[slot];
        bool lacks_end = job_is_over(rank) && peer->has_start_record && !peer->has_end_record;
        if (lacks_end && rank->stage == JOB_ENDED)
            run_records_add_end(&recorder->records, rank);
        else if (lacks_end)
            run_records_add_loss(&recorder->records, rank);
        peer->has_end_record = job_is_over(rank);
    }
    write_records(recorder);
    flush(recorder);
    /* A launcher may kill everything as soon as one rank has failed. */
    if (recorder->copier)
        spool_copier_request(recorder->copier, &rank_table->all, true);
}

/* Between rounds the ranks of a node wait for each other, or two recordings would have the same energy. */
static void release_ended_ranks(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    bool has_next_round = finish_has_next_round(recorder->plan, rank_table);
    recorder->next_repeat = INFINITY;
    for (size_t slot = 0; slot < rank_table->count; slot++) {
        if (rank_table->ranks[slot].stage != JOB_ENDED || rank_table->peers[slot].socket < 0)
            continue;
        rank_table_send(rank_table, slot, RECORDER_SEALED);
        if (has_next_round)
            recorder->next_repeat = clock_monotonic() + RECORDER_REPEAT_SECONDS;
        else if (!rank_table->ranks[slot].stopped_for_hang &&
                 (!rank_table_stay_deadline(rank_table) || rank_table_has_failure(rank_table)))
            finish_rank(recorder->plan, rank_table, slot);
    }
}

static bool has_unrecorded_end(const struct rank_table *rank_table)
{
    for (size_t slot = 0; slot < rank_table->count; slot++)
        if (job_is_over(&rank_table->ranks[slot]) && !rank_table->peers[slot].has_end_record)
            return true;
    return false;
}

static void follow_ranks(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    bool is_over = job_is_over(&rank_table->all), has_end = has_unrecorded_end(rank_table);
    rank_table->has_changed = false;
    if (recorder->sensing.ranks) {
        recorder->sensing.rank_count = rank_table->count;
        sensor_set_follow_ranks(recorder->sensor_set);
    }
    git_watch_start(&recorder->git_watch, recorder->plan, &rank_table->all);
    acknowledge_new_ranks(recorder);
    bool has_start = add_start_records(recorder);
    /* Without its supervisor a job's processes have other parents, and a sample would miss what they reaped. */
    if (rank_table->all.stage == JOB_ENDED && has_end)
        sensor_set_sample(recorder->sensor_set, MOMENT_FINAL);
    double stay_deadline = rank_table_stay_deadline(rank_table);
    if (stay_deadline && clock_monotonic() >= stay_deadline)
        rank_table_stop_admitting(rank_table);
    if (is_over && rank_table->listener < 0)
        return;
    if (has_end)
        write_ends(recorder);
    else if (has_start)
        flush(recorder);
    if (has_end || !rank_table->is_count_known)
        release_ended_ranks(recorder);
    double linger = rank_table_has_failure(rank_table) ? LINGER_AFTER_FAILURE_SECONDS : LINGER_SECONDS;
    recorder->linger_deadline = stay_deadline ? stay_deadline : is_over ? clock_monotonic() + linger : INFINITY;
}

static void allow_descriptors(size_t ranks)
{
    struct rlimit files;
    rlim_t wanted = WANTED_DESCRIPTORS + DESCRIPTORS_A_RANK * ranks;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < wanted) {
        files.rlim_cur = files.rlim_max < wanted ? files.rlim_max : wanted;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void add_opening_records(struct recorder *recorder)
{
    run_records_add_run(&recorder->records, recorder->plan, &recorder->rank_table.all);
    metadata_read_host(RECORD_PUT(&recorder->records, host, ""), recorder->sensing.procfs);
    write_records(recorder);
}

static void start_copier(struct recorder *recorder)
{
    struct run_folder *folder = recorder->plan->folder;
    recorder->copier = spool_copier_start(recorder->plan, &recorder->rank_table.all);
    if (recorder->copier)
        return;
    /* Without a thread, the folder watch does the copying between samples. */
    if (folder->is_unclaimed)
        recorder->plan->claim_folder(recorder->plan, folder);
    run_folder_locate(folder);
    restore_deliver(folder);
    folder_watch_open(&recorder->folder_watch, folder);
}

static void open_recording(struct recorder *recorder)
{
    add_opening_records(recorder);
    run_records_add_recorder(&recorder->records, &recorder->rank_table.all);
    if (recorder->plan->variables.items)
        variables_join(&recorder->variables, &recorder->plan->variables);
    run_records_add_variables(&recorder->records, &recorder->variables);
    write_records(recorder);
}

/* The file is made before the job starts, which may begin by deleting the folder. The wait comes before the sensors'
 * baselines, so that it is not counted. */
static void open_spooled_recording(struct recorder *recorder)
{
    open_recording(recorder);
    flush(recorder);
    start_copier(recorder);
    if (recorder->copier)
        spool_copier_await(recorder->copier);
}

/* It comes after any record of a launcher that a sample saw, whose reason is the more certain. */
static void add_watched_launcher(struct recorder *recorder, struct launcher_watch *watch)
{
    char *reason = launcher_watch_close(watch);
    if (!reason)
        return;
    RECORD_PUT(&recorder->records, elsewhere, ELSEWHERE_BY_SCRIPT)->reason = reason;
    write_records(recorder);
}

/* Returns the CPU time of the processes that it started. */
static double record(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    /* It comes first, to be as far ahead of the job as it can. */
    git_watch_start(&recorder->git_watch, recorder->plan, &rank_table->all);
    allow_descriptors(rank_table->expected);
    recorder->descriptors = xcalloc(rank_table_most_descriptors(rank_table) + MAX_SENSORS + OTHER_DESCRIPTORS,
                                    sizeof(*recorder->descriptors));
    recorder->next_repeat = recorder->linger_deadline = INFINITY;
    bool is_spooled = recorder->plan->folder->is_spooled;
    if (is_spooled)
        open_spooled_recording(recorder);
    recorder->sensor_set =
        sensor_set_open(sensor_table, &recorder->sensing, (struct sensor_set_listener){take_readings, recorder});
    profile_recorder_open(&recorder->profile, recorder->plan, rank_table, recorder->writer);
    hang_watch_open(&recorder->hang_watch, recorder->plan, rank_table);
    struct launcher_watch launcher_watch;
    bool may_hide_launcher = rank_table->all.kind == JOB_LAUNCHED && !recorder->plan->elsewhere;
    launcher_watch_open(&launcher_watch, may_hide_launcher ? recorder->plan->command : NULL);
    /* A job that waits to start does not wait for the disk. Whoever attaches may read the recording at once. */
    if (rank_table->all.kind == JOB_LAUNCHED)
        acknowledge_new_ranks(recorder);
    if (!is_spooled)
        open_recording(recorder);
    if (rank_table->all.kind != JOB_LAUNCHED)
        flush(recorder);
    for (bool has_folder_event = false;;) {
        if (rank_table->has_changed)
            follow_ranks(recorder);
        if (job_is_over(&rank_table->all) &&
            (rank_table->listener < 0 || clock_monotonic() >= recorder->linger_deadline))
            break;
        if (clock_monotonic() >= recorder->next_repeat)
            release_ended_ranks(recorder);
        double due = rank_table->all.stage == JOB_RUNNING ? sample_if_due(recorder) : recorder->linger_deadline;
        if (rank_table->all.started > 0 && !recorder->copier)
            due = fmin(due, folder_watch_work(&recorder->folder_watch, &rank_table->all, has_folder_event));
        due = fmin(due, profile_recorder_work(&recorder->profile));
        due = fmin(due, hang_watch_work(&recorder->hang_watch));
        due = fmin(due, git_watch_work(&recorder->git_watch, &recorder->records));
        if (recorder->records.of.git.count)
            write_records(recorder);
        has_folder_event = wait_for_events(recorder, fmin(due, recorder->next_repeat));
    }
    rank_table_stop_admitting(rank_table);
    double cpu_seconds = profile_recorder_close(&recorder->profile);
    cpu_seconds += hang_watch_close(&recorder->hang_watch);
    cpu_seconds += sensor_set_close(recorder->sensor_set);
    cpu_seconds += git_watch_close(&recorder->git_watch, &recorder->records);
    add_watched_launcher(recorder, &launcher_watch);
    return cpu_seconds;
}

static void finish_for_lost_recorder(struct recorder *recorder, enum recorder_task task)
{
    const struct sensor *sensors[] = {sensor_find("job"), sensor_find("allocation"), NULL};
    struct sensor_set *sensor_set =
        sensor_set_open(sensors, &recorder->sensing, (struct sensor_set_listener){take_records_only, recorder});
    sensor_set_sample(sensor_set, MOMENT_FINAL);
    sensor_report_trouble(
        &recorder->sensing, TROUBLE_RECORDER, "", QUALITY_PARTIAL, "%s",
        task == RECORDER_FINISH_IN_MEMORY        ? "the output folder does not answer, so the samples are out of reach"
        : recorder->rank_table.all.recorder_hung ? "the recorder hung, so sampling stopped before the job's end"
                                                 : "the recorder died, so sampling stopped before the job's end");
    sensor_set_close(sensor_set);
    add_opening_records(recorder);
    add_start_records(recorder);
}

/* The ends are written and sealed first, so that nothing else depends on this wait. */
static void record_what_outlived(struct recorder *recorder)
{
    struct rank_table *rank_table = &recorder->rank_table;
    if (!recorder->left_running.ranks.count)
        return;
    finish_tell_of_seal(rank_table);
    bool is_urgent = recorder->plan->launch.launcher != LAUNCHER_NONE && rank_table_has_failure(rank_table);
    double seconds = is_urgent ? LEFT_RUNNING_AFTER_FAILED_RANK_SECONDS : LEFT_RUNNING_SECONDS;
    left_running_settle(&recorder->left_running, rank_table->all.ended + seconds, &recorder->records);
    write_records(recorder);
    flush(recorder);
}

static void detach_from_job(const struct plan *plan, int socket, int listener)
{
    /*
     * The recorder leaves the job's process group, so that stopping or killing that group leaves the recording in
     * order.
     */
    setsid();
    helper_rename(RECORDER_PROCESS_NAME, NULL);
    ARRAY(int) kept = {0};
    *ARRAY_PUSH(kept) = socket;
    *ARRAY_PUSH(kept) = listener;
    *ARRAY_PUSH(kept) = plan->folder->fd;
    ARRAY_EACH (round, plan->folder->earlier_rounds)
        *ARRAY_PUSH(kept) = round->fd;
    helper_drop_descriptors(kept.items, kept.count);
    free(kept.items);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* Otherwise the one rank that started the recorder would bear its cost, and hold up the others. */
    if (listener >= 0)
        cpus_allow_all();
}

void recorder_main(const struct plan *plan, struct job *job, int socket, enum recorder_task task)
{
    static struct recorder recorder;
    struct run_folder *folder = plan->folder;
    bool has_file = task != RECORDER_FINISH_IN_MEMORY;
    int listener = task == RECORDER_RECORD ? plan->listener : -1;
    detach_from_job(plan, socket, listener);
    if (folder->is_spooled) {
        run_folder_follow_recorder(folder);
    } else if (task == RECORDER_FINISH) {
        run_folder_locate(folder);
        /* The recorder may have gone on in a new file. */
        if (folder->fd < 0)
            run_folder_open_recording(folder);
        else
            restore_update(folder);
    }

    struct rank_table *rank_table = &recorder.rank_table;
    recorder = (struct recorder){.plan = plan, .writer = writer_new(has_file ? folder->fd : -1)};
    if (folder->is_spooled)
        recorder.folder_watch.signals = -1;
    else
        folder_watch_open(&recorder.folder_watch, folder);
    rank_table_open(rank_table, job, socket, listener, &plan->launch);
    recorder.sensing = (struct sensing){
        .sysfs = settings_text(plan->settings, SETTING_SYSFS),
        .procfs = settings_text(plan->settings, SETTING_PROCFS),
        .output_folder = settings_text(plan->settings, SETTING_OUTPUT_DIR),
        .job = &rank_table->all,
        .readings = &recorder.readings,
        .settings = plan->settings,
        .ranks = listener >= 0 ? rank_table->ranks : NULL,
        .roots = listener >= 0 ? rank_table->roots : NULL,
        .rank_count = listener >= 0,
        .left_running = &recorder.left_running,
    };
    double cpu_seconds = NAN;
    if (task == RECORDER_RECORD)
        cpu_seconds = record(&recorder);
    else
        finish_for_lost_recorder(&recorder, task);
    if (task == RECORDER_FINISH && folder->is_spooled)
        start_copier(&recorder);
    /* A recorder that finishes for a single rank cannot close the recording of the node's others. */
    if (task == RECORDER_RECORD || plan->launch.local_size == 1)
        run_records_add_close(&recorder.records, &rank_table->all, cpu_seconds + clock_own_cpu());
    write_ends(&recorder);
    record_what_outlived(&recorder);
    /* What found no room in the pending place may find it in the run's own folder. */
    if (has_file && recorder.folder_watch.lacks_room && rank_table->all.started > 0 &&
        folder_watch_finish(&recorder.folder_watch, &rank_table->all, true, &(struct error){0}) == 0)
        flush(&recorder);
    if (rank_table->all.started > 0 && recorder.copier)
        finish_spooled_node(plan, rank_table, recorder.copier, writer_unwritten(recorder.writer));
    else if (rank_table->all.started > 0)
        finish_node(plan, rank_table, has_file ? &recorder.folder_watch : NULL, writer_unwritten(recorder.writer));
    else if (plan->launch.launcher != LAUNCHER_NONE)
        run_folder_remove(folder);
    _exit(0);
}
