/* Feeds the live callbacks: a line of JSON for each sample, until more comes on stdin or nobody reads. */
#include "base/json.h"
#include "capture/attaching.h"
#include "capture/metadata.h"
#include "compat/perun/files/sources.h"
#include "compat/perun/filters.h"
#include "compat/perun/plan.h"
#include "compat/perun/subcommands.h"
#include "fleet/watch.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define DRIVER_WAIT_SECONDS 2.0

static void print_readings(struct watch *watch, struct perun_config *config)
{
    const struct latest_values *latest_values = watch_lock(watch);
    json_t *readings = json_object();
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        ARRAY_EACH (series, latest_values->series[metric]) {
            struct perun_source source;
            if (!latest_values_is_fresh(latest_values, metric, series) ||
                !perun_source_of(&source, metric, series->entity,
                                 (size_t)(series - latest_values->series[metric].items), &latest_values->records) ||
                !perun_keeps_sensor(source.id, source.backend, config))
                continue;
            double value =
                (source.is_rate ? series->rate / (double)sysconf(_SC_NPROCESSORS_ONLN) : series->value) * source.scale;
            char *key = xformat("%s_%s", metadata_host_name().text, source.id);
            if (isfinite(value))
                json_put_number(readings, key, value);
            free(key);
        }
    }
    watch_unlock(watch);
    json_dumpf(readings, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(readings);
}

static int follow(struct invocation *invocation, struct perun_config *config)
{
    struct error err = {0};
    struct perun_plan plan;
    if (perun_plan_receive(&plan, invocation, config, &err) < 0)
        return invocation_fail(invocation, &err);
    perun_plan_free(&plan);
    if (attaching_detach(NULL, 0, &err) < 0)
        return invocation_fail(invocation, &err);
    const struct settings *settings = &invocation->settings;
    struct watch *watch = watch_new(settings, WATCH_MACHINE, settings_number(settings, SETTING_INTERVAL), NULL);
    struct pollfd ends[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    watch_start(watch, DRIVER_WAIT_SECONDS);
    do
        print_readings(watch, config);
    while (watch_wait(watch, ends, COUNT_OF(ends)));
    watch_free(watch);
    return 0;
}

const struct perun_subcommand perun_follow_subcommand = {
    {
        .name = "perun follow",
        .description = "A part of perun.register_live_callback: prints each sample.",
        .examples = "",
        .ignores_settings = true,
    },
    follow,
    .is_internal = true,
};
