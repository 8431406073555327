/* A run in progress: the job as a whole, its nodes, its ranks or programs, and its GPUs. */
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/records.h"
#include "tui/live_run.h"
#include "tui/shared_rows.h"
#include "tui/view.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NOTABLE_SILENCE_SECONDS 5.0
#define MAX_NOTES 3

struct run_view {
    struct view view;
    struct live_run run;
    double due;
};

/* Of the ranks that run, on one node or on all. */
struct totals {
    double cores, most_cores, memory, most_memory;
    struct history history, memory_history;
    int running, failed, cut_short, started;
};

static const struct column node_columns[] = {{"HOST", COLUMN_TEXT},
                                             {"STATE", COLUMN_TEXT},
                                             {"RANKS", COLUMN_NUMBER, 4},
                                             {"MACHINE CPU", COLUMN_BAR},
                                             {"MACHINE MEMORY", COLUMN_BAR, 1},
                                             {"HISTORY", COLUMN_HISTORY, 2},
                                             {NULL}};
static const struct column rank_columns[] = {{"RANK", COLUMN_NUMBER, .ascending = true},
                                             {"HOST", COLUMN_TEXT, 1},
                                             {"STATE", COLUMN_TEXT},
                                             {"CORES", COLUMN_BAR},
                                             {"MEMORY", COLUMN_NUMBER},
                                             {"VRAM", COLUMN_NUMBER, 2},
                                             {"READ", COLUMN_NUMBER, 3},
                                             {"WRITTEN", COLUMN_NUMBER, 3},
                                             {"THREADS", COLUMN_NUMBER, 4},
                                             {"HISTORY", COLUMN_HISTORY, 2},
                                             {NULL}};
static const struct column program_columns[] = {
    {"PROGRAM", COLUMN_TEXT}, {"CORES", COLUMN_NUMBER}, {"CPU TIME", COLUMN_NUMBER}, {NULL}};

static double host_number(const struct live_node *node, const char *key)
{
    return json_number_at(records_get(node->latest_values.records, RECORD_HOST, ""), key);
}

static void put_node_state(struct row *row, const struct live_node *node)
{
    static const char *const names[] = {"running", "silent", "ended", "interrupted"};
    const json_t *about = live_node_about(node);
    double interval = fmax(json_number_at(about, "interval_seconds"), 0);
    bool lags = about && node->state <= LIVE_SILENT && node->silence > NOTABLE_SILENCE_SECONDS + interval;
    char words[64];
    snprintf(words, sizeof(words), node->state == LIVE_SILENT ? "silent for %s" : "as of %s ago",
             format_duration(round(node->silence)).text);
    const char *state = lags ? words : names[node->state];
    put_text(row, about ? state : "unreadable")->is_alarming = !about || lags || node->state == LIVE_INTERRUPTED;
}

/* Returns whether it still runs. */
static bool put_rank_state(struct row *row, const struct live_node *node, const char *rank, struct totals *totals)
{
    const json_t *end = records_get(node->latest_values.records, RECORD_END, rank);
    bool is_lost =
        !end && (records_get(node->latest_values.records, RECORD_LOST, rank) || node->state == LIVE_INTERRUPTED);
    int code = json_int_at(end, "exit_code", 0);
    char words[32];
    snprintf(words, sizeof(words), "exit %d", code);
    if (end || is_lost)
        put_text(row, is_lost                       ? "lost"
                      : old_rank_was_cut_short(end) ? "interrupted"
                                                    : words)
            ->is_alarming = !old_rank_succeeded(end);
    else
        put_node_state(row, node);
    totals->started++;
    totals->failed += code || is_lost;
    totals->cut_short += old_rank_was_cut_short(end);
    return !end && !is_lost && node->state == LIVE_RUNNING;
}

/* A node's only rank has all that the job has there. */
static double gpu_memory_of(const struct latest_values *latest_values, const char *rank)
{
    bool is_alone = json_object_size(records_of(latest_values->records, RECORD_START)) == 1;
    enum metric_id metric = is_alone ? METRIC_GPU_JOB_MEMORY : METRIC_RANK_GPU_MEMORY;
    double bytes = NAN;
    ARRAY_EACH (level, latest_values->levels[metric])
        if (latest_values_is_fresh(latest_values, metric, level) &&
            (is_alone || (text_starts_with(level->entity, rank) && level->entity[strlen(rank)] == '/')))
            bytes = fmax(bytes, 0) + level->value;
    return bytes;
}

