#include "fleet/watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "model/names.h"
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

/* Each vendor has a group of sensors of its own, so that it can be opened again while the others' counters run on. */
static const char *const drivers[] = {GPU_SENSOR_NAMES};
#define GROUP_COUNT (COUNT_OF(drivers) + 1)

struct sensor_group {
    struct watch *watch;
    const char *driver; /* It is NULL for the group of the machine's own sensors. */
    const struct sensor *sensors[MAX_SENSORS + 1];
    struct readings readings;
    struct sensing sensing;
    struct sensor_set *sensor_set;
    double opened;
    double heard; /* It was opened, or last answered, at this time. */
    double pause; /* If it has failed, it is opened again this long after that. */
    bool has_answered, is_reopening;
};

struct watch {
    pthread_mutex_t lock;
    struct latest_values latest;
    struct job job;
    struct sensor_group groups[GROUP_COUNT];
    double interval, due;
    double round_ends; /* It is NAN between rounds. */
};

const struct latest_values *watch_lock(struct watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    watch->latest.now = clock_monotonic();
    return &watch->latest;
}

void watch_unlock(struct watch *watch)
{
    pthread_mutex_unlock(&watch->lock);
}

/* This is the id of the record which says that a driver as a whole hangs or has crashed. */
struct trouble_id {
    char text[32];
};

static struct trouble_id trouble_id(const struct sensor_group *group)
{
    struct trouble_id id;
    snprintf(id.text, sizeof(id.text), "%s/", group->driver);
    return id;
}

/* It waits for the first readings after a new start, so that a lasting failure is shown without a break. */
static void forget_failures(struct sensor_group *group)
{
    struct records *records = &group->watch->latest.records;
    RECORD_REMOVE(records, sensor, group->driver);
    for (size_t i = records->of.trouble.count; i-- > 0;)
        if (text_equal(records->of.trouble.items[i].sensor, group->driver))
            RECORD_REMOVE(records, trouble, records->of.trouble.items[i].id);
    group->is_reopening = false;
}

static void take(void *context, double monotonic, bool is_sample)
{
    struct sensor_group *group = context;
    struct latest_values *latest = &group->watch->latest;
    bool is_answer = group->driver && !is_sample;
    watch_lock(group->watch);
    if (group->is_reopening)
        forget_failures(group);
    if (is_answer) {
        RECORD_REMOVE(&latest->records, trouble, trouble_id(group).text);
        group->heard = clock_monotonic();
        group->has_answered = true;
    }
    records_merge(&latest->records, &group->readings.records);
    /* A slow driver's refusal is its answer. */
    if (RECORD_GET(&latest->records, sensor, group->driver)->exists)
        RECORD_REMOVE(&latest->records, trouble, trouble_id(group).text);
    ARRAY_EACH (reading, group->readings.series)
        if (reading->fresh)
            latest_values_set(latest, reading->metric, latest_values_place(latest, reading->metric, reading->entity),
                              reading->value, monotonic);
    if (is_sample && !group->driver)
        latest->sampled = monotonic;
    readings_settle(&group->readings);
    watch_unlock(group->watch);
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
    latest_values_init(&watch->latest, latest_values_stale_after(interval), RATE_SPAN_SECONDS);
    const char *procfs = settings_text(settings, SETTING_PROCFS);
    metadata_read_host(RECORD_PUT(&watch->latest.records, host, ""), procfs);
    watch->latest.host = xstrdup(host ? host : metadata_host_name().text);

    for (size_t i = 0; i < GROUP_COUNT; i++) {
        struct sensor_group *group = &watch->groups[i];
        *group = (struct sensor_group){watch, i < COUNT_OF(drivers) ? drivers[i] : NULL, .pause = FIRST_RETRY_SECONDS};
        group->sensing = (struct sensing){settings_text(settings, SETTING_SYSFS), procfs, .job = &watch->job,
                                          .readings = &group->readings, .settings = settings};
        size_t count = 0;
        for (const struct sensor *const *sensor = sensor_table; *sensor && count < MAX_SENSORS; sensor++)
            if (group->driver ? text_equal((*sensor)->name, group->driver) : is_wanted(*sensor, extent))
                group->sensors[count++] = *sensor;
    }
    return watch;
}

