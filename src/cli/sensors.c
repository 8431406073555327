#include "base/text.h"
#include "base/units.h"
#include "capture/profiler/survey.h"
#include "command/command.h"
#include "model/object_io.h"
#include "sensors/survey.h"

#include <stdio.h>

#define FIELDS "cli/sensors.def"
#include "model/declare.h"
#define FIELDS "cli/sensors.def"
#include "model/describe.h"

#define MAX_DEVICES_NAMED 8

/* Takes over `name`. */
static void add_device(struct name_list *devices, char *name)
{
    struct buffer clean = {0};
    text_append_utf8(&clean, name);
    name_list_add_once(devices, buffer_text(&clean));
    buffer_free(&clean);
    free(name);
}

static char *describe_gpu(const struct gpu_record *gpu)
{
    struct buffer words = {0};
    int links = 0;
    ARRAY_EACH (peer, gpu->nvlink_peers)
        links += integer_or(integer_of(peer->links), 0);
    buffer_printf(&words, "GPU %d (%s", integer_or(gpu->index, 0), text_or(gpu->name, gpu->id));
    if (gpu->mig_slices.count)
        buffer_printf(&words, ", %zu MIG slice%s", gpu->mig_slices.count, PLURAL(gpu->mig_slices.count));
    if (links)
        buffer_printf(&words, ", %d NVLink%s", links, PLURAL(links));
    if (gpu->hidden_by)
        buffer_printf(&words, ", hidden by %s", gpu->hidden_by);
    else if (!gpu->visible)
        buffer_add(&words, ", recorded once the job uses it");
    buffer_add(&words, ")");
    return buffer_take(&words);
}

static void add_devices(struct name_list *devices, const struct survey *survey)
{
    ARRAY_EACH (gpu, survey->records.of.gpu)
        add_device(devices, describe_gpu(gpu));
    ARRAY_EACH (found, survey->metrics) {
        enum metric_scope scope = metric_table[found->metric].scope;
        if (scope != SCOPE_DISK && scope != SCOPE_FILESYSTEM && scope != SCOPE_INTERFACE && scope != SCOPE_ZONE)
            continue;
        ARRAY_EACH (entity, found->entities) {
            /* A meter's name may start with its sensor's. */
            const char *name = scope == SCOPE_ZONE ? text_basename(*entity) : *entity;
            bool is_dram = found->metric == METRIC_DRAM_ENERGY && !text_equal(name, "memory");
            add_device(devices, xformat("%s%s", name, is_dram ? " dram" : ""));
        }
    }
}

static struct sensor_listing try_sensor(const struct sensor *sensor, const struct settings *settings)
{
    struct survey survey = survey_sensors((const struct sensor *const[]){sensor, NULL}, settings);
    const struct sensor_record *failure = RECORD_GET(&survey.records, sensor, sensor->name);
    const struct trouble_record *trouble = RECORD_FIRST(&survey.records, trouble);
    const char *state = !trouble->exists ? "readable" : survey.metrics.count ? "partial" : "failed";
    const char *reason = failure->exists   ? failure->reason
                         : trouble->exists ? trouble->reason
                                           : RECORD_FIRST(&survey.records, estimate)->reason;
    struct sensor_listing listing = {.name = xstrdup(sensor->name),
                                     .measures = xstrdup(sensor->help),
                                     .state = xstrdup(text_or(sensor_state_name(failure->state), state)),
                                     .reason = text_duplicate(reason),
                                     .fix = text_duplicate(failure->fix)};
    add_devices(&listing.devices, &survey);
    survey_free(&survey);
    return listing;
}

static struct sensor_listing try_layer(enum profile_layer layer, const struct settings *settings)
{
    static const char *const measures[] = {
        [LAYER_WAITS] = "for the profile: what each thread waits for",
        [LAYER_PYTHON] = "for the profile: Python's stacks, and who holds the GIL",
        [LAYER_NATIVE] = "for the profile: stacks of C, C++, Fortran and Rust",
    };
    struct layer_survey survey = survey_layer(layer, settings);
    const char *state = text_or(sensor_state_name(survey.state), survey.is_partial ? "partial" : "readable");
    return (struct sensor_listing){.name = xstrdup(profile_layer_name(layer)),
                                   .measures = xstrdup(measures[layer]),
                                   .state = xstrdup(state),
                                   .reason = survey.reason,
                                   .fix = survey.fix};
}

static void print_listing(const struct sensor_listing *listing)
{
    struct buffer out = {0}, text = {0};
    buffer_add(&text, listing->measures);
    for (size_t i = 0; i < listing->devices.count && i < MAX_DEVICES_NAMED; i++)
        buffer_printf(&text, "%s%s", i ? ", " : ": ", listing->devices.items[i]);
    if (listing->devices.count > MAX_DEVICES_NAMED)
        buffer_printf(&text, " and %zu more", listing->devices.count - MAX_DEVICES_NAMED);
    char start[64];
    snprintf(start, sizeof(start), "%-12s %-9s ", listing->name, listing->state);
    text_append_wrapped(&out, start, buffer_text(&text));
    if (listing->reason)
        text_append_wrapped(&out, "                       Why: ", listing->reason);
    if (listing->fix)
        text_append_wrapped(&out, "                       Fix: ", listing->fix);
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    buffer_free(&text);
}

static int sensors(struct invocation *invocation)
{
    ARRAY(struct sensor_listing) listings = {0};
    for (const struct sensor *const *sensor = sensor_table; *sensor; sensor++)
        *ARRAY_PUSH(listings) = try_sensor(*sensor, &invocation->settings);
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++)
        *ARRAY_PUSH(listings) = try_layer(layer, &invocation->settings);
    if (invocation_wants_json(invocation))
        objects_print_json(sensor_listing_type(), listings.items, listings.count);
    else
        ARRAY_EACH (listing, listings)
            print_listing(listing);
    ARRAY_EACH (listing, listings)
        sensor_listing_free(listing);
    free(listings.items);
    return 0;
}

const struct command sensors_command = {
    .name = "sensors",
    .summary = "show what can be measured here, what cannot, and why",
    .description = "Tries each sensor, and each layer of the profile, as a run would. For one that is absent, denied, "
                   "failed or excluded, it gives the reason and "
                   "the fix, where there is one.",
    .examples = "  jobmeter sensors\n"
                "  srun --gpus=1 jobmeter sensors --format json\n",
    .flags = (const struct flag[]){{"format", 'f', "text|json", "form of the list (default: text)"}, {NULL}},
    .setting_groups = SETTINGS_ROOTS,
    .run = sensors,
};
