#include "compat/perun/files/from_run.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/sort.h"
#include "base/text.h"
#include "compat/perun/files/host_readings.h"
#include "compat/perun/files/load.h"
#include "compat/perun/files/python_text.h"
#include "compat/perun/files/to_model.h"
#include "compat/perun/files/totals.h"
#include "compat/perun/files/upgrade.h"
#include "model/object_json.h"

#include <math.h>

/* Formats a local time as Python does. */
static struct time_text local_time(double unix_seconds)
{
    if (!(unix_seconds >= 0 && unix_seconds < 1e11))
        return (struct time_text){"1970-01-01T00:00:00"};
    double microseconds = round(unix_seconds * 1e6);
    struct time_text text;
    snprintf(text.text, sizeof(text.text), "%s.%06d", clock_format_local(microseconds / 1e6, CLOCK_ISO_FORMAT).text,
             (int)fmod(microseconds, 1e6));
    return text;
}

/* Leaves out a value that is unknown. */
static void put_field(struct perun_node *node, const char *key, struct value value)
{
    if (value_is_known(value))
        json_put(node->metadata, key, value_to_json(value));
}

static void put_texts(struct perun_node *node, const struct tags *texts)
{
    ARRAY_EACH (text, *texts)
        json_put_text(node->metadata, text->key, text->value);
}

/* perun stores its settings as Python prints them. */
static void put_setting(struct perun_node *run, const char *key, double number)
{
    struct buffer text = {0};
    json_t *value = json_figure(number);
    python_append_text(&text, value);
    json_put_text(run->metadata, key, buffer_text(&text));
    json_decref(value);
    buffer_free(&text);
}

static void put_factors(struct perun_node *run, const struct summary_factors *factors)
{
    put_setting(run, "post-processing.power_overhead", factors->power_overhead);
    put_setting(run, "post-processing.pue", factors->pue);
    put_setting(run, "post-processing.emissions_factor", factors->emissions_factor);
    put_setting(run, "post-processing.price_factor", factors->price_factor);
    json_put_text(run->metadata, "post-processing.price_unit", text_or(factors->price_unit, ""));
}

static void describe_processor(struct perun_node *node, const struct host_record *system)
{
    put_field(node, "processor", VALUE_OF(host_record, system, cpu_model));
    put_field(node, "core_count", VALUE_OF(host_record, system, cpu_count));
}

static void describe_first_host(struct perun_node *round, const struct perun_node *host,
                                const struct host_record *system)
{
    json_put_text(round->metadata, "hostname", host->id);
    describe_processor(round, system);
    if (system->kernel)
        json_put(round->metadata, "platform",
                 json_textf("Linux-%s-%s", system->kernel, text_or(system->architecture, "")));
}

/* The summary is that of the host alone. */
static void describe_host(struct perun_node *round, struct perun_node *host, const struct summary *summary)
{
    const struct summary_node *node = &summary->nodes.items[0];
    put_field(host, "mpi_ranks", VALUE_OF(summary_node, node, ranks));
    describe_processor(host, &node->system);
    if (round->children.count == 1)
        describe_first_host(round, host, &node->system);
    if (!(perun_metadata_number(round, "exit_code") > 0))
        put_field(round, "exit_code", VALUE_OF(summary, summary, run.exit_code));
    if (summary->run.state == RUN_INTERRUPTED) {
        json_put_number(round->metadata, PERUN_INTERRUPTED_KEY, 1);
        json_put_text(host->metadata, PERUN_NOTE_KEY, "the job was interrupted");
    }

    struct figure wall = summary->run.wall_seconds, energy = node->energy.metered.joules;
    struct figure worst = figure_known(energy) && energy.quality > wall.quality ? energy : wall;
    if (worst.quality != QUALITY_MEASURED)
        json_put(host->metadata, PERUN_NOTE_KEY,
                 json_textf("%s, since %s", quality_name(worst.quality), figure_reason(worst)));
}

/* Two logs can have one name. */
static struct perun_node *add_host(struct perun_node *round, const char *name)
{
    struct perun_node *host = perun_add_child(round, name);
    for (int number = 2; perun_child(round, host->id) != host; number++) {
        char *id = xformat("%s_%d", name, number);
        perun_node_free(host);
        perun_node_init(host, PERUN_HOST, id);
        free(id);
    }
    return host;
}

static void drop_samples(struct perun_node *node)
{
    ARRAY_EACH (child, node->children)
        drop_samples(child);
    struct perun_column *columns[] = {&node->times, &node->values, &node->counter};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        free(columns[i]->numbers.items);
        *columns[i] = (struct perun_column){0};
    }
}

static void finish_round(struct perun_node *round, struct perun_factors factors)
{
    perun_join_children(round);
    double joules = perun_value(&round->metrics, "energy") * factors.pue;
    perun_put_value(&round->metrics, "energy", perun_plain_scale("J"), "sum", joules);
    perun_put_footprint(round, joules, factors);
}

static int add_round(struct perun_node *run, const struct run *nodes, const struct perun_request *request,
                     bool keeps_samples, struct error *err)
{
    char id[24];
    snprintf(id, sizeof(id), "%zu", run->children.count);
    struct perun_node *round = perun_add_child(run, id);
    struct perun_factors factors = perun_factors_of(run);
    struct region_counts counts = {0};
    int status = 0;
    json_put_text(round->metadata, "perun_version", PERUN_VERSION);
    for (size_t i = 0; status == 0 && i < nodes->nodes.count; i++) {
        struct host_readings readings;
        if ((status = host_readings_load(&readings, &nodes->nodes.items[i], err)) == 0) {
            struct perun_node *host = add_host(round, nodes->nodes.items[i].host);
            describe_host(round, host, readings.summary);
            perun_add_sensors(host, &readings, request);
            perun_add_overhead(host, factors.power_overhead);
            perun_add_spans(round, &counts, &readings);
            if (!keeps_samples && !readings.summary->regions.count)
                drop_samples(host);
        }
        host_readings_free(&readings);
    }
    put_texts(round, &request->host_metadata);
    perun_count_calls(round, &counts);
    perun_measure_regions(round);
    finish_round(round, factors);
    if (!keeps_samples)
        drop_samples(round);
    free(counts.items);
    return status;
}

