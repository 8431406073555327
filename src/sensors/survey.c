#include "sensors/survey.h"

#include "base/clock.h"
#include "model/records.h"
#include "sensors/sensor_set.h"

#include <signal.h>
#include <unistd.h>

/* Someone is waiting for this answer and no job is, so a slow driver gets time to start. */
#define DRIVER_WAIT_SECONDS 10.0

struct surveyor {
    struct readings readings;
    struct survey survey;
};

static struct name_list *entities_of(struct survey *survey, enum metric_id metric)
{
    ARRAY_EACH (known, survey->metrics)
        if (known->metric == metric)
            return &known->entities;
    *ARRAY_PUSH(survey->metrics) = (struct surveyed_metric){metric};
    return entities_of(survey, metric);
}

static void take(void *context, double monotonic, bool is_sample)
{
    (void)monotonic, (void)is_sample;
    struct surveyor *surveyor = context;
    records_merge(&surveyor->survey.records, &surveyor->readings.records);
    ARRAY_EACH (reading, surveyor->readings.series)
        if (reading->fresh)
            name_list_add_once(entities_of(&surveyor->survey, reading->metric), reading->entity);
    readings_settle(&surveyor->readings);
}

struct survey survey_sensors(const struct sensor *const *sensors, const struct settings *settings)
{
    struct surveyor surveyor = {0};
    struct job job = {.supervisor = getpid()};
    struct sensing sensing = {settings_text(settings, SETTING_SYSFS), settings_text(settings, SETTING_PROCFS),
                              .job = &job, .readings = &surveyor.readings, .settings = settings};
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, NULL);

    double deadline = clock_monotonic() + DRIVER_WAIT_SECONDS;
    struct sensor_set *sensor_set = sensor_set_open(sensors, &sensing, (struct sensor_set_listener){take, &surveyor});
    sensor_set_await(sensor_set, deadline);
    sensor_set_sample(sensor_set, MOMENT_TICK);
    sensor_set_await(sensor_set, deadline);
    sensor_set_close(sensor_set);
    readings_free(&surveyor.readings);
    return surveyor.survey;
}

void survey_free(struct survey *survey)
{
    records_free(&survey->records);
    ARRAY_EACH (metric, survey->metrics)
        name_list_free(&metric->entities);
    free(survey->metrics.items);
}
