#include "compat/perun/files/to_model.h"

#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/perun/files/load.h"
#include "compat/perun/files/node_feed.h"
#include "compat/perun/files/totals.h"
#include "model/figure.h"
#include "model/names.h"
#include "model/records.h"
#include "store/load.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define MAX_NODES 4096
#define MAX_RANKS 65536
#define MAX_SERIES 40000
#define MAX_STEPS 1e9
#define USUAL_OVERRUN_FACTOR 1.25
#define USUAL_OVERRUN_SECONDS 0.1

struct importer {
    struct run *run;
    const struct perun_node *app, *chosen;
    const char *path;
    struct feed_budget budget;
    double started_unix, ranks;
};

bool perun_is_source(const struct node *node)
{
    return node->source && text_equal(node->source, SOURCE_PERUN);
}

/* perun stores local time, without a zone. */
static double parse_local_time(const char *text)
{
    double time = clock_parse_local(text, CLOCK_ISO_FORMAT);
    /* A date in 1970 stands for an unknown one. */
    return time >= clock_parse_local("1971-01-01T00:00:00", CLOCK_ISO_FORMAT) ? time : NAN;
}

static struct recorded_setting *choose_setting(struct run_record *about, enum setting_id id)
{
    about->settings.exists = true;
    name_list_add(&about->chosen_settings, setting_table[id].key);
    return &about->settings.of[id];
}

static void put_factors(struct run_record *about, const struct perun_node *run)
{
    struct perun_factors factors = perun_factors_of(run);
    const char *unit = perun_metadata_text(run, "post-processing.price_unit", "");
    choose_setting(about, SETTING_POWER_OVERHEAD)->number = factors.power_overhead;
    choose_setting(about, SETTING_PUE)->number = factors.pue;
    if (factors.emissions_factor >= 0)
        choose_setting(about, SETTING_EMISSIONS_FACTOR)->number = factors.emissions_factor;
    if (factors.price_factor >= 0)
        choose_setting(about, SETTING_PRICE_FACTOR)->number = factors.price_factor;
    if (*unit)
        text_set(&choose_setting(about, SETTING_PRICE_UNIT)->text, unit);
}

/* Gives the figures back the label that they had when jobmeter wrote them. */
static void restore_note(struct records *records, const char *note)
{
    const char *reason = strstr(note, ", since ");
    if (!reason)
        return;
    reason += strlen(", since ");
    if (text_starts_with(note, quality_name(QUALITY_ESTIMATED))) {
        text_set(&RECORD_PUT(records, estimate, PERUN_SENSOR_NAME)->reason, reason);
        return;
    }
    struct trouble_record *trouble = RECORD_PUT(records, trouble, PERUN_SENSOR_NAME);
    text_set(&trouble->sensor, PERUN_SENSOR_NAME);
    trouble->label = text_starts_with(note, quality_name(QUALITY_SUSPECT)) ? TROUBLE_IS_SUSPECT : TROUBLE_IS_PARTIAL;
    text_set(&trouble->reason, reason);
}

/* A round in which the script raised has no ranks, but its regions have. */
static struct perun_ranks ranks_of(const struct perun_node *round, const struct perun_node *host)
{
    struct perun_ranks ranks = perun_host_ranks(host);
    if (!ranks.count && round->children.count == 1)
        *ARRAY_PUSH(ranks) = 0;
    return ranks;
}

/* perun keeps no status, but marks a round in which the script raised, and then exits with 1. */
static double status_of(const struct perun_node *round)
{
    return text_equal(round->id, "failed") ? 1 : perun_metadata_number(round, "exit_code");
}

static void add_ranks(struct records *records, const struct perun_ranks *ranks, const struct perun_node *round)
{
    /* The status is the round's, and is known for a rank only if that is the only one. */
    bool is_alone = ranks->count == 1 && round->children.count == 1;
    ARRAY_EACH (rank, *ranks) {
        char id[24];
        snprintf(id, sizeof(id), "%ld", *rank);
        (void)RECORD_PUT(records, start, id);
        struct end_record *end = RECORD_PUT(records, end, id);
        end->exit_code = is_alone ? integer_of(status_of(round)) : NO_INTEGER;
        end->unfinished = perun_metadata_number(round, PERUN_INTERRUPTED_KEY) > 0;
    }
}

static bool add_node(struct importer *importer, const struct perun_node *round, const struct perun_node *host,
                     int number)
{
    struct node *node = run_add_node(importer->run, host->id, importer->path);
    double seconds = perun_value(&host->metrics, "runtime");
    node->source = SOURCE_PERUN;
    node->kind = JOB_MACHINE;
    node->round = number;
    node->started_unix = number <= 1 ? importer->started_unix : NAN;
    node->seconds = seconds >= 0 && seconds < 1e9 ? seconds : 0;
    struct records *records = &node->records;
    struct run_record *about = RECORD_PUT(records, run, "");
    text_set(&about->name, importer->app->id);
    text_set(&about->run_id, importer->chosen->id);
    text_set(&about->perun_round, round->id);
    about->round = number ? number : NO_INTEGER;
    put_factors(about, importer->chosen);
    restore_note(records, perun_metadata_text(host, PERUN_NOTE_KEY, ""));

    struct perun_ranks ranks = ranks_of(round, host);
    struct host_view view = perun_view_host(importer->chosen, round, host);
    bool fits = (importer->ranks += (double)ranks.count) <= MAX_RANKS && importer->run->nodes.count <= MAX_NODES;
    if (fits) {
        add_ranks(records, &ranks, round);
        records_merge(records, &view.records);
        records_round(records);
        fits = perun_feed_node(node, &view, round, &ranks, &importer->budget);
    }
    host_view_free(&view);
    free(ranks.items);
    return fits;
}

