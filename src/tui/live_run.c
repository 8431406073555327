#include "tui/live_run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "model/records.h"
#include "store/liveness.h"
#include "store/load.h"
#include "store/pending.h"

#include <errno.h>
#include <math.h>

/* A network file system may show another node's writes only when they are synced, every 30 s. */
#define LONGEST_SILENCE_SECONDS 90.0

struct live_series {
    bool is_looked_up;
    int metric; /* -1 for one that this version does not know. */
    size_t place;
};

const json_t *live_node_about(const struct live_node *node)
{
    return records_get(node->latest_values.records, RECORD_RUN, "");
}

const char *live_node_host(const struct live_node *node)
{
    return json_text_at(live_node_about(node), "host", text_basename(node->path));
}

static double interval_of(const struct live_node *node)
{
    return fmax(json_number_at(live_node_about(node), "interval_seconds"), 0);
}

static void on_frame(void *context, double monotonic, bool is_sample)
{
    struct live_node *node = context;
    struct latest_values *latest_values = &node->latest_values;
    double step = node->trails.step;
    if (isnan(node->latest) || floor(monotonic / step) > floor(node->latest / step)) {
        latest_values->stale_after = latest_values_stale_after(interval_of(node));
        trails_note(&node->trails, latest_values);
    }
    node->frame_time = monotonic;
    latest_values->now = node->latest = fmax(node->latest, monotonic);
    if (is_sample)
        latest_values->sampled = monotonic;
}

static void on_value(void *context, size_t number, double value)
{
    struct live_node *node = context;
    ARRAY_RESERVE(node->series, number + 1);
    struct live_series *series = &node->series.items[number];
    if (!series->is_looked_up) {
        const struct series_definition *definition = &node->follower.recording.series.items[number];
        *series = (struct live_series){true, metric_find(definition->name)};
        if (series->metric >= 0)
            series->place =
                latest_values_place(&node->latest_values, (enum metric_id)series->metric, definition->entity);
    }
    if (series->metric >= 0)
        latest_values_set(&node->latest_values, (enum metric_id)series->metric, series->place, value, node->frame_time);
}

static struct live_node *new_node(const char *path, double step)
{
    struct live_node *node = xcalloc(1, sizeof(*node));
    node->path = xstrdup(path);
    node->latest = node->grew_at = NAN;
    node->trails.step = step;
    latest_values_init(&node->latest_values, latest_values_stale_after(0), fmax(0.9 * step, 0.45));
    tail_reader_init(&node->follower, node->latest_values.records, (struct replay){on_frame, on_value, node});
    return node;
}

static void free_node(struct live_node *node)
{
    tail_reader_free(&node->follower);
    trails_free(&node->trails);
    latest_values_free(&node->latest_values);
    free(node->series.items);
    free(node->path);
    free(node);
}

static enum live_state state_of(const struct live_node *node)
{
    const json_t *records = node->latest_values.records;
    size_t ended = json_object_size(records_of(records, RECORD_END));
    bool is_over =
        records_of(records, RECORD_CLOSE) || liveness_check(records_get(records, RECORD_RECORDER, "")) == LIVENESS_GONE;
    if (is_over)
        return ended && ended >= json_object_size(records_of(records, RECORD_START)) ? LIVE_ENDED : LIVE_INTERRUPTED;
    return node->silence > LONGEST_SILENCE_SECONDS + 2 * interval_of(node) ? LIVE_SILENT : LIVE_RUNNING;
}

static void refresh_node(struct live_node *node)
{
    if (records_of(node->latest_values.records, RECORD_CLOSE))
        return;
    int status = tail_reader_catch_up(&node->follower, node->path);
    double now = clock_monotonic();
    node->error = status < 0 ? errno : 0;
    /* After the first look, only this machine's clock counts. */
    if (isnan(node->grew_at))
        node->grew_at = now - (status < 0 ? 0 : fmax(clock_unix() - node->follower.modified - 1, 0));
    else if (status > 0)
        node->grew_at = now;
    if (status > 0)
        trails_note(&node->trails, &node->latest_values);
    node->silence = now - node->grew_at;
    node->state = state_of(node);
    node->latest_values.now = node->state == LIVE_RUNNING ? node->latest : INFINITY;
}

/* Of two files of one host, the later is the round in hand. */
static void adopt(struct live_run *run, struct live_node *node)
{
    ARRAY_EACH (other, run->nodes) {
        if (!text_equal(live_node_host(*other), live_node_host(node)))
            continue;
        bool is_later =
            json_number_at(live_node_about(node), "unix") >= json_number_at(live_node_about(*other), "unix");
        free_node(is_later ? *other : node);
        *other = is_later ? node : *other;
        return;
    }
    *ARRAY_PUSH(run->nodes) = node;
}

static void consider(struct live_run *run, const char *path)
{
    if (json_object_get(run->known_files, path))
        return;
    struct live_node *node = new_node(path, run->step);
    refresh_node(node);
    /* A new file is empty for a moment. One that stays unreadable is listed, and read only if it grows. */
    if (!node->follower.seen_size && !node->error) {
        free_node(node);
        return;
    }
    json_object_set_new_nocheck(run->known_files, path, json_true());
    adopt(run, node);
}

void live_run_init(struct live_run *run, const char *path, double step)
{
    *run = (struct live_run){xstrdup(path), step, .known_files = json_object()};
}

/* A run moves between its pending place and its own folder. Its files are then read as if they were new. */
static void follow_move(struct live_run *run)
{
    char *destination = pending_destination(run->path), *pending = destination ? NULL : pending_find(run->path);
    if (pending || (destination && !folder_exists(run->path))) {
        free(run->path);
        run->path = pending ? xstrdup(pending) : path_shortest(destination);
        json_object_clear(run->known_files);
    }
    free(pending);
    free(destination);
}

void live_run_refresh(struct live_run *run)
{
    follow_move(run);
    ARRAY_EACH (node, run->nodes)
        refresh_node(*node);
    struct name_list names;
    if (!folder_list(run->path, &names) && errno == ENOTDIR)
        consider(run, run->path);
    ARRAY_EACH (name, names) {
        char *path = xformat("%s/%s", run->path, *name);
        if (text_ends_with(*name, RECORDING_SUFFIX))
            consider(run, path);
        free(path);
    }
    name_list_free(&names);
}

void live_run_free(struct live_run *run)
{
    ARRAY_EACH (node, run->nodes)
        free_node(*node);
    free((void *)run->nodes.items);
    json_decref(run->known_files);
    free(run->path);
}
