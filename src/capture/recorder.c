#include "capture/recorder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/helper.h"
#include "base/json.h"
#include "capture/metadata.h"
#include "capture/run_records.h"
#include "capture/schedule.h"
#include "model/records.h"
#include "sensors/station.h"
#include "store/load.h"
#include "store/writer.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* The longest that a sample waits in memory. */
#define FLUSH_SECONDS 0.55
#define WANTED_DESCRIPTORS 4096

struct recorder {
    const struct plan *plan;
    struct job *job;
    int socket;
    bool orphaned; /* The supervisor was killed. */
    struct writer *writer;
    struct readings readings;
    struct sensing sensing;
    struct station *station;
    bool reported_write_error;
};

static void tell(const struct recorder *recorder, enum recorder_word word, const char *text, size_t size)
{
    char message[RECORDER_MESSAGE_SIZE] = {(char)word};
    if (size)
        memcpy(message + 1, text, size);
    send(recorder->socket, message, size + 1, MSG_NOSIGNAL);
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
    size_t index;
    json_t *record;
    json_array_foreach (recorder->readings.records, index, record)
        writer_add_record(recorder->writer, json_incref(record));
    readings_settle(&recorder->readings);
}

static void flush(struct recorder *recorder)
{
    recorder->sensing.now = clock_monotonic();
    writer_flush(recorder->writer, recorder->sensing.now);
    if (!writer_error(recorder->writer) || recorder->reported_write_error)
        return;
    recorder->reported_write_error = true;
    sensor_report_trouble(&recorder->sensing, TROUBLE_STORE, "", QUALITY_PARTIAL, "writing the recording failed: %s",
                          strerror(writer_error(recorder->writer)));
    take_records_only(recorder, 0, false);
    writer_flush(recorder->writer, recorder->sensing.now);
}

static void read_supervisor(struct recorder *recorder)
{
    struct job latest;
    ssize_t size;
    while ((size = recv(recorder->socket, &latest, sizeof(latest), MSG_DONTWAIT)) == sizeof(latest))
        *recorder->job = latest;
    recorder->orphaned = size >= 0 || errno != EAGAIN;
}

static void wait_for_news(struct recorder *recorder, double deadline)
{
    struct pollfd descriptors[1 + MOST_SENSORS] = {{.fd = recorder->socket, .events = POLLIN}};
    size_t count = 1 + station_descriptors(recorder->station, descriptors + 1);
    int ready = clock_poll(descriptors, count, deadline);
    if (descriptors[0].revents)
        read_supervisor(recorder);
    if (ready > (descriptors[0].revents != 0))
        station_collect(recorder->station);
}

static void sample_while_running(struct recorder *recorder)
{
    const struct settings *settings = recorder->plan->settings;
    double started = recorder->job->started, next_sample = started + schedule_next(settings, 0);
    while (recorder->job->stage == JOB_RUNNING && !recorder->orphaned) {
        double now = clock_monotonic();
        if (now >= next_sample) {
            station_sample(recorder->station, MOMENT_TICK);
            next_sample = started + schedule_next(settings, clock_monotonic() - started);
        }
        /* If no other sample would join them in time, frames go out at once, which saves a wake-up. */
        double flush_time = writer_oldest_frame(recorder->writer) + FLUSH_SECONDS;
        if (now >= flush_time || (next_sample > flush_time && !station_is_waiting(recorder->station))) {
            flush(recorder);
            flush_time = INFINITY;
        }
        wait_for_news(recorder, fmin(fmin(next_sample, flush_time), station_tend(recorder->station)));
    }
}

static void add_opening_records(struct recorder *recorder)
{
    writer_add_record(recorder->writer, record_of_host(recorder->sensing.procfs));
    writer_add_record(recorder->writer, record_of_start(recorder->job));
}

static double record(struct recorder *recorder)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < WANTED_DESCRIPTORS) {
        files.rlim_cur = files.rlim_max < WANTED_DESCRIPTORS ? files.rlim_max : WANTED_DESCRIPTORS;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    recorder->station =
        station_open(sensor_table, &recorder->sensing, (struct station_listener){take_readings, recorder});
    /* A job that waits to start does not wait for the disk. Whoever attaches may read the recording at once. */
    bool is_launched = recorder->job->kind == JOB_LAUNCHED;
    if (is_launched)
        tell(recorder, RECORDER_READY, NULL, 0);
    writer_add_record(recorder->writer, record_of_run(recorder->plan, recorder->job));
    writer_add_record(recorder->writer, record_of_recorder(recorder->job));
    if (!is_launched) {
        flush(recorder);
        tell(recorder, RECORDER_READY, NULL, 0);
    }
    while (recorder->job->stage == JOB_PENDING && !recorder->orphaned)
        wait_for_news(recorder, INFINITY);
    if (recorder->job->stage != JOB_PENDING)
        add_opening_records(recorder);
    if (recorder->job->stage == JOB_RUNNING) {
        flush(recorder);
        sample_while_running(recorder);
    }
    /* Without its supervisor the job's processes have other parents, and a sample would miss what they reaped. */
    if (recorder->job->stage == JOB_ENDED)
        station_sample(recorder->station, MOMENT_FINAL);
    return station_close(recorder->station);
}

