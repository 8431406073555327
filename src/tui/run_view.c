/* A run in progress: the job as a whole, its nodes, its ranks or programs, and its GPUs. */
#include "base/clock.h"
#include "base/text.h"
#include "model/ranks.h"
#include "tui/live_finding.h"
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
    struct live_finding finding;
    double due;
};

/* These are sums over the ranks that run, on one node or on all. */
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

static void put_node_state(struct row *row, const struct live_node *node)
{
    static const char *const names[] = {"running", "silent", "ended", "interrupted"};
    bool is_readable = live_node_run(node)->exists;
    bool lags =
        is_readable && node->state <= LIVE_SILENT && node->silence > NOTABLE_SILENCE_SECONDS + live_node_interval(node);
    char words[64];
    snprintf(words, sizeof(words), node->state == LIVE_SILENT ? "silent for %s" : "as of %s ago",
             format_duration(round(node->silence)).text);
    const char *state = lags ? words : names[node->state];
    put_text(row, is_readable ? state : "unreadable")->is_alarming =
        !is_readable || lags || node->state == LIVE_INTERRUPTED;
}

/* Returns whether the rank still runs. */
static bool put_rank_state(struct row *row, const struct live_node *node, const char *rank, struct totals *totals)
{
    const struct end_record *end = RECORD_GET(&node->latest.records, end, rank);
    bool is_lost =
        !end->exists && (RECORD_GET(&node->latest.records, lost, rank)->exists || node->state == LIVE_INTERRUPTED);
    int code = integer_or(end->exit_code, 0);
    char words[32];
    snprintf(words, sizeof(words), "exit %d", code);
    if (end->exists || is_lost)
        put_text(row, is_lost                   ? "lost"
                      : RANK_WAS_CUT_SHORT(end) ? "interrupted"
                                                : words)
            ->is_alarming = !rank_succeeded(end);
    else
        put_node_state(row, node);
    totals->started++;
    totals->failed += code || is_lost;
    totals->cut_short += RANK_WAS_CUT_SHORT(end);
    return !end->exists && !is_lost && node->state == LIVE_RUNNING;
}

/* A node's only rank has all that the job has there. */
static double gpu_memory_of(const struct latest_values *latest, const char *rank)
{
    bool is_alone = latest->records.of.start.count == 1;
    enum metric_id metric = is_alone ? METRIC_GPU_JOB_MEMORY : METRIC_RANK_GPU_MEMORY;
    double bytes = NAN;
    ARRAY_EACH (series, latest->series[metric])
        if (latest_values_is_fresh(latest, metric, series) &&
            (is_alone || (text_starts_with(series->entity, rank) && series->entity[strlen(rank)] == '/')))
            bytes = fmax(bytes, 0) + series->value;
    return bytes;
}

static void add_rank(struct grid *grid, const struct live_node *node, const char *rank, struct totals *totals)
{
    const struct latest_values *latest = &node->latest;
    const struct allocation_record *allocation = RECORD_GET(&latest->records, allocation, rank);
    double allowed = fmin(allocation->affinity_cores, allocation->cpu_quota_cores);
    struct row *row = grid_add_row(grid);
    put_number(row, strtod(rank, NULL), "%.0f", strtod(rank, NULL));
    put_text(row, live_node_host(node));
    bool runs = put_rank_state(row, node, rank, totals);
    /* No series has this entity, so a rank that has ended shows none of its last readings. */
    const char *entity = runs ? rank : "";
    double cores = latest_values_rate(latest, METRIC_JOB_CPU, entity),
           memory = latest_values_value(latest, METRIC_JOB_MEMORY, entity);
    double threads = latest_values_value(latest, METRIC_JOB_THREADS, entity);
    put_number(row, cores, "%.2f", cores)->share = cores / allowed;
    put_bytes(row, memory);
    if (latest->records.of.gpu.count)
        put_bytes(row, runs ? gpu_memory_of(latest, rank) : NAN);
    else
        put_text(row, "");
    put_rate(row, latest_values_rate(latest, METRIC_JOB_READ, entity));
    put_rate(row, latest_values_rate(latest, METRIC_JOB_WRITTEN, entity));
    put_number(row, threads, "%.0f", threads);
    put_history(row, histories_get(&node->histories, latest, METRIC_JOB_CPU, entity), allowed);
    if (!runs)
        return;
    totals->running++;
    totals->cores += cores;
    totals->memory += memory;
    totals->most_cores = allowed;
    totals->most_memory = allocation->cgroup_memory_limit_bytes;
}

