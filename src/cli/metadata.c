#include "capture/metadata.h"

#include "base/json.h"
#include "base/text.h"
#include "command/command.h"
#include "model/names.h"
#include "model/object_json.h"
#include "sensors/survey.h"

#define FIELDS "cli/metadata.def"
#include "model/declare.h"
#define FIELDS "cli/metadata.def"
#include "model/describe.h"

#define GPU_FIELD(member) FIELD_OF(gpu_record, member)

/* An AMD or Intel GPU has these fields first, and has them even where a recording leaves them out. */
static json_t *drm_fields_to_json(const struct gpu_record *gpu)
{
    const struct field *const fields[] = {GPU_FIELD(index),
                                          GPU_FIELD(name),
                                          GPU_FIELD(uuid),
                                          GPU_FIELD(sensor),
                                          GPU_FIELD(vendor),
                                          GPU_FIELD(pci_bus_id),
                                          GPU_FIELD(integrated),
                                          GPU_FIELD(shares_system_memory),
                                          GPU_FIELD(dedicated),
                                          GPU_FIELD(visible),
                                          gpu->hidden_by ? GPU_FIELD(hidden_by) : NULL,
                                          GPU_FIELD(top_clock_hertz),
                                          GPU_FIELD(default_power_limit_watts),
                                          GPU_FIELD(memory_total_bytes),
                                          gpu->is_read_through_clients ? GPU_FIELD(is_read_through_clients) : NULL,
                                          gpu->is_read_through_clients ? GPU_FIELD(meters_only_the_chip) : NULL};
    json_t *json = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i])
            json_put(json, fields[i]->name, value_to_json((struct value){fields[i], (void *)gpu}));
    return json;
}

static json_t *gpu_to_json(const struct gpu_record *gpu)
{
    struct gpu_record shown = *gpu;
    shown.id = NULL;
    shown.uuid_unknown = false;
    bool id_is_uuid = !gpu->uuid && !gpu->uuid_unknown;
    json_t *json = id_is_uuid ? json_object() : drm_fields_to_json(gpu),
           *rest = object_to_json(gpu_record_type(), &shown, NULL);
    json_object_update_missing(json, rest);
    json_decref(rest);
    if (id_is_uuid)
        json_put_text(json, GPU_FIELD(uuid)->name, gpu->id);
    return json;
}

static int metadata(struct invocation *invocation)
{
    const struct sensor *sensors[] = {sensor_find(SENSOR_NAME_NVIDIA), sensor_find(SENSOR_NAME_AMD_GPU),
                                      sensor_find(SENSOR_NAME_INTEL_GPU), sensor_find("allocation"), NULL};
    struct survey survey = survey_sensors(sensors, &invocation->settings);
    struct machine_metadata machine;
    machine_metadata_init(&machine);
    machine.host = xstrdup(metadata_host_name().text);
    machine.version = xstrdup(JOBMETER_VERSION);
    metadata_read_host(&machine.system, settings_text(&invocation->settings, SETTING_PROCFS));
    machine.system.exists = true;
    allocation_record_copy(&machine.allocation, RECORD_GET(&survey.records, allocation, "0"));
    text_set(&machine.allocation.id, NULL);
    metadata_read_scheduler(&machine.scheduler);
    ARRAY_EACH (driver, survey.records.of.driver)
        driver_record_copy(ARRAY_PUSH(machine.drivers), driver);

    json_t *json = object_to_json(machine_metadata_type(), &machine, NULL), *gpus = json_child_array(json, "gpus");
    ARRAY_EACH (gpu, survey.records.of.gpu)
        json_array_append_new(gpus, gpu_to_json(gpu));
    json_print(json);
    json_decref(json);
    machine_metadata_free(&machine);
    survey_free(&survey);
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