static void finish_for_lost_recorder(struct recorder *recorder, enum recorder_task task)
{
    const struct sensor *sensors[] = {sensor_find("job"), sensor_find("allocation"), NULL};
    struct station *station =
        station_open(sensors, &recorder->sensing, (struct station_listener){take_records_only, recorder});
    station_sample(station, MOMENT_FINAL);
    sensor_report_trouble(
        &recorder->sensing, TROUBLE_RECORDER, "", QUALITY_PARTIAL, "%s",
        task == RECORDER_FINISH_IN_MEMORY ? "the output folder does not answer, so the samples are out of reach"
        : recorder->job->recorder_hung    ? "the recorder hung, so sampling stopped before the job's end"
                                          : "the recorder died, so sampling stopped before the job's end");
    station_close(station);
    writer_add_record(recorder->writer, record_of_run(recorder->plan, recorder->job));
    add_opening_records(recorder);
}

static void conclude(struct recorder *recorder, bool has_file)
{
    const struct plan *plan = recorder->plan;
    const struct buffer *unwritten = writer_unwritten(recorder->writer);
    struct run run;
    struct error err;
    struct buffer text = {0};
    run_init(&run);
    run.folder = has_file ? xstrdup(plan->folder->path) : NULL;
    if (has_file && !file_exists(plan->folder->recording) && run_folder_restore(plan->folder))
        run_warn(&run, "The recording was deleted or moved while the job ran, and has been restored.");
    /* Through the descriptor, if even that failed. */
    char *own_copy = xformat("/proc/self/fd/%d", plan->folder->fd);
    int status = load_recording(&run, has_file ? plan->folder->recording : NULL, unwritten, &err);
    if (status < 0 && has_file && (status = load_recording(&run, own_copy, unwritten, &(struct error){0})) == 0) {
        run_warn(&run, "The recording is no longer at %s, so no report was saved.", plan->folder->recording);
        free(run.folder);
        run.folder = NULL;
    }
    if (status == 0)
        plan->conclude(plan, recorder->job, &run, &text);
    else
        buffer_printf(&text, "jobmeter: %s\n", err.message);
    for (size_t sent = 0, size; sent < text.size; sent += size) {
        size = text.size - sent < RECORDER_MESSAGE_SIZE ? text.size - sent : RECORDER_MESSAGE_SIZE - 1;
        tell(recorder, RECORDER_TEXT, text.data + sent, size);
    }
    tell(recorder, RECORDER_DONE, NULL, 0);
    free(own_copy);
    buffer_free(&text);
    run_free(&run);
}

void recorder_main(const struct plan *plan, struct job *job, int socket, enum recorder_task task)
{
    bool has_file = task != RECORDER_FINISH_IN_MEMORY;
    /* Out of the job's process group, so that stopping or killing that leaves the recording in order. */
    setsid();
    helper_rename("jobmeter-rec", NULL);
    helper_drop_descriptors((const int[]){socket, plan->folder->fd}, 2);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    struct recorder recorder = {
        .plan = plan, .job = job, .socket = socket, .writer = writer_new(has_file ? plan->folder->fd : -1)};
    recorder.sensing = (struct sensing){
        .sysfs = settings_text(plan->settings, SETTING_SYSFS),
        .procfs = settings_text(plan->settings, SETTING_PROCFS),
        .output_folder = settings_text(plan->settings, SETTING_OUTPUT_DIR),
        .job = job,
        .readings = &recorder.readings,
        .settings = plan->settings,
    };
    double cpu_seconds = NAN;
    if (task == RECORDER_RECORD)
        cpu_seconds = record(&recorder);
    else
        finish_for_lost_recorder(&recorder, task);
    /* The end comes last, so that a recording which has it has every sample. */
    flush(&recorder);
    if (job->stage == JOB_ENDED)
        writer_add_record(recorder.writer, record_of_end(job));
    writer_add_record(recorder.writer, record_of_close(job, cpu_seconds + clock_own_cpu()));
    flush(&recorder);
    tell(&recorder, RECORDER_SEALED, NULL, 0);
    if (job->stage != JOB_PENDING)
        conclude(&recorder, has_file);
    _exit(0);
}