static void add_rank(struct grid *grid, const struct live_node *node, const char *rank, struct totals *totals)
{
    const struct latest_values *latest_values = &node->latest_values;
    const json_t *allocation = records_get(latest_values->records, RECORD_ALLOCATION, rank);
    double allowed = fmin(json_number_at(allocation, "affinity_cores"), json_number_at(allocation, "cpu_quota_cores"));
    struct row *row = grid_add_row(grid);
    put_number(row, strtod(rank, NULL), "%.0f", strtod(rank, NULL));
    put_text(row, live_node_host(node));
    bool runs = put_rank_state(row, node, rank, totals);
    /* No series has this entity, so a rank that has ended shows none of its last readings. */
    const char *entity = runs ? rank : "";
    double cores = latest_values_rate(latest_values, METRIC_JOB_CPU, entity),
           memory = latest_values_value(latest_values, METRIC_JOB_MEMORY, entity);
    double threads = latest_values_value(latest_values, METRIC_JOB_THREADS, entity);
    put_number(row, cores, "%.2f", cores)->share = cores / allowed;
    put_bytes(row, memory);
    if (records_of(latest_values->records, RECORD_GPU))
        put_bytes(row, runs ? gpu_memory_of(latest_values, rank) : NAN);
    else
        put_text(row, "");
    put_rate(row, latest_values_rate(latest_values, METRIC_JOB_READ, entity));
    put_rate(row, latest_values_rate(latest_values, METRIC_JOB_WRITTEN, entity));
    put_number(row, threads, "%.0f", threads);
    put_history(row, trails_get(&node->trails, latest_values, METRIC_JOB_CPU, entity), allowed);
    if (!runs)
        return;
    totals->running++;
    totals->cores += cores;
    totals->memory += memory;
    totals->most_cores = allowed;
    totals->most_memory = json_number_at(allocation, "cgroup_memory_limit_bytes");
}

static void add_ranks(struct grid *grid, const struct live_node *node, struct totals *all, struct totals *here)
{
    const char *rank;
    json_t *start;
    const struct latest_values *latest_values = &node->latest_values;
    /* Several ranks may share pages, CPUs and limits, so they are counted together and held against their node. */
    bool has_joint = latest_values->levels[METRIC_NODE_JOB_MEMORY].count > 0;
    trails_add(&all->memory_history, &node->trails, latest_values, METRIC_NODE_JOB_MEMORY, "");
    json_object_foreach (records_of(latest_values->records, RECORD_START), rank, start) {
        add_rank(grid, node, rank, here);
        trails_add(&all->history, &node->trails, latest_values, METRIC_JOB_CPU, rank);
        if (!has_joint)
            trails_add(&all->memory_history, &node->trails, latest_values, METRIC_JOB_MEMORY, rank);
    }
    all->started += here->started;
    all->failed += here->failed;
    all->cut_short += here->cut_short;
    if (!here->running)
        return;
    bool is_alone = here->started == 1;
    all->running += here->running;
    all->cores += here->cores;
    all->memory += has_joint ? latest_values_value(latest_values, METRIC_NODE_JOB_MEMORY, "") : here->memory;
    all->most_cores += fmin(host_number(node, "cpu_count"), is_alone ? here->most_cores : NAN);
    all->most_memory += fmin(host_number(node, "memory_total_bytes"), is_alone ? here->most_memory : NAN);
}

static void add_node(struct grid *grid, const struct live_node *node, const struct totals *here)
{
    const struct latest_values *latest_values = &node->latest_values;
    struct row *row = grid_add_row(grid);
    put_text(row, live_node_host(node));
    put_node_state(row, node);
    put_number(row, here->running, "%d", here->running);
    put_percent_bar(row, latest_values_cpu_percent(latest_values));
    put_memory_bar(row, latest_values_value(latest_values, METRIC_MEMORY_USED, ""),
                   host_number(node, "memory_total_bytes"));
    put_history(row, trails_get(&node->trails, latest_values, METRIC_CPU_BUSY, ""), host_number(node, "cpu_count"));
}

static void add_gpus(struct grid *grid, const struct live_node *node, const char *host)
{
    struct latest_values_gpus gpus = latest_values_gpus(&node->latest_values);
    ARRAY_EACH (gpu, gpus)
        if (json_true_at(gpu->record, "visible") && node->state <= LIVE_SILENT)
            add_gpu_row(grid, host, &node->latest_values, &node->trails, &gpus, gpu);
    free(gpus.items);
}

/* `programs` has for each name its cores and its CPU time, over all ranks. */
static void tally_programs(json_t *programs, const struct latest_values *latest_values)
{
    ARRAY_EACH (level, latest_values->levels[METRIC_PROGRAM_CPU]) {
        json_t *program = json_child_object(programs, entity_name(level->entity));
        if (latest_values_is_fresh(latest_values, METRIC_PROGRAM_CPU, level) && !isnan(level->rate))
            json_put_number(program, "cores", fmax(json_number_at(program, "cores"), 0) + level->rate);
        json_put_number(program, "seconds", fmax(json_number_at(program, "seconds"), 0) + level->value);
    }
}

static void add_programs(struct grid *grid, json_t *programs)
{
    const char *name;
    json_t *program;
    json_object_foreach (programs, name, program) {
        double cores = json_number_at(program, "cores"), seconds = json_number_at(program, "seconds");
        struct row *row = grid_add_row(grid);
        put_text(row, name);
        put_number(row, cores, "%.2f", cores);
        put_number(row, seconds, "%s", format_duration(seconds).text);
    }
}

