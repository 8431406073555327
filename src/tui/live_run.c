#include "tui/live_run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/liveness.h"
#include "store/load.h"
#include "store/pending.h"

#include <errno.h>
#include <math.h>

/* A network file system may show another node's writes only when they are synced, every 30 s. */
#define LONGEST_SILENCE_SECONDS 90.0

struct live_series {
    bool is_looked_up;
    int metric; /* It is -1 for one that this version does not know. */
    size_t place;
};

const struct run_record *live_node_run(const struct live_node *node)
{
    return RECORD_ONLY(&node->latest.records, run);
}

const char *live_node_host(const struct live_node *node)
{
    return text_or(live_node_run(node)->host, text_basename(node->path));
}

double live_node_interval(const struct live_node *node)
{
    return fmax(live_node_run(node)->interval_seconds, 0);
}

static void on_frame(void *context, double monotonic, bool is_sample)
{
    struct live_node *node = context;
    struct latest_values *latest = &node->latest;
    double step = node->histories.step;
    if (isnan(node->newest_time) || floor(monotonic / step) > floor(node->newest_time / step)) {
        latest->stale_after = latest_values_stale_after(live_node_interval(node));
        histories_note(&node->histories, latest);
    }
    node->frame_time = monotonic;
    latest->now = node->newest_time = fmax(node->newest_time, monotonic);
    if (is_sample)
        latest->sampled = monotonic;
}

static void on_value(void *context, size_t number, double value)
{
    struct live_node *node = context;
    ARRAY_RESERVE(node->series, number + 1);
    struct live_series *series = &node->series.items[number];
    if (!series->is_looked_up) {
        const struct series_definition *definition = &node->reader.recording.series.items[number];
        *series = (struct live_series){true, metric_find(definition->name)};
        if (series->metric >= 0)
            series->place = latest_values_place(&node->latest, (enum metric_id)series->metric, definition->entity);
    }
    if (series->metric >= 0)
        latest_values_set(&node->latest, (enum metric_id)series->metric, series->place, value, node->frame_time);
}

static struct live_node *new_node(const char *path, double step)
{
    struct live_node *node = xcalloc(1, sizeof(*node));
    node->path = xstrdup(path);
    node->newest_time = node->grew_at = NAN;
    node->histories.step = step;
    latest_values_init(&node->latest, latest_values_stale_after(0), fmax(0.9 * step, 0.45));
    tail_reader_init(&node->reader, &node->latest.records, (struct replay){on_frame, on_value, node});
    return node;
}

static void free_node(struct live_node *node)
{
    tail_reader_free(&node->reader);
    histories_free(&node->histories);
    latest_values_free(&node->latest);
    free(node->series.items);
    free(node->path);
    free(node);
}

static enum live_state state_of(const struct live_node *node)
{
    const struct records *records = &node->latest.records;
    size_t ended = records->of.end.count;
    if (records->of.close.count || liveness_check(RECORD_ONLY(records, recorder)) == LIVENESS_GONE)
        return ended && ended >= records->of.start.count ? LIVE_ENDED : LIVE_INTERRUPTED;
    return node->silence > LONGEST_SILENCE_SECONDS + 2 * live_node_interval(node) ? LIVE_SILENT : LIVE_RUNNING;
}

static void refresh_node(struct live_node *node)
{
    if (node->latest.records.of.close.count)
        return;
    int status = tail_reader_catch_up(&node->reader, node->path);
    double now = clock_monotonic();
    node->error = status < 0 ? errno : 0;
    /* After the first look, only this machine's clock counts. */
    if (isnan(node->grew_at))
        node->grew_at = now - (status < 0 ? 0 : fmax(clock_unix() - node->reader.modified - 1, 0));
    else if (status > 0)
        node->grew_at = now;
    if (status > 0)
        histories_note(&node->histories, &node->latest);
    node->silence = now - node->grew_at;
    node->state = state_of(node);
    node->latest.now = node->state == LIVE_RUNNING ? node->newest_time : INFINITY;
}

/* Of two files of one host, the later is the current round. */
static void keep_node(struct live_run *run, struct live_node *node)
{
    ARRAY_EACH (other, run->nodes) {
        if (!text_equal(live_node_host(*other), live_node_host(node)))
            continue;
        bool is_later = live_node_run(node)->unix >= live_node_run(*other)->unix;
        free_node(is_later ? *other : node);
        *other = is_later ? node : *other;
        return;
    }
    *ARRAY_PUSH(run->nodes) = node;
}

static void add_file(struct live_run *run, const char *path)
{
    if (text_index_find(&run->known_files, path, NULL))
        return;
    struct live_node *node = new_node(path, run->step);
    refresh_node(node);
    /* A new file is empty for a moment. One that stays unreadable is listed, and read only if it grows. */
    if (!node->reader.seen_size && !node->error) {
        free_node(node);
        return;
    }
    text_index_add(&run->known_files, path, 0);
    keep_node(run, node);
}

void live_run_init(struct live_run *run, const char *path, double step)
{
    *run = (struct live_run){xstrdup(path), step};
}

/* A run moves between its pending place and its own folder. Its files are then read as if they were new. */
static void follow_move(struct live_run *run)
{
    char *destination = pending_destination(run->path), *pending = destination ? NULL : pending_find(run->path);
    if (pending || (destination && !folder_exists(run->path))) {
        free(run->path);
        run->path = pending ? xstrdup(pending) : path_shortest(destination);
        text_index_free(&run->known_files);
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
        add_file(run, run->path);
    ARRAY_EACH (name, names) {
        char *path = xformat("%s/%s", run->path, *name);
        if (text_ends_with(*name, RECORDING_SUFFIX))
            add_file(run, path);
        free(path);
    }
    name_list_free(&names);
}

void live_run_free(struct live_run *run)
{
    ARRAY_EACH (node, run->nodes)
        free_node(*node);
    free((void *)run->nodes.items);
    text_index_free(&run->known_files);
    free(run->path);
}