static int add_rounds(struct perun_node *run, const struct run *source, const struct perun_request *request,
                      bool keeps_samples, struct error *err)
{
    if (source->nodes.items[0].round <= 0)
        return add_round(run, source, request, keeps_samples, err);
    int status = 0;
    for (int number = 0; status == 0 && (number = run_next_round(source, number));) {
        struct run view = run_view_of_round(source, number);
        status = add_round(run, &view, request, keeps_samples, err);
        free(view.nodes.items);
    }
    return status;
}

/* A host that left no recording has no place in the tree, so the first speaks for it. */
static void note_missing_ranks(struct perun_node *run, const struct summary *summary)
{
    size_t missing = summary->missing_ranks.count;
    struct perun_node *host = run->children.count ? run->children.items[0].children.items : NULL;
    if (missing && host)
        json_put(host->metadata, PERUN_NOTE_KEY,
                 json_textf("%s, since the run lacks %zu of its ranks", quality_name(QUALITY_PARTIAL), missing));
}

static double start_of(const struct run *run)
{
    double started = NAN;
    ARRAY_EACH (node, run->nodes)
        started = fmin(started, node->started_unix);
    ARRAY_EACH (node, run->other_rounds)
        started = fmin(started, node->started_unix);
    return started;
}

static void describe_run(struct perun_node *app, struct perun_node *run, const struct report *report,
                         const struct perun_request *request, const char *started)
{
    json_put_text(app->metadata, "creation_dt", started);
    json_put_text(app->metadata, "last_execution_dt", started);
    json_put_text(run->metadata, "app_name", app->id);
    json_put_text(run->metadata, "perun_version", PERUN_VERSION);
    json_put_text(run->metadata, PERUN_WRITER_KEY, JOBMETER_VERSION);
    json_put_text(run->metadata, "execution_dt", started);
    json_put_text(run->metadata, "benchmarking.metrics", PERUN_DEFAULT_METRICS);
    json_put_text(run->metadata, "benchmarking.region_metrics", PERUN_DEFAULT_REGION_METRICS);
    put_texts(run, &request->configuration);
    json_put_text(run->metadata, "output.app_name", app->id);
    json_put_text(run->metadata, "output.run_id", run->id);
    json_put_text(run->metadata, "output.starttime", started);
    put_factors(run, &report->summary->run.factors);
    perun_complete_settings(run);
}

static void apply_other_factors(struct perun_node *run, struct perun_factors old, struct perun_factors new)
{
    static const char *const types[] = {"energy", "power"};
    ARRAY_EACH (round, run->children) {
        ARRAY_EACH (host, round->children)
            perun_add_overhead(host, new.power_overhead - old.power_overhead);
        for (size_t i = 0; i < COUNT_OF(types); i++)
            perun_remove_metric(&round->metrics, types[i]);
        finish_round(round, new);
    }
    perun_put_statistics(run);
}

/* One of perun's own runs keeps all that it has, of which the model holds only part. */
static int copy_from_file(struct perun_node *app, const struct report *report, struct error *err)
{
    const char *path = report->run->nodes.items[0].path, *id = report->summary->run.id;
    struct perun_node *run = perun_load(app, path, (struct perun_selection){PERUN_ONE_RUN, id}, err) < 0
                                 ? NULL
                                 : perun_require_run(app, id, path, err);
    if (!run)
        return -1;
    struct perun_node kept = *run;
    *run = (struct perun_node){0};
    ARRAY_EACH (other, app->children)
        perun_node_free(other);
    app->children.count = 0;
    run = ARRAY_PUSH(app->children);
    *run = kept;
    json_t *started = json_object_get(run->metadata, "execution_dt");
    json_object_set(app->metadata, "creation_dt", started);
    json_object_set(app->metadata, "last_execution_dt", started);
    struct perun_factors old = perun_factors_of(run);
    put_factors(run, &report->summary->run.factors);
    struct perun_factors new = perun_factors_of(run);
    if (old.pue != new.pue || old.power_overhead != new.power_overhead ||
        !numbers_equal(old.emissions_factor, new.emissions_factor) ||
        !numbers_equal(old.price_factor, new.price_factor))
        apply_other_factors(run, old, new);
    perun_put_statistics(app);
    return 0;
}

int perun_from_run(struct perun_node *app, const struct report *report, const struct perun_request *request,
                   bool keeps_samples, struct error *err)
{
    if (perun_is_source(&report->run->nodes.items[0]))
        return copy_from_file(app, report, err);
    struct time_text started = local_time(start_of(report->run));
    perun_node_init(app, PERUN_APP, request->app_name ? request->app_name : text_or(report->summary->run.name, "job"));
    struct perun_node *run = perun_add_child(app, request->run_id ? request->run_id : started.text);
    describe_run(app, run, report, request, started.text);
    if (add_rounds(run, report->run, request, keeps_samples, err) < 0)
        return -1;
    note_missing_ranks(run, report->summary);
    json_put(run->metadata, "n_runs", json_textf("%zu", run->children.count));
    perun_put_statistics(run);
    perun_put_statistics(app);
    return 0;
}
