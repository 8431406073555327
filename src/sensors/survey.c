#include "sensors/survey.h"

#include "base/clock.h"
#include "base/json.h"
#include "model/records.h"
#include "sensors/sensor_set.h"

#include <signal.h>
#include <unistd.h>

/* Someone is waiting for this answer and no job is, so a slow driver gets time to start. */
#define DRIVER_WAIT_SECONDS 10.0

struct survey {
    struct readings readings;
    json_t *records, *entities;
};

static void take(void *context, double monotonic, bool is_sample)
{
    (void)monotonic, (void)is_sample;
    struct survey *survey = context;
    size_t index;
    json_t *record;
    json_array_foreach (survey->readings.records, index, record)
        records_put(survey->records, record);
    ARRAY_EACH (reading, survey->readings.series)
        if (reading->fresh)
            json_object_set_new_nocheck(json_child_object(survey->entities, metric_table[reading->metric].name),
                                        reading->entity, json_true());
    readings_settle(&survey->readings);
}

json_t *survey_sensors(const struct sensor *const *sensors, const struct settings *settings, json_t **series)
{
    struct survey survey = {.records = json_object(), .entities = json_object()};
    struct job job = {.supervisor = getpid()};
    struct sensing sensing = {settings_text(settings, SETTING_SYSFS), settings_text(settings, SETTING_PROCFS),
                              .job = &job, .readings = &survey.readings, .settings = settings};
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, NULL);

    double deadline = clock_monotonic() + DRIVER_WAIT_SECONDS;
    struct sensor_set *sensor_set = sensor_set_open(sensors, &sensing, (struct sensor_set_listener){take, &survey});
    sensor_set_await(sensor_set, deadline);
    sensor_set_sample(sensor_set, MOMENT_TICK);
    sensor_set_await(sensor_set, deadline);
    sensor_set_close(sensor_set);
    readings_free(&survey.readings);

    const char *metric, *entity;
    json_t *entities, *unused;
    *series = json_object();
    json_object_foreach (survey.entities, metric, entities)
        json_object_foreach (entities, entity, unused)
            json_array_append_new(json_child_array(*series, metric), json_text(entity));
    json_decref(survey.entities);
    return survey.records;
}
