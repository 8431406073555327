#include "sensors/sensor_set.h"

#include "base/clock.h"
#include "base/text.h"
#include "sensors/probe.h"
#include "sensors/selection.h"

#include <math.h>

/* Without persistence mode a driver takes seconds to start. The job waits this long, and then starts without it. */
#define START_WAIT_SECONDS 1.5
/* A healthy sensor that may block takes its baseline within this time. */
#define BRIEF_WAIT_SECONDS 0.02
#define FINAL_WAIT_SECONDS 0.5
/* The slack lets a sample that comes a little early meet a period of one second. */
#define PERIOD_SLACK 0.95

struct sensor_instance {
    const struct sensor *sensor;
    void *state;
    double due;
    /* This is the rank's index, for a sensor FOR_EACH_RANK. Once that rank is over, `state` is NULL. */
    size_t rank;
};

struct sensor_set {
    struct sensing *sensing;
    struct sensor_set_listener listener;
    ARRAY(struct sensor_instance) instances;
    ARRAY(struct probe) probes;
    const struct sensor *const *sensors;
    size_t ranks_opened;
};

static void deliver(struct sensor_set *sensor_set, double monotonic, bool is_sample)
{
    sensor_set->listener.take(sensor_set->listener.context, monotonic, is_sample);
}

static struct sensing sensing_of_instance(const struct sensor_set *sensor_set, const struct sensor_instance *instance)
{
    return instance->sensor->subject == FOR_EACH_RANK ? sensing_of_rank(sensor_set->sensing, instance->rank)
                                                      : *sensor_set->sensing;
}

static void read_instance(struct sensor_set *sensor_set, struct sensor_instance *instance)
{
    struct sensing own = sensing_of_instance(sensor_set, instance);
    bool is_of_a_rank = instance->sensor->subject == FOR_EACH_RANK;
    bool is_due = own.moment == MOMENT_RANKS ? instance->sensor->subject == FOR_ALL_RANKS
                                             : own.moment != MOMENT_TICK || own.now >= instance->due;
    if (is_of_a_rank && own.moment != MOMENT_BASELINE)
        is_due &= own.job->stage != JOB_LOST && (own.job->stage != JOB_PENDING || !own.ranks);
    if (is_due) {
        instance->sensor->read(instance->state, &own);
        instance->due = own.moment == MOMENT_TICK ? own.now + instance->sensor->period * PERIOD_SLACK : 0;
    }
    if (is_of_a_rank && job_is_over(own.job)) {
        instance->sensor->close(instance->state);
        instance->state = NULL;
    }
}

static void read_instances(struct sensor_set *sensor_set, enum moment moment)
{
    struct sensing *sensing = sensor_set->sensing;
    sensing->moment = moment;
    sensing->now = clock_monotonic();
    ARRAY_EACH (instance, sensor_set->instances)
        if (instance->state)
            read_instance(sensor_set, instance);
    deliver(sensor_set, sensing->now, moment != MOMENT_RANKS);
}

static struct sensor_instance *open_instance(struct sensor_set *sensor_set, const struct sensor *sensor, size_t rank)
{
    struct error err = {0};
    struct sensor_instance instance = {sensor, .rank = rank};
    struct sensing own = sensing_of_instance(sensor_set, &instance);
    if (sensor->subject == FOR_EACH_RANK && own.job->is_hidden)
        return NULL;
    instance.state = sensor->open(&own, &err);
    if (!instance.state) {
        sensor_report_unavailable(&own, sensor, &err);
        return NULL;
    }
    *ARRAY_PUSH(sensor_set->instances) = instance;
    return &sensor_set->instances.items[sensor_set->instances.count - 1];
}

static bool is_open(const struct sensor_set *sensor_set, const char *name)
{
    ARRAY_EACH (instance, sensor_set->instances)
        if (text_equal(instance->sensor->name, name))
            return true;
    return false;
}

static void open_sensor(struct sensor_set *sensor_set, const struct sensor *sensor)
{
    struct sensing *sensing = sensor_set->sensing;
    struct error err = {0};
    if (sensor->stands_in_for && is_open(sensor_set, sensor->stands_in_for))
        return;
    if (!selection_has(sensing->settings, sensor, &err))
        sensor_report_unavailable(sensing, sensor, &err);
    else if (sensor->isolated || sensor->may_block)
        probe_start(ARRAY_PUSH(sensor_set->probes), sensor, sensing);
    else
        open_instance(sensor_set, sensor, 0);
}

static void open_sensors(struct sensor_set *sensor_set, const struct sensor *const *sensors, bool may_block,
                         double wait)
{
    size_t earlier = sensor_set->probes.count;
    sensor_set->sensing->now = clock_monotonic();
    double deadline = sensor_set->sensing->now + wait;
    for (size_t i = 0; sensors[i] && i < MAX_SENSORS; i++)
        if (sensors[i]->may_block == may_block)
            open_sensor(sensor_set, sensors[i]);
    /* A driver that has had its time is not waited for again. */
    for (size_t i = earlier; i < sensor_set->probes.count; i++)
        if (probe_is_busy(&sensor_set->probes.items[i]))
            sensor_set_await(sensor_set, deadline);
}