/* perun's runtime is the time of its last sample, which for a short script can come long before the end. */
static void warn_of_missed_time(struct run *run, const struct perun_node *round, size_t number)
{
    double runtime = perun_value(&round->metrics, "runtime"), longest = 0;
    ARRAY_EACH (region, round->regions)
        ARRAY_EACH (calls, region->ranks)
            if (calls->times.count)
                longest = fmax(longest, calls->times.items[calls->times.count - 1] - calls->times.items[0]);
    if (longest > runtime * USUAL_OVERRUN_FACTOR + USUAL_OVERRUN_SECONDS)
        run_warn(run, "In round %zu perun sampled only %s, and a region spans %s, so its time and energy are too low.",
                 number, format_duration(runtime).text, format_duration(longest).text);
}

static int by_id(const void *a, const void *b)
{
    return strverscmp((*(const struct perun_node *const *)a)->id, (*(const struct perun_node *const *)b)->id);
}

static int fill_run(struct run *run, const struct perun_node *app, const struct perun_node *chosen, const char *path,
                    struct error *err)
{
    struct importer importer = {run,
                                app,
                                chosen,
                                path,
                                {MAX_SERIES, MAX_STEPS},
                                parse_local_time(perun_metadata_text(chosen, "execution_dt", ""))};
    ARRAY(const struct perun_node *) rounds = {0};
    ARRAY_EACH (round, chosen->children)
        if (round->children.count)
            *ARRAY_PUSH(rounds) = round;
    if (!rounds.count)
        return error_set(err, "cannot read %s: its run has no hosts", path);
    ARRAY_SORT(rounds, by_id);
    bool fits = true;
    for (size_t i = 0; fits && i < rounds.count; i++) {
        if (status_of(rounds.items[i]) > 0)
            run_warn(run, "The job failed in round %zu.", i + 1);
        warn_of_missed_time(run, rounds.items[i], i + 1);
        ARRAY_EACH (host, rounds.items[i]->children)
            fits = fits && add_node(&importer, rounds.items[i], host, rounds.count > 1 ? (int)i + 1 : 0);
    }
    free((void *)rounds.items);
    if (!fits)
        return error_set(err, "cannot report on %s: its run is too large, with too many hosts, sensors or regions",
                         path);
    run_set_other_rounds_aside(run);
    return 0;
}

static const struct perun_node *load_chosen(struct perun_node *app, const char *path, const char *id, struct error *err)
{
    if (perun_load(app, path, (struct perun_selection){PERUN_ONE_RUN, id}, err) < 0)
        return NULL;
    return perun_require_run(app, id, path, err);
}

static void replay_node(const struct node *node, const struct perun_node *chosen, run_sample_visitor *visit,
                        void *context)
{
    const struct perun_node *round = perun_child(chosen, RECORD_ONLY(&node->records, run)->perun_round);
    const struct perun_node *host = round ? perun_child(round, node->host) : NULL;
    if (!host)
        return;
    struct host_view view = perun_view_host(chosen, round, host);
    ARRAY_EACH (series, view.series)
        for (size_t i = 0; i < series->samples.count; i++)
            visit(context, node, series->samples.times[i], series->metric, series->entity, series->samples.levels[i]);
    host_view_free(&view);
}

static int perun_replay(const struct run *run, run_sample_visitor *visit, void *context, struct error *err)
{
    const struct node *first = &run->nodes.items[0];
    struct perun_node app;
    const struct perun_node *chosen = load_chosen(&app, first->path, RECORD_ONLY(&first->records, run)->run_id, err);
    for (int round = first->round ? run_next_round(run, 0) : 0; chosen;) {
        struct run view = run_view_of_round(run, round);
        ARRAY_EACH (node, view.nodes)
            replay_node(node, chosen, visit, context);
        free(view.nodes.items);
        if (!(round = run_next_round(run, round)))
            break;
    }
    int status = chosen ? 0 : -1;
    perun_node_free(&app);
    return status;
}

int perun_load_run(struct run *run, const char *path, const char *run_id, struct error *err)
{
    struct perun_node app;
    const struct perun_node *chosen = load_chosen(&app, path, run_id, err);
    int status = chosen ? fill_run(run, &app, chosen, path, err) : -1;
    run->replay = perun_replay;
    perun_node_free(&app);
    return status;
}
