#include "compat/perun/files/host_readings.h"

#include "analysis/gpu/device.h"
#include "analysis/summarize.h"
#include "base/file.h"
#include "base/text.h"
#include "model/records.h"
#include "store/load.h"
#include "store/reader.h"

#include <math.h>

static const bool is_wanted[METRIC_COUNT] = {
    [METRIC_REGION_SECONDS] = true,   [METRIC_REGION_CALLS] = true, [METRIC_REGION_OPEN] = true,
    [METRIC_CPU_BUSY] = true,         [METRIC_CPU_USE] = true,      [METRIC_CPU_CLOCK] = true,
    [METRIC_MEMORY_USED] = true,      [METRIC_DISK_READ] = true,    [METRIC_DISK_WRITTEN] = true,
    [METRIC_NETWORK_RECEIVED] = true, [METRIC_NETWORK_SENT] = true, [METRIC_CPU_ENERGY] = true,
    [METRIC_DRAM_ENERGY] = true,      [METRIC_NODE_ENERGY] = true,  [METRIC_MODULE_ENERGY] = true,
    [METRIC_GPU_UTILIZATION] = true,  [METRIC_GPU_MEMORY] = true,   [METRIC_GPU_POWER] = true,
    [METRIC_GPU_ENERGY] = true,       [METRIC_GPU_CLOCK] = true,    [METRIC_GPU_MEMORY_CLOCK] = true,
};

struct collector {
    struct host_readings *readings;
    const struct recording *recording;
    int *tracks; /* Each series has its track's position plus 1 here, -1 for none, or 0 before it is looked up. */
    double origin, time;
};

const struct timed_readings *host_track(const struct host_readings *readings, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (track, readings->tracks)
        if (track->metric == metric && text_equal(track->entity, entity))
            return track;
    return NULL;
}

static struct timed_readings *track_for(struct host_readings *readings, enum metric_id metric, const char *entity)
{
    struct timed_readings *track = (struct timed_readings *)host_track(readings, metric, entity);
    if (!track)
        *(track = ARRAY_PUSH(readings->tracks)) = (struct timed_readings){metric, xstrdup(entity)};
    return track;
}

/* Baselines come just before the start. Times must still differ as float32. */
static void add_reading(struct timed_readings *track, double time, double value)
{
    size_t count = track->times.count;
    time = fmax(time, 0);
    if (!isfinite(value) || !(time < 1e9))
        return;
    if (count && (float)time <= (float)track->times.items[count - 1]) {
        if (count > 1 || metric_table[track->metric].kind == METRIC_GAUGE)
            track->values.items[count - 1] = value;
        return;
    }
    *ARRAY_PUSH(track->times) = time;
    *ARRAY_PUSH(track->values) = value;
}

static void on_frame(void *context, double monotonic, bool is_sample)
{
    (void)is_sample;
    struct collector *collector = context;
    collector->time = monotonic - collector->origin;
}

static void on_value(void *context, size_t series, double value)
{
    struct collector *collector = context;
    struct host_readings *readings = collector->readings;
    if (!collector->tracks[series]) {
        const struct series_definition *definition = &collector->recording->series.items[series];
        int metric = metric_find(definition->name);
        const struct timed_readings *track =
            metric >= 0 && is_wanted[metric] ? track_for(readings, (enum metric_id)metric, definition->entity) : NULL;
        collector->tracks[series] = track ? (int)(track - readings->tracks.items) + 1 : -1;
    }
    if (collector->tracks[series] > 0)
        add_reading(&readings->tracks.items[collector->tracks[series] - 1], collector->time, value);
}

static void on_log_value(void *readings, double seconds, enum metric_id metric, const char *entity, double value)
{
    if (is_wanted[metric])
        add_reading(track_for(readings, metric, entity), seconds, value);
}

static int collect(struct host_readings *readings, const struct node *node, struct error *err)
{
    if (node->source)
        return node->replay(node, on_log_value, readings, err);
    struct recording recording;
    if (recording_open(&recording, node->path, NULL, err) < 0)
        return -1;
    struct collector collector = {readings, &recording, xcalloc(recording.series.count + 1, sizeof(int)), node->origin};
    recording_replay(&recording, (struct replay){on_frame, on_value, &collector});
    free(collector.tracks);
    recording_close(&recording);
    return 0;
}

static int describe(struct host_readings *readings, struct node node, struct error *err)
{
    struct settings defaults;
    settings_init(&defaults);
    node.round = 0;
    struct run alone = {.nodes = {&node, 1, 1}};
    readings->summary = summarize(&alone, &defaults);
    settings_free(&defaults);
    records_merge(&readings->records, &node.records);
    readings->seconds = node.seconds;
    GPU_EACH (gpu, &node)
        name_list_add(&readings->gpus, gpu->id);
    return collect(readings, &node, err);
}

/* The summary of a run has no figures for one host in one round, and its nodes may no longer have their series. */
int host_readings_load(struct host_readings *readings, const struct node *node, struct error *err)
{
    *readings = (struct host_readings){0};
    if (text_equal(node->path, "-") || !file_is_regular(node->path))
        return error_set(err, "perun's formats read the samples again, and those of %s are in no file", node->host);
    if (node->source)
        return describe(readings, *node, err);
    struct run own;
    run_init(&own);
    int status = load_recording(&own, node->path, NULL, err);
    if (status == 0) {
        /* With its launch, the ranks of the other nodes would count as missing. */
        launch_facts_free(&RECORD_EDIT(&own.nodes.items[0].records, run, "")->launch);
        status = describe(readings, own.nodes.items[0], err);
    }
    run_free(&own);
    return status;
}

void host_readings_free(struct host_readings *readings)
{
    ARRAY_EACH (track, readings->tracks) {
        free(track->entity);
        free(track->times.items);
        free(track->values.items);
    }
    free(readings->tracks.items);
    summary_delete(readings->summary);
    records_free(&readings->records);
    name_list_free(&readings->gpus);
}
