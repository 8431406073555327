#include "store/load.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/records.h"
#include "store/liveness.h"
#include "store/reader.h"
#include "store/recent.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define NOTABLE_SILENCE_SECONDS 3.0
/* A node with more series than this has fewer buckets in each, so that its memory stops growing. */
#define MAX_DETAILED_SERIES 16384
/*
 * So many series of each metric keep all their buckets, so that the node's own series and its GPUs' keep their detail.
 */
#define ALWAYS_DETAILED_SERIES 64

struct loader {
    const struct recording *recording;
    struct node *node;
    struct series **series;
    bool *looked_up;
    double *baselines; /* Only the last minutes have them: each counter stood here when those began. */
    size_t series_of[METRIC_COUNT];
    bool has_regions;
    double expected_seconds; /* It is NAN if the run's length is not known. */
    double time, sample_time, earlier_sample_time;
};

static bool skips_profiles;

void load_skip_profiles(void)
{
    skips_profiles = true;
}

static void on_frame(void *context, double monotonic, bool is_sample)
{
    struct loader *loader = context;
    struct node *node = loader->node;
    if (isnan(node->origin))
        node->origin = node->profile.origin = monotonic;
    loader->time = monotonic - node->origin;
    node->seconds = fmax(node->seconds, loader->time);
    if (!is_sample || (loader->baselines && loader->time < 0))
        return;
    if (node->samples++ && loader->has_regions)
        regions_settle(&node->regions, loader->sample_time);
    loader->earlier_sample_time = loader->sample_time;
    loader->sample_time = loader->time;
}

static struct series *add_series(struct loader *loader, enum metric_id metric, const char *entity)
{
    struct series *series = node_add_series(loader->node, metric, entity);
    size_t count = loader->recording->series.count;
    if (++loader->series_of[metric] > ALWAYS_DETAILED_SERIES && count > MAX_DETAILED_SERIES)
        series->most_buckets = (size_t)SERIES_BUCKETS * MAX_DETAILED_SERIES / count;
    series_expect(series, loader->expected_seconds);
    return series;
}

static void on_value(void *context, size_t number, double value)
{
    struct loader *loader = context;
    if (loader->baselines && loader->time < 0) {
        loader->baselines[number] = value;
        return;
    }
    if (!loader->looked_up[number]) {
        const struct series_definition *definition = &loader->recording->series.items[number];
        int metric = metric_find(definition->name);
        if (metric >= 0)
            loader->series[number] = add_series(loader, (enum metric_id)metric, definition->entity);
        if (loader->baselines && metric >= 0 && !loader->series[number]->is_counter)
            loader->baselines[number] = 0;
        /* A region is first read once it has begun. It stood at 0 before, and its first rate is measured from there. */
        if (metric == METRIC_REGION_SECONDS && value > 0 && !(loader->baselines && loader->baselines[number] > 0))
            series_add(loader->series[number], fmin(loader->earlier_sample_time, loader->time - value), 0);
        loader->looked_up[number] = true;
    }
    if (loader->series[number])
        series_add_lazily(loader->series[number], loader->time,
                          value - (loader->baselines ? loader->baselines[number] : 0));
}

static void read_samples(struct recording *recording, struct node *node, double expected_seconds, bool is_recent)
{
    struct loader loader = {
        .expected_seconds = expected_seconds,
        .recording = recording,
        .node = node,
        .series = (struct series **)xcalloc(recording->series.count + 1, sizeof(struct series *)),
        .looked_up = xcalloc(recording->series.count + 1, sizeof(bool)),
        .baselines = is_recent ? xcalloc(recording->series.count + 1, sizeof(double)) : NULL,
    };
    ARRAY_EACH (definition, recording->series)
        loader.has_regions |= text_equal(definition->name, metric_table[METRIC_REGION_SECONDS].name);
    struct profile_decoder *profile = profile_decoder_new(&node->profile, node->origin, NULL, NULL);
    if (is_recent)
        profile_decoder_skip_earlier(profile);
    recording_replay(recording, (struct replay){on_frame, on_value, &loader, skips_profiles ? NULL : profile});
    profile_decoder_free(profile);
    regions_settle(&node->regions, loader.sample_time);
    ARRAY_EACH (series, node->series)
        series_catch_up(*series);
    free((void *)loader.series);
    free(loader.looked_up);
    free(loader.baselines);
}

/* Returns when the first rank started, or NAN. */
static double first_start(const struct record_lists *records)
{
    double first = NAN, first_of_ended = NAN;
    ARRAY_EACH (start, records->start)
        first = fmin(first, start->monotonic);
    ARRAY_EACH (end, records->end)
        first_of_ended = fmin(first_of_ended, end->started);
    return isnan(first) ? first_of_ended : first;
}

/* Returns when the last rank ended or was lost, or NAN. */
static double last_end(const struct record_lists *records)
{
    double last = NAN;
    ARRAY_EACH (end, records->end)
        last = fmax(last, end->monotonic);
    ARRAY_EACH (lost, records->lost)
        last = fmax(last, lost->monotonic);
    return last;
}

/* A node's clock may be ahead of this one, which the time of its file then shows. */
static double silence_of(const struct node *node, const struct recording *recording)
{
    struct stat status;
    double last = node->started_unix + node->seconds;
    if (last > clock_unix() && fstat(recording->source.fd, &status) == 0)
        last = fmin(last, (double)status.st_mtime);
    return clock_unix() - last;
}

