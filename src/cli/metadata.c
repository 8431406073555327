#include "capture/metadata.h"

#include "base/json.h"
#include "command/command.h"
#include "model/records.h"
#include "sensors/survey.h"

static int metadata(struct invocation *invocation)
{
    const struct sensor *sensors[] = {sensor_find("nvidia"), sensor_find("amd_gpu"), sensor_find("intel_gpu"),
                                      sensor_find("allocation"), NULL};
    json_t *series, *records = survey_sensors(sensors, &invocation->settings, &series);
    json_t *all = json_object(), *host = record_of_host(settings_text(&invocation->settings, SETTING_PROCFS)), *record;
    json_put_text(all, "host", metadata_host_name().text);
    json_put_text(all, "version", JOBMETER_VERSION);
    json_put(all, "system", record_fields(host));
    json_put(all, "allocation", record_fields(records_get(records, RECORD_ALLOCATION, "0")));
    json_put(all, "scheduler", metadata_scheduler());

    const char *id;
    json_t *drivers = json_child_object(all, "drivers"), *gpus = json_child_array(all, "gpus");
    json_object_foreach (records_of(records, RECORD_DRIVER), id, record)
        json_put(drivers, id, record_fields(record));
    json_object_foreach (records_of(records, RECORD_GPU), id, record) {
        json_t *gpu = record_fields(record);
        if (!json_object_get(gpu, "uuid"))
            json_put_text(gpu, "uuid", id);
        json_array_append_new(gpus, gpu);
    }
    json_print(all);
    json_decref(all);
    json_decref(host);
    json_decref(series);
    json_decref(records);
    return 0;
}

const struct command metadata_command = {
    .name = "metadata",
    .summary = "show what a run records about this machine",
    .description = "Prints, as JSON, the host, system, allocation, scheduler job, drivers and GPUs, as a run started "
                   "here would record them. The environment is never recorded.",
    .examples = "  jobmeter metadata\n",
    .setting_groups = SETTINGS_ROOTS,
    .run = metadata,
};
