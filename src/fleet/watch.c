#include "fleet/watch.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "model/records.h"
#include "sensors/gpu_readings.h"
#include "sensors/sensor_set.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The kernel counts CPU time in steps of 10 ms, so a shorter first look would be coarse. */
#define FIRST_SPAN_SECONDS 0.2
#define RATE_SPAN_SECONDS 0.15
#define LAST_ANSWER_SECONDS 2.0
#define ROUND_SECONDS 0.2
#define FIRST_RETRY_SECONDS 2.0
#define LONGEST_RETRY_SECONDS 600.0
/* A driver that is only slow would lose its counters by a new start. */
#define HUNG_SECONDS 60.0

/* Each vendor has a station of its own, so that it can be opened again while the others' counters run on. */
static const char *const drivers[] = {"nvidia", "amd_gpu", "intel_gpu"};
#define DESK_COUNT (COUNT_OF(drivers) + 1)

struct sensor_group {
    struct watch *watch;
    const char *driver; /* NULL at the desk of the machine's own sensors. */
    const struct sensor *sensors[MAX_SENSORS + 1];
    struct readings readings;
    struct sensing sensing;
    struct sensor_set *sensor_set;
    double opened;
    double heard; /* When it was opened, or last answered. */
    double pause; /* From then until it is opened again, if it has failed. */
    bool has_answered, is_reopening;
};

struct watch {
    pthread_mutex_t lock;
    struct latest_values latest_values;
    struct job job;
    struct sensor_group desks[DESK_COUNT];
    double interval, due;
    double round_ends; /* NAN between rounds. */
};

const struct latest_values *watch_lock(struct watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    watch->latest_values.now = clock_monotonic();
    return &watch->latest_values;
}

void watch_unlock(struct watch *watch)
{
    pthread_mutex_unlock(&watch->lock);
}

/* The id of the record which says that a driver as a whole hangs or has crashed. */
struct trouble_id {
    char text[32];
};

static struct trouble_id trouble_id(const struct sensor_group *sensor_group)
{
    struct trouble_id id;
    snprintf(id.text, sizeof(id.text), "%s/", sensor_group->driver);
    return id;
}

/* Only with the first news of the new start, so that a lasting failure is shown without a break. */
static void forget_failures(struct sensor_group *sensor_group)
{
    json_t *records = sensor_group->watch->latest_values.records, *record;
    const char *id;
    void *next;
    json_object_del(records_of(records, RECORD_SENSOR), sensor_group->driver);
    json_object_foreach_safe (records_of(records, RECORD_TROUBLE), next, id, record)
        if (text_equal(json_text_at(record, "sensor", ""), sensor_group->driver))
            json_object_del(records_of(records, RECORD_TROUBLE), id);
    sensor_group->is_reopening = false;
}

static void take(void *context, double monotonic, bool is_sample)
{
    struct sensor_group *sensor_group = context;
    struct latest_values *latest_values = &sensor_group->watch->latest_values;
    size_t index;
    json_t *record;
    bool is_answer = sensor_group->driver && !is_sample;
    watch_lock(sensor_group->watch);
    if (sensor_group->is_reopening)
        forget_failures(sensor_group);
    if (is_answer) {
        json_object_del(records_of(latest_values->records, RECORD_TROUBLE), trouble_id(sensor_group).text);
        sensor_group->heard = clock_monotonic();
        sensor_group->has_answered = true;
    }
    json_array_foreach (sensor_group->readings.records, index, record)
        records_put(latest_values->records, record);
    /* A slow driver's refusal is its answer. */
    if (sensor_group->driver && records_get(latest_values->records, RECORD_SENSOR, sensor_group->driver))
        json_object_del(records_of(latest_values->records, RECORD_TROUBLE), trouble_id(sensor_group).text);
    ARRAY_EACH (reading, sensor_group->readings.series)
        if (reading->fresh)
            latest_values_set(latest_values, reading->metric,
                              latest_values_place(latest_values, reading->metric, reading->entity), reading->value,
                              monotonic);
    if (is_sample && !sensor_group->driver)
        latest_values->sampled = monotonic;
    readings_settle(&sensor_group->readings);
    watch_unlock(sensor_group->watch);
}

static bool is_wanted(const struct sensor *sensor, enum watch_extent extent)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (text_equal(sensor->name, drivers[i]))
            return false;
    if (extent == WATCH_STATUS)
        return text_is_one_of(sensor->name, (const char *const[]){"cpu", "memory", NULL});
    /* The file systems that are read are those of a job's folders. */
    return sensor->subject == FOR_THE_NODE && !text_equal(sensor->name, "filesystems");
}

struct watch *watch_new(const struct settings *settings, enum watch_extent extent, double interval, const char *host)
{
    for (const char *const *name = gpu_choice_variables; *name; name++)
        unsetenv(*name);
    /* If it were inherited as ignored, a probe's pid could be another process's by the time that it is killed. */
    signal(SIGCHLD, SIG_DFL);

    struct watch *watch = xcalloc(1, sizeof(*watch));
    pthread_mutex_init(&watch->lock, NULL);
    watch->job = (struct job){.kind = JOB_MACHINE, .supervisor = getpid(), .is_live_view = true};
    watch->interval = interval;
    watch->round_ends = NAN;
    latest_values_init(&watch->latest_values, latest_values_stale_after(interval), RATE_SPAN_SECONDS);
    const char *procfs = settings_text(settings, SETTING_PROCFS);
    json_t *record = record_of_host(procfs);
    json_put_text(record, "name", host ? host : metadata_host_name().text);
    records_put(watch->latest_values.records, record);
    json_decref(record);

