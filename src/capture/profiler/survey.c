#include "capture/profiler/survey.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/profiler/client.h"
#include "profile/layers.h"
#include "profile/perf_sampler.h"

#define START_SECONDS 5.0

static struct layer_survey result(enum sensor_state state, const struct records *records, enum profile_layer layer)
{
    const struct profile_layer_record *record = RECORD_GET(records, profile_layer, profile_layer_name(layer));
    return (struct layer_survey){state, record->reason != NULL, text_duplicate(record->reason),
                                 text_duplicate(record->fix)};
}

/* Only a start shows whether the program finds its library. Without ranks it samples nothing. */
static struct layer_survey try_native_program(void)
{
    struct profiler profiler;
    struct layer_survey survey = {0};
    profiler_init(&profiler, PROFILE_FULL, (struct profiler_listener){0});
    profiler_follow_ranks(&profiler, NULL, 0);
    bool is_absent = profiler.native_problem != NULL;
    profiler_finish(&profiler, clock_monotonic() + START_SECONDS);
    if (is_absent || !profiler.has_started)
        survey = result(is_absent ? SENSOR_ABSENT : SENSOR_FAILED, &profiler.records, LAYER_NATIVE);
    records_free(&profiler.records);
    return survey;
}

static struct layer_survey try_rights(enum profile_layer layer, enum yama_limit yama)
{
    struct layers layers = {0};
    struct error err = {0};
    bool lacks_perf = layer == LAYER_NATIVE && !perf_sampler_is_allowed(&err);
    bool lacks_memory = yama > YAMA_ANCESTORS_ONLY, lacks_processes = !process_procfs_matches_namespace();
    if (lacks_perf)
        layers_note_problem(&layers, layer, err.message, err.fix);
    if (lacks_memory || lacks_processes)
        layers_note_lasting_refusal(
            &layers, layer, &(struct refusal){lacks_processes ? REFUSAL_FOREIGN_PROCFS : refusal_by_yama(yama)});
    bool is_denied = lacks_processes || (lacks_memory && (layer == LAYER_PYTHON || lacks_perf));
    struct layer_survey survey = result(is_denied ? SENSOR_DENIED : SENSOR_STATE_UNKNOWN, &layers.records, layer);
    records_free(&layers.records);
    if (yama == YAMA_ANCESTORS_ONLY && !survey.reason) {
        survey.reason = xstrdup("kernel.yama.ptrace_scope is 1, which limits only jobmeter attach");
        survey.fix = xstrdup(refusal_fix(&(struct refusal){refusal_by_yama(yama)}));
    }
    return survey;
}

struct layer_survey survey_layer(enum profile_layer layer, const struct settings *settings)
{
    if (profiler_depth(settings) < (layer == LAYER_WAITS ? PROFILE_WAITS : PROFILE_FULL))
        return (struct layer_survey){SENSOR_EXCLUDED, .reason = xformat("the setting profile is '%s'",
                                                                        settings_text(settings, SETTING_PROFILE))};
    struct layer_survey survey = layer == LAYER_NATIVE ? try_native_program() : (struct layer_survey){0};
    return survey.state ? survey : try_rights(layer, yama_limit(settings_text(settings, SETTING_PROCFS)));
}