static enum run_state judge_state(struct node *node, const struct recording *recording)
{
    const struct record_lists *records = &node->records.of;
    size_t ended = records->end.count;
    if (ended && ended >= records->start.count && ended >= (size_t)ranks_expected_on(node))
        return RUN_COMPLETE;
    if (records->close.count)
        return RUN_INTERRUPTED;
    enum liveness liveness = liveness_check(RECORD_ONLY(&node->records, recorder));
    double overdue = silence_of(node, recording) - 2 * node->interval;
    if (liveness == LIVENESS_UNKNOWN && overdue < SILENCE_BEFORE_INTERRUPTED_SECONDS) {
        node->is_silent = overdue > NOTABLE_SILENCE_SECONDS;
        return RUN_RUNNING;
    }
    return liveness == LIVENESS_ALIVE ? RUN_RUNNING : RUN_INTERRUPTED;
}

static int read_profile(struct profile *profile, const char *path, slice_visitor *visit, void *context,
                        struct error *err)
{
    struct recording recording;
    if (recording_open(&recording, path, NULL, err) < 0)
        return -1;
    struct profile_decoder *decoder = profile_decoder_new(profile, first_start(&recording.records->of), visit, context);
    recording_replay(&recording, (struct replay){.profile = decoder});
    profile_decoder_free(decoder);
    recording_close(&recording);
    return 0;
}

int profile_replay(const char *path, slice_visitor *visit, void *context, struct error *err)
{
    struct profile profile = {0};
    int status = read_profile(&profile, path, visit, context, err);
    profile_free(&profile);
    return status;
}

int load_profile(struct profile *profile, const char *path, struct error *err)
{
    return read_profile(profile, path, NULL, NULL, err);
}

static void warn_of_damage(struct run *run, struct node *node, const struct recording *recording)
{
    const char *name = text_basename(node->path);
    if (recording->read_error)
        run_warn(run, "%s could not be read to its end: %s.", name, strerror(recording->read_error));
    if (recording->damaged_places || recording->undecodable_blocks || recording->has_undefined_series)
        run_warn(run, "%s is damaged or has a gap. The samples there are lost; the others are intact.", name);
    /* A reader can catch a running recorder in the middle of a write. */
    if (recording->cut_off && node->state != RUN_RUNNING)
        run_warn(run, "%s is cut off in the middle of a block, whose samples are lost.", name);
    if (recording->newer_blocks)
        run_warn(run, "%s has parts that need a newer jobmeter. They are left out.", name);
    if (node->profile.lost_seconds > 0)
        run_warn(run, "%s has lost a part of its profile: at least %.1f s, summed over all threads.", name,
                 node->profile.lost_seconds);
    node->lost_samples = recording->read_error || recording->damaged_places || recording->undecodable_blocks ||
                         recording->has_undefined_series || recording->newer_blocks;
}

static char *host_of(const struct recording *recording, const char *path)
{
    const char *host = RECORD_ONLY(recording->records, run)->host;
    const char *name = text_basename(path);
    if (host)
        return xstrdup(host);
    return xformat("%.*s",
                   (int)(strlen(name) - (text_ends_with(name, RECORDING_SUFFIX) ? strlen(RECORDING_SUFFIX) : 0)), name);
}

/* Returns 1 if it left out the job's start, 0 if not, or -1. */
static int load_part(struct run *run, const char *path, const struct buffer *tail, struct recent_part part,
                     struct error *err)
{
    struct recording recording;
    if (recording_open_at(&recording, path, tail, part.offset, err) < 0)
        return -1;
    path = path ? path : "";
    if (recording.blocks == recording.newer_blocks) {
        const char *why = recording.newer_blocks        ? "it was written by a newer jobmeter"
                          : recording.read_error        ? strerror(recording.read_error)
                          : !recording.source.file_size ? "it is empty"
                          : recording.cut_off           ? "it is cut off before its first sample"
                                                        : "it is no jobmeter recording, or all of it is damaged";
        recording_close(&recording);
        return error_set(err, "cannot read %s: %s", path, why);
    }
    char *host = host_of(&recording, path);
    struct node *node = run_add_node(run, host, path);
    free(host);
    node->records = *recording.records;
    *recording.records = (struct records){0};

    const struct record_lists *records = &node->records.of;
    const struct run_record *about = RECORD_ONLY(&node->records, run);
    node->round = integer_or(about->round, 0);
    node->kind = about->mode == MODE_ATTACH ? JOB_ATTACHED : about->mode == MODE_MACHINE ? JOB_MACHINE : JOB_LAUNCHED;
    node->interval = about->interval_seconds > 0 ? about->interval_seconds : 1;
    bool is_recent = part.from > first_start(records);
    node->origin = is_recent ? part.from : first_start(records);
    double wall_seconds = last_end(records) - node->origin;
    read_samples(&recording, node, wall_seconds, is_recent);
    records_remove_all(&node->records, RECORD_KIND(series));
    node->started_unix = about->unix + (node->origin - about->monotonic);

    node->state = judge_state(node, &recording);
    /* The recorder may have waited on for ranks that never came. */
    bool all_have_left = records->end.count + records->lost.count >= records->start.count;
    if (node->state != RUN_RUNNING && all_have_left && wall_seconds >= 0)
        node->seconds = wall_seconds;
    warn_of_damage(run, node, &recording);
    node->has_every_sample = !node->lost_samples && records->close.count;
    recording_close(&recording);
    return is_recent;
}

int load_recording(struct run *run, const char *path, const struct buffer *tail, struct error *err)
{
    return load_part(run, path, tail, (struct recent_part){0, NAN}, err);
}

int load_last_minutes(struct run *run, const char *path, struct error *err)
{
    return load_part(run, path, NULL, recent_part_find(path), err);
}