static void add_ranks(struct grid *grid, const struct live_node *node, struct totals *all, struct totals *here)
{
    const struct latest_values *latest = &node->latest;
    /* Several ranks may share pages, CPUs and limits, so they are counted together and held against their node. */
    bool has_joint = latest->series[METRIC_NODE_JOB_MEMORY].count > 0;
    histories_add(&all->memory_history, &node->histories, latest, METRIC_NODE_JOB_MEMORY, "");
    ARRAY_EACH (start, latest->records.of.start) {
        const char *rank = start->id;
        add_rank(grid, node, rank, here);
        histories_add(&all->history, &node->histories, latest, METRIC_JOB_CPU, rank);
        if (!has_joint)
            histories_add(&all->memory_history, &node->histories, latest, METRIC_JOB_MEMORY, rank);
    }
    all->started += here->started;
    all->failed += here->failed;
    all->cut_short += here->cut_short;
    if (!here->running)
        return;
    bool is_alone = here->started == 1;
    const struct host_record *host = RECORD_ONLY(&latest->records, host);
    all->running += here->running;
    all->cores += here->cores;
    all->memory += has_joint ? latest_values_value(latest, METRIC_NODE_JOB_MEMORY, "") : here->memory;
    all->most_cores += fmin(host->cpu_count, is_alone ? here->most_cores : NAN);
    all->most_memory += fmin(host->memory_total_bytes, is_alone ? here->most_memory : NAN);
}

static void add_node(struct grid *grid, const struct live_node *node, const struct totals *here)
{
    const struct latest_values *latest = &node->latest;
    const struct host_record *host = RECORD_ONLY(&latest->records, host);
    struct row *row = grid_add_row(grid);
    put_text(row, live_node_host(node));
    put_node_state(row, node);
    put_number(row, here->running, "%d", here->running);
    put_percent_bar(row, latest_values_cpu_percent(latest));
    put_memory_bar(row, latest_values_value(latest, METRIC_MEMORY_USED, ""), host->memory_total_bytes);
    put_history(row, histories_get(&node->histories, latest, METRIC_CPU_BUSY, ""), host->cpu_count);
}

static void add_gpus(struct grid *grid, const struct live_node *node, const char *host)
{
    if (node->state > LIVE_SILENT)
        return;
    struct machine_status status = status_of(&node->latest);
    struct name_list entities = status_gpu_entities(&node->latest);
    for (size_t i = 0; i < entities.count; i++)
        if (RECORD_GET(&node->latest.records, gpu, entities.items[i])->visible)
            add_gpu_row(grid, host, &node->latest, &node->histories, &status, &status.gpus.items[i], entities.items[i]);
    name_list_free(&entities);
    machine_status_free(&status);
}

/* A program's figures are sums over all ranks. */
struct program_use {
    const char *name;
    double cores, seconds;
};

struct programs {
    struct program_use *items;
    size_t count, capacity;
    struct text_index places;
};

static void tally_programs(struct programs *programs, const struct latest_values *latest)
{
    ARRAY_EACH (series, latest->series[METRIC_PROGRAM_CPU]) {
        const char *name = entity_name(series->entity);
        size_t place = text_index_add(&programs->places, name, programs->count);
        if (place == programs->count)
            *ARRAY_PUSH(*programs) = (struct program_use){name, NAN, NAN};
        struct program_use *program = &programs->items[place];
        if (latest_values_is_fresh(latest, METRIC_PROGRAM_CPU, series) && !isnan(series->rate))
            program->cores = fmax(program->cores, 0) + series->rate;
        program->seconds = fmax(program->seconds, 0) + series->value;
    }
}