struct sensor_set *sensor_set_open(const struct sensor *const *sensors, struct sensing *sensing,
                                   struct sensor_set_listener listener)
{
    struct sensor_set *sensor_set = xcalloc(1, sizeof(*sensor_set));
    sensor_set->sensing = sensing;
    sensor_set->listener = listener;
    sensor_set->sensors = sensors;
    sensor_set->ranks_opened = 1;
    sensing->moment = MOMENT_BASELINE;
    open_sensors(sensor_set, sensors, false, START_WAIT_SECONDS);
    /* These open last, so that their baselines do not include the wait for a driver. */
    open_sensors(sensor_set, sensors, true, BRIEF_WAIT_SECONDS);
    read_instances(sensor_set, MOMENT_BASELINE);
    return sensor_set;
}

void sensor_set_follow_ranks(struct sensor_set *sensor_set)
{
    struct sensing *sensing = sensor_set->sensing;
    struct error unused;
    sensing->moment = MOMENT_BASELINE;
    sensing->now = clock_monotonic();
    for (; sensor_set->ranks_opened < sensing->rank_count; sensor_set->ranks_opened++) {
        for (const struct sensor *const *sensor = sensor_set->sensors; *sensor; sensor++) {
            struct sensor_instance *instance =
                (*sensor)->subject == FOR_EACH_RANK && selection_has(sensing->settings, *sensor, &unused)
                    ? open_instance(sensor_set, *sensor, sensor_set->ranks_opened)
                    : NULL;
            if (instance)
                read_instance(sensor_set, instance);
        }
    }
    read_instances(sensor_set, MOMENT_RANKS);
}

static void ask_probes(struct sensor_set *sensor_set, enum moment moment)
{
    sensor_set->sensing->moment = moment;
    sensor_set->sensing->now = clock_monotonic();
    ARRAY_EACH (probe, sensor_set->probes) {
        if (moment == MOMENT_TICK && sensor_set->sensing->now < probe->due)
            continue;
        probe_ask(probe, sensor_set->sensing);
        probe->due = sensor_set->sensing->now + probe->sensor->period * PERIOD_SLACK;
    }
}

bool sensor_set_is_waiting(const struct sensor_set *sensor_set)
{
    ARRAY_EACH (probe, sensor_set->probes)
        if (probe_is_busy(probe))
            return true;
    return false;
}

void sensor_set_sample(struct sensor_set *sensor_set, enum moment moment)
{
    /* A probe that is still busy with the last sample is asked for the final one when it has answered. */
    double deadline = clock_monotonic() + FINAL_WAIT_SECONDS;
    bool any_busy = sensor_set_is_waiting(sensor_set);
    ask_probes(sensor_set, moment);
    read_instances(sensor_set, moment);
    if (moment != MOMENT_FINAL)
        return;
    sensor_set_await(sensor_set, deadline);
    if (any_busy && clock_monotonic() < deadline) {
        ask_probes(sensor_set, moment);
        sensor_set_await(sensor_set, deadline);
    }
}

size_t sensor_set_descriptors(const struct sensor_set *sensor_set, struct pollfd *descriptors)
{
    size_t count = 0;
    ARRAY_EACH (probe, sensor_set->probes)
        if (probe->socket >= 0)
            descriptors[count++] = (struct pollfd){.fd = probe->socket, .events = POLLIN};
    return count;
}

void sensor_set_collect(struct sensor_set *sensor_set)
{
    sensor_set->sensing->now = clock_monotonic();
    ARRAY_EACH (probe, sensor_set->probes) {
        double time = probe_collect(probe, sensor_set->sensing);
        if (!isnan(time))
            deliver(sensor_set, time, false);
    }
}

void sensor_set_await(struct sensor_set *sensor_set, double deadline)
{
    while (sensor_set_is_waiting(sensor_set) && clock_monotonic() < deadline) {
        struct pollfd descriptors[MAX_SENSORS];
        clock_poll(descriptors, sensor_set_descriptors(sensor_set, descriptors), deadline);
        sensor_set_collect(sensor_set);
    }
}

double sensor_set_poll(struct sensor_set *sensor_set)
{
    double due = INFINITY;
    sensor_set->sensing->now = clock_monotonic();
    ARRAY_EACH (instance, sensor_set->instances) {
        if (instance->state && instance->sensor->poll_between_samples) {
            struct sensing own = sensing_of_instance(sensor_set, instance);
            due = fmin(due, instance->sensor->poll_between_samples(instance->state, &own));
        }
    }
    return due;
}

double sensor_set_close(struct sensor_set *sensor_set)
{
    double cpu_seconds = 0;
    sensor_set->sensing->now = clock_monotonic();
    ARRAY_EACH (probe, sensor_set->probes)
        cpu_seconds += probe_stop(probe, sensor_set->sensing);
    ARRAY_EACH (instance, sensor_set->instances)
        if (instance->state)
            instance->sensor->close(instance->state);
    deliver(sensor_set, sensor_set->sensing->now, false);
    free(sensor_set->probes.items);
    free(sensor_set->instances.items);
    free(sensor_set);
    return cpu_seconds;
}
