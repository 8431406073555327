#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "command/command.h"
#include "model/records.h"
#include "sensors/survey.h"

#include <stdio.h>

#define MAX_DEVICES_NAMED 8

static void add_device(json_t *devices, json_t *name)
{
    size_t index;
    json_t *known;
    json_array_foreach (devices, index, known) {
        if (json_equal(known, name)) {
            json_decref(name);
            return;
        }
    }
    json_array_append_new(devices, name);
}

static json_t *gpu_words(const char *id, const json_t *gpu)
{
    struct buffer words = {0};
    size_t index, slices = json_array_size(json_object_get(gpu, "mig_slices"));
    json_t *peer;
    int links = 0;
    json_array_foreach (json_object_get(gpu, "nvlink_peers"), index, peer)
        links += json_int_at(peer, "links", 0);
    buffer_add(&words, json_text_at(gpu, "name", id));
    if (slices)
        buffer_printf(&words, ", %zu MIG slice%s", slices, PLURAL(slices));
    if (links)
        buffer_printf(&words, ", %d NVLink%s", links, PLURAL(links));
    if (json_text_at(gpu, "hidden_by", NULL))
        buffer_printf(&words, ", hidden by %s", json_text_at(gpu, "hidden_by", NULL));
    else if (!json_true_at(gpu, "visible"))
        buffer_add(&words, ", recorded once the job uses it");
    json_t *text = json_textf("GPU %d (%s)", json_int_at(gpu, "index", 0), buffer_text(&words));
    buffer_free(&words);
    return text;
}

static json_t *devices_of(const json_t *records, json_t *series)
{
    json_t *devices = json_array(), *entities, *entity, *gpu;
    const char *key;
    size_t index;
    json_object_foreach (records_of(records, RECORD_GPU), key, gpu)
        add_device(devices, gpu_words(key, gpu));
    json_object_foreach (series, key, entities) {
        enum metric_id metric = (enum metric_id)metric_find(key);
        enum metric_scope scope = metric_table[metric].scope;
        if (scope != SCOPE_DISK && scope != SCOPE_FILESYSTEM && scope != SCOPE_INTERFACE && scope != SCOPE_ZONE)
            continue;
        json_array_foreach (entities, index, entity) {
            /* A meter's name may start with its sensor's. */
            const char *name =
                scope == SCOPE_ZONE ? text_basename(json_string_value(entity)) : json_string_value(entity);
            bool is_dram = metric == METRIC_DRAM_ENERGY && !text_equal(name, "memory");
            add_device(devices, json_textf("%s%s", name, is_dram ? " dram" : ""));
        }
    }
    return devices;
}

static json_t *describe(const struct sensor *sensor, const struct settings *settings)
{
    json_t *series, *records = survey_sensors((const struct sensor *const[]){sensor, NULL}, settings, &series);
    const json_t *failure = records_get(records, RECORD_SENSOR, sensor->name);
    const json_t *trouble = records_first(records, RECORD_TROUBLE);
    const json_t *estimate = records_first(records, RECORD_ESTIMATE);
    json_t *entry = json_object();
    json_put_text(entry, "name", sensor->name);
    json_put_text(entry, "measures", sensor->help);
    json_put_text(entry, "state",
                  json_text_at(failure, "state",
                               !trouble                   ? "readable"
                               : json_object_size(series) ? "partial"
                                                          : "failed"));
    json_put_text(entry, "reason", json_text_at(failure ? failure : trouble ? trouble : estimate, "reason", NULL));
    json_put_text(entry, "fix", json_text_at(failure, "fix", NULL));
    json_put(entry, "devices", devices_of(records, series));
    json_decref(series);
    json_decref(records);
    return entry;
}

static void print_entry(const json_t *entry)
{
    struct buffer out = {0}, text = {0};
    const json_t *devices = json_object_get(entry, "devices");
    buffer_add(&text, json_text_at(entry, "measures", ""));
    for (size_t i = 0; i < json_array_size(devices) && i < MAX_DEVICES_NAMED; i++)
        buffer_printf(&text, "%s%s", i ? ", " : ": ", json_string_value(json_array_get(devices, i)));
    if (json_array_size(devices) > MAX_DEVICES_NAMED)
        buffer_printf(&text, " and %zu more", json_array_size(devices) - MAX_DEVICES_NAMED);
    char start[64];
    snprintf(start, sizeof(start), "%-12s %-9s ", json_text_at(entry, "name", ""), json_text_at(entry, "state", ""));
    text_append_wrapped(&out, start, buffer_text(&text));
    if (json_text_at(entry, "reason", NULL))
        text_append_wrapped(&out, "                       Why: ", json_text_at(entry, "reason", NULL));
    if (json_text_at(entry, "fix", NULL))
        text_append_wrapped(&out, "                       Fix: ", json_text_at(entry, "fix", NULL));
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    buffer_free(&text);
}

static int sensors(struct invocation *invocation)
{
    json_t *entries = json_array(), *entry;
    for (const struct sensor *const *sensor = sensor_table; *sensor; sensor++)
        json_array_append_new(entries, describe(*sensor, &invocation->settings));
    size_t index;
    if (invocation_wants_json(invocation))
        json_print(entries);
    else
        json_array_foreach (entries, index, entry)
            print_entry(entry);
    json_decref(entries);
    return 0;
}

const struct command sensors_command = {
    .name = "sensors",
    .summary = "show what can be measured here, what cannot, and why",
    .description =
        "Tries each sensor as a run would. For one that is absent, denied, failed or excluded, it gives the reason and "
        "the fix, where there is one.",
    .examples = "  jobmeter sensors\n"
                "  srun --gpus=1 jobmeter sensors --format json\n",
    .flags = (const struct flag[]){{"format", 'f', "text|json", "form of the list (default: text)"}, {NULL}},
    .setting_groups = SETTINGS_ROOTS,
    .run = sensors,
};