    for (size_t i = 0; i < DESK_COUNT; i++) {
        struct sensor_group *sensor_group = &watch->desks[i];
        *sensor_group =
            (struct sensor_group){watch, i < COUNT_OF(drivers) ? drivers[i] : NULL, .pause = FIRST_RETRY_SECONDS};
        sensor_group->sensing = (struct sensing){settings_text(settings, SETTING_SYSFS), procfs, .job = &watch->job,
                                                 .readings = &sensor_group->readings, .settings = settings};
        size_t count = 0;
        for (const struct sensor *const *sensor = sensor_table; *sensor && count < MAX_SENSORS; sensor++)
            if (sensor_group->driver ? text_equal((*sensor)->name, sensor_group->driver) : is_wanted(*sensor, extent))
                sensor_group->sensors[count++] = *sensor;
    }
    return watch;
}

static void open_desk(struct sensor_group *sensor_group)
{
    sensor_group->has_answered = false;
    sensor_group->opened = sensor_group->heard = clock_monotonic();
    sensor_group->sensor_set = sensor_set_open(sensor_group->sensors, &sensor_group->sensing,
                                               (struct sensor_set_listener){take, sensor_group});
    /* Or a machine whose driver hangs as it starts would pass for one without GPUs. */
    if (sensor_group->driver && !sensor_group->has_answered && sensor_set_is_waiting(sensor_group->sensor_set)) {
        sensor_report_trouble(&sensor_group->sensing, sensor_group->driver, "", QUALITY_PARTIAL,
                              "the %s driver has not answered yet", sensor_group->driver);
        take(sensor_group, sensor_group->heard, true);
    }
}

static void close_desk(struct sensor_group *sensor_group)
{
    if (sensor_group->sensor_set)
        sensor_set_close(sensor_group->sensor_set);
    readings_free(&sensor_group->readings);
}

/* A driver may be loaded after this process has started, and its probe may crash or hang. */
static void revive(struct sensor_group *sensor_group)
{
    struct pollfd descriptors[MAX_SENSORS];
    double silence = clock_monotonic() - sensor_group->heard;
    bool is_gone = sensor_set_descriptors(sensor_group->sensor_set, descriptors) == 0;
    bool is_hung =
        sensor_set_is_waiting(sensor_group->sensor_set) && silence > HUNG_SECONDS + sensor_group->watch->interval;
    if (sensor_group->heard - sensor_group->opened > LONGEST_RETRY_SECONDS)
        sensor_group->pause = FIRST_RETRY_SECONDS;
    if ((!is_gone && !is_hung) || silence < sensor_group->pause)
        return;
    sensor_group->pause = fmin(2 * sensor_group->pause, LONGEST_RETRY_SECONDS);
    close_desk(sensor_group);
    sensor_group->is_reopening = true;
    open_desk(sensor_group);
}

static void sample(struct watch *watch)
{
    for (size_t i = 0; i < DESK_COUNT; i++)
        sensor_set_sample(watch->desks[i].sensor_set, MOMENT_TICK);
}

static void await_drivers(struct watch *watch, double deadline)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        sensor_set_await(watch->desks[i].sensor_set, deadline);
        sensor_set_collect(watch->desks[i].sensor_set);
    }
}

void watch_start(struct watch *watch, double patience)
{
    double deadline = clock_monotonic() + patience;
    for (size_t i = 0; i < DESK_COUNT; i++)
        open_desk(&watch->desks[i]);
    await_drivers(watch, deadline);
    sample(watch);
    double second = clock_monotonic() + FIRST_SPAN_SECONDS;
    await_drivers(watch, deadline);
    while (clock_monotonic() < second)
        clock_poll(NULL, 0, second);
    sample(watch);
    await_drivers(watch, clock_monotonic() + fmin(patience, LAST_ANSWER_SECONDS));
    watch->due = clock_monotonic() + watch->interval;
}

static void begin_round(struct watch *watch)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        revive(&watch->desks[i]);
    sample(watch);
    double now = clock_monotonic();
    watch->round_ends = now + fmin(ROUND_SECONDS, watch->interval / 2);
    watch->due += watch->interval;
    if (watch->due <= now)
        watch->due = now + watch->interval;
}

static bool ends_round(struct watch *watch)
{
    bool is_waiting = false;
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        is_waiting |= sensor_set_is_waiting(watch->desks[i].sensor_set);
    if (isnan(watch->round_ends) || (is_waiting && clock_monotonic() < watch->round_ends))
        return false;
    watch->round_ends = NAN;
    return true;
}

bool watch_wait(struct watch *watch, struct pollfd *extras, size_t count)
{
    for (;;) {
        if (clock_monotonic() >= watch->due)
            begin_round(watch);
        if (ends_round(watch))
            return true;
        struct pollfd descriptors[WATCH_MOST_EXTRAS + DESK_COUNT * MAX_SENSORS];
        size_t total = count;
        double deadline = fmin(watch->due, watch->round_ends);
        memcpy(descriptors, extras, count * sizeof(*extras));
        for (size_t i = 0; i < DESK_COUNT; i++) {
            deadline = fmin(deadline, sensor_set_poll(watch->desks[i].sensor_set));
            total += sensor_set_descriptors(watch->desks[i].sensor_set, descriptors + total);
        }
        int ready = clock_poll(descriptors, total, deadline);
        for (size_t i = 0; i < DESK_COUNT && ready > 0; i++)
            sensor_set_collect(watch->desks[i].sensor_set);
        bool is_called = ready < 0;
        for (size_t i = 0; i < count; i++) {
            extras[i].revents = descriptors[i].revents;
            is_called |= ready > 0 && extras[i].revents;
        }
        if (is_called)
            return false;
    }
}

void watch_free(struct watch *watch)
{
    for (size_t i = 0; i < DESK_COUNT; i++)
        close_desk(&watch->desks[i]);
    latest_values_free(&watch->latest_values);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}