static void add_job(struct grid *meters, const struct totals *all)
{
    char words[64];
    snprintf(words, sizeof(words), "%.2f of %g cores", all->cores, all->most_cores);
    add_meter(meters, "Job CPU", all->cores, all->most_cores, all->history, words);
    snprintf(words, sizeof(words), "%s of %s", format_bytes(all->memory).text, format_bytes(all->most_memory).text);
    add_meter(meters, "Job memory", all->memory, all->most_memory, all->memory_history, words);
}

static void describe_run(struct sheet *sheet, const struct live_run *run, const struct totals *all, bool has_job)
{
    const json_t *about = NULL;
    double seconds = NAN;
    int counts[LIVE_INTERRUPTED + 1] = {0};
    ARRAY_EACH (node, run->nodes) {
        if (!live_node_about(*node))
            continue;
        about = live_node_about(*node);
        counts[(*node)->state]++;
        seconds = fmax(seconds, (*node)->latest - json_number_at(about, "monotonic"));
    }
    int size = json_int_at(about, "launch/world_size", all->started), round = json_int_at(about, "round", 0);
    struct buffer title = {0};
    buffer_printf(&title, "%s/%s%s, %s %s", json_text_at(about, "name", "?"), json_text_at(about, "run_id", "?"),
                  round < 0 ? ", warm-up" : "",
                  counts[LIVE_RUNNING]                         ? "running for"
                  : counts[LIVE_SILENT]                        ? "silent after"
                  : counts[LIVE_INTERRUPTED] || all->cut_short ? "interrupted after"
                                                               : "ended after",
                  format_duration(seconds).text);
    if (round > 0)
        buffer_printf(&title, " in round %d", round);
    sheet->title = buffer_take(&title);
    if (has_job && size > 1)
        sheet_note(sheet, "%d of %d ranks are running and counted; %d failed.", all->running, size, all->failed);
    if (counts[LIVE_RUNNING] || counts[LIVE_SILENT])
        return;
    struct buffer path = {0};
    text_append_quoted(&path, run->path);
    sheet_note(sheet, "See: jobmeter report %s", buffer_text(&path));
    buffer_free(&path);
}

static void fill(struct view *base, struct sheet *sheet)
{
    const struct live_run *run = &((struct run_view *)base)->run;
    bool has_several = run->nodes.count > 1, has_job = false;
    struct grid *meters = add_meters(sheet);
    struct grid *ranks = sheet_add_grid(sheet, "ranks", rank_columns, 0);
    struct grid *gpus = add_gpu_grid(sheet, has_several);
    struct grid *nodes = sheet_add_grid(sheet, "nodes", node_columns, 0);
    struct grid *by_program = sheet_add_grid(sheet, "programs", program_columns, 1);
    struct totals all = {.history = history_empty(), .memory_history = history_empty()};
    json_t *programs = json_object();
    ARRAY_EACH (node, run->nodes) {
        struct totals here = {0};
        if (!text_equal(json_text_at(live_node_about(*node), "mode", ""), "machine"))
            add_ranks(ranks, *node, &all, &here);
        has_job |= here.started > 0;
        add_node(nodes, *node, &here);
        add_gpus(gpus, *node, has_several ? live_node_host(*node) : NULL);
        tally_programs(programs, &(*node)->latest_values);
    }
    add_programs(by_program, programs);
    json_decref(programs);
    if (all.running)
        add_job(meters, &all);
    describe_run(sheet, run, &all, has_job);
    ARRAY_EACH (node, run->nodes) {
        if (sheet->notes.count < MAX_NOTES && (*node)->error)
            sheet_note(sheet, "Cannot read %s: %s", text_basename((*node)->path), strerror((*node)->error));
        if (sheet->notes.count < MAX_NOTES)
            add_problem_notes(sheet, live_node_host(*node), &(*node)->latest_values);
    }
}

static bool wait_for_news(struct view *base, struct pollfd *extras, size_t count)
{
    struct run_view *view = (struct run_view *)base;
    if (clock_poll(extras, count, view->due) != 0)
        return false;
    live_run_refresh(&view->run);
    view->due = clock_monotonic() + view->run.step;
    return true;
}

static void close_view(struct view *base)
{
    live_run_free(&((struct run_view *)base)->run);
    free(base);
}

struct view *run_view_open(const char *path, double interval, struct error *err)
{
    struct run_view *view = xcalloc(1, sizeof(*view));
    view->view = (struct view){wait_for_news, fill, close_view};
    live_run_init(&view->run, path, interval);
    live_run_refresh(&view->run);
    view->due = clock_monotonic() + interval;
    int code = 0;
    ARRAY_EACH (node, view->run.nodes) {
        if (live_node_about(*node))
            return &view->view;
        code = code ? code : (*node)->error;
    }
    error_set(err, "cannot follow %s: %s", path, code ? strerror(code) : "no recording was found there");
    close_view(&view->view);
    return NULL;
}