static void add_programs(struct grid *grid, const struct programs *programs)
{
    ARRAY_EACH (program, *programs) {
        struct row *row = grid_add_row(grid);
        put_text(row, program->name);
        put_number(row, program->cores, "%.2f", program->cores);
        put_time(row, program->seconds);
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

static void describe_run(struct top_screen *screen, const struct live_run *run, const struct totals *all, bool has_job)
{
    static const struct records no_records;
    const struct run_record *record = RECORD_ONLY(&no_records, run);
    double seconds = NAN;
    int counts[LIVE_INTERRUPTED + 1] = {0};
    ARRAY_EACH (node, run->nodes) {
        if (!live_node_run(*node)->exists)
            continue;
        record = live_node_run(*node);
        counts[(*node)->state]++;
        seconds = fmax(seconds, (*node)->newest_time - record->monotonic);
    }
    int size = integer_or(record->launch.world_size, all->started), round = integer_or(record->round, 0);
    struct buffer title = {0};
    buffer_printf(&title, "%s/%s%s, %s %s", text_or(record->name, "?"), text_or(record->run_id, "?"),
                  round < 0 ? ", warm-up" : "",
                  counts[LIVE_RUNNING]                         ? "running for"
                  : counts[LIVE_SILENT]                        ? "silent after"
                  : counts[LIVE_INTERRUPTED] || all->cut_short ? "interrupted after"
                                                               : "ended after",
                  format_duration(seconds).text);
    if (round > 0)
        buffer_printf(&title, " in round %d", round);
    screen->title = buffer_take(&title);
    if (has_job && size > 1)
        screen_note(screen, "%d of %d ranks are running and counted; %d failed.", all->running, size, all->failed);
    if (counts[LIVE_RUNNING] || counts[LIVE_SILENT])
        return;
    struct buffer path = {0};
    text_append_quoted(&path, run->path);
    screen_note(screen, "See: jobmeter report %s", buffer_text(&path));
    buffer_free(&path);
}

static void fill(struct view *base, struct top_screen *screen)
{
    const struct live_run *run = &((struct run_view *)base)->run;
    bool has_several = run->nodes.count > 1, has_job = false;
    struct grid *meters = add_meters(screen);
    struct grid *ranks = screen_add_grid(screen, "ranks", rank_columns, 0);
    struct grid *gpus = add_gpu_grid(screen, has_several);
    struct grid *nodes = screen_add_grid(screen, "nodes", node_columns, 0);
    struct grid *by_program = screen_add_grid(screen, "programs", program_columns, 1);
    struct totals all = {.history = history_empty(), .memory_history = history_empty()};
    struct programs programs = {0};
    ARRAY_EACH (node, run->nodes) {
        struct totals here = {0};
        if (live_node_run(*node)->mode != MODE_MACHINE)
            add_ranks(ranks, *node, &all, &here);
        has_job |= here.started > 0;
        add_node(nodes, *node, &here);
        add_gpus(gpus, *node, has_several ? live_node_host(*node) : NULL);
        tally_programs(&programs, &(*node)->latest);
    }
    add_programs(by_program, &programs);
    text_index_free(&programs.places);
    free(programs.items);
    if (all.running)
        add_job(meters, &all);
    describe_run(screen, run, &all, has_job);
    ARRAY_EACH (node, run->nodes) {
        if (screen->notes.count < MAX_NOTES && (*node)->error)
            screen_note(screen, "Cannot read %s: %s", text_basename((*node)->path), strerror((*node)->error));
        if (screen->notes.count >= MAX_NOTES)
            break;
        struct machine_status status = status_of(&(*node)->latest);
        add_problem_notes(screen, live_node_host(*node), &status);
        machine_status_free(&status);
    }
    live_finding_show(&((struct run_view *)base)->finding, screen);
}

static bool wait_for_news(struct view *base, struct pollfd *extras, size_t count)
{
    struct run_view *view = (struct run_view *)base;
    if (clock_poll(extras, count, view->due) != 0)
        return false;
    live_run_refresh(&view->run);
    live_finding_refresh(&view->finding, &view->run);
    view->due = clock_monotonic() + view->run.step;
    return true;
}

static void close_view(struct view *base)
{
    live_run_free(&((struct run_view *)base)->run);
    live_finding_free(&((struct run_view *)base)->finding);
    free(base);
}

struct view *run_view_open(const char *path, double interval, struct error *err)
{
    struct run_view *view = xcalloc(1, sizeof(*view));
    view->view = (struct view){wait_for_news, fill, close_view};
    live_run_init(&view->run, path, interval);
    live_run_refresh(&view->run);
    live_finding_refresh(&view->finding, &view->run);
    view->due = clock_monotonic() + interval;
    int code = 0;
    ARRAY_EACH (node, view->run.nodes) {
        if (live_node_run(*node)->exists)
            return &view->view;
        code = code ? code : (*node)->error;
    }
    error_set(err, "cannot follow %s: %s", path, code ? strerror(code) : "no recording was found there");
    close_view(&view->view);
    return NULL;
}