static void open_group(struct sensor_group *group)
{
    group->has_answered = false;
    group->opened = group->heard = clock_monotonic();
    group->sensor_set = sensor_set_open(group->sensors, &group->sensing, (struct sensor_set_listener){take, group});
    /* Without this, a machine whose driver hangs as it starts would pass for one without GPUs. */
    if (group->driver && !group->has_answered && sensor_set_is_waiting(group->sensor_set)) {
        sensor_report_trouble(&group->sensing, group->driver, "", QUALITY_PARTIAL, "the %s driver has not answered yet",
                              group->driver);
        take(group, group->heard, true);
    }
}

static void close_group(struct sensor_group *group)
{
    if (group->sensor_set)
        sensor_set_close(group->sensor_set);
    readings_free(&group->readings);
}

/* A driver may be loaded after this process has started, and its probe may crash or hang. */
static void reopen_if_failed(struct sensor_group *group)
{
    struct pollfd descriptors[MAX_SENSORS];
    double silence = clock_monotonic() - group->heard;
    bool is_gone = sensor_set_descriptors(group->sensor_set, descriptors) == 0;
    bool is_hung = sensor_set_is_waiting(group->sensor_set) && silence > HUNG_SECONDS + group->watch->interval;
    if (group->heard - group->opened > LONGEST_RETRY_SECONDS)
        group->pause = FIRST_RETRY_SECONDS;
    if ((!is_gone && !is_hung) || silence < group->pause)
        return;
    group->pause = fmin(2 * group->pause, LONGEST_RETRY_SECONDS);
    close_group(group);
    group->is_reopening = true;
    open_group(group);
}

static void sample(struct watch *watch)
{
    for (size_t i = 0; i < GROUP_COUNT; i++)
        sensor_set_sample(watch->groups[i].sensor_set, MOMENT_TICK);
}

static void await_drivers(struct watch *watch, double deadline)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        sensor_set_await(watch->groups[i].sensor_set, deadline);
        sensor_set_collect(watch->groups[i].sensor_set);
    }
}

void watch_start(struct watch *watch, double driver_seconds)
{
    double deadline = clock_monotonic() + driver_seconds;
    for (size_t i = 0; i < GROUP_COUNT; i++)
        open_group(&watch->groups[i]);
    await_drivers(watch, deadline);
    sample(watch);
    double second = clock_monotonic() + FIRST_SPAN_SECONDS;
    await_drivers(watch, deadline);
    while (clock_monotonic() < second)
        clock_poll(NULL, 0, second);
    sample(watch);
    await_drivers(watch, clock_monotonic() + fmin(driver_seconds, LAST_ANSWER_SECONDS));
    watch->due = clock_monotonic() + watch->interval;
}

static void begin_round(struct watch *watch)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        reopen_if_failed(&watch->groups[i]);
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
        is_waiting |= sensor_set_is_waiting(watch->groups[i].sensor_set);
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
        struct pollfd descriptors[WATCH_MOST_EXTRAS + GROUP_COUNT * MAX_SENSORS];
        size_t total = count;
        double deadline = fmin(watch->due, watch->round_ends);
        memcpy(descriptors, extras, count * sizeof(*extras));
        for (size_t i = 0; i < GROUP_COUNT; i++) {
            deadline = fmin(deadline, sensor_set_poll(watch->groups[i].sensor_set));
            total += sensor_set_descriptors(watch->groups[i].sensor_set, descriptors + total);
        }
        int ready = clock_poll(descriptors, total, deadline);
        for (size_t i = 0; i < GROUP_COUNT && ready > 0; i++)
            sensor_set_collect(watch->groups[i].sensor_set);
        bool is_woken = ready < 0;
        for (size_t i = 0; i < count; i++) {
            extras[i].revents = descriptors[i].revents;
            is_woken |= ready > 0 && extras[i].revents;
        }
        if (is_woken)
            return false;
    }
}

void watch_free(struct watch *watch)
{
    for (size_t i = 0; i < GROUP_COUNT; i++)
        close_group(&watch->groups[i]);
    latest_values_free(&watch->latest);
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}
