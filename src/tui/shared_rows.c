#include "tui/shared_rows.h"

#include "base/json.h"
#include "base/text.h"

#include <math.h>

#define HOT_CELSIUS 85

struct grid *add_meters(struct sheet *sheet)
{
    static const struct column columns[] = {
        {"", COLUMN_TEXT}, {"", COLUMN_BAR}, {"", COLUMN_TEXT, 1}, {"", COLUMN_HISTORY, 2}, {NULL}};
    return sheet_add_grid(sheet, NULL, columns, 0);
}

void add_meter(struct grid *meters, const char *label, double used, double ceiling, struct history history,
               const char *words)
{
    struct row *row = grid_add_row(meters);
    put_text(row, label);
    put_percent_bar(row, ceiling > 0 ? 100 * (used > ceiling ? 1 : used / ceiling) : NAN);
    put_text(row, isnan(used) ? "" : words);
    put_history(row, history, ceiling);
}

struct grid *add_gpu_grid(struct sheet *sheet, bool with_hosts)
{
    static const struct column columns[] = {{"HOST", COLUMN_TEXT},
                                            {"GPU", COLUMN_NUMBER, .ascending = true},
                                            {"NAME", COLUMN_TEXT, 3},
                                            {"USE", COLUMN_BAR},
                                            {"VRAM", COLUMN_BAR},
                                            {"TEMP", COLUMN_NUMBER, 1},
                                            {"POWER", COLUMN_NUMBER, 1},
                                            {"NVLINK", COLUMN_TEXT, 4},
                                            {"STATE", COLUMN_TEXT, 2},
                                            {"HISTORY", COLUMN_HISTORY, 2},
                                            {NULL}};
    return sheet_add_grid(sheet, "GPUs", columns + !with_hosts, 0);
}

static void put_peers(struct row *row, const struct latest_values_gpus *gpus, const struct latest_values_gpu *gpu)
{
    struct buffer names = {0};
    latest_values_gpu_append_peers(&names, gpus, gpu);
    put_text(row, buffer_text(&names));
    buffer_free(&names);
}

static const char *state_words(const struct latest_values *latest_values, const struct latest_values_gpu *gpu)
{
    if (!text_equal(gpu->state, "ok"))
        return gpu->state;
    if (latest_values_value(latest_values, METRIC_GPU_THERMAL_THROTTLED, gpu->entity) == 1 ||
        latest_values_value(latest_values, METRIC_GPU_HARDWARE_THROTTLED, gpu->entity) == 1)
        return "throttled";
    return latest_values_value(latest_values, METRIC_GPU_XID_ERRORS, gpu->entity) > 0 ? "XID" : "";
}

void add_gpu_row(struct grid *grid, const char *host, const struct latest_values *latest_values,
                 const struct trails *trails, const struct latest_values_gpus *gpus,
                 const struct latest_values_gpu *gpu)
{
    struct row *row = grid_add_row(grid);
    double index = json_number_at(gpu->record, "index"),
           watts = latest_values_gpu_value(latest_values, gpu, METRIC_GPU_POWER);
    double celsius = latest_values_gpu_value(latest_values, gpu, METRIC_GPU_TEMPERATURE);
    const char *name = json_text_at(gpu->record, "name", json_text_at(gpu->record, "vendor", NULL));
    const char *state = state_words(latest_values, gpu);
    if (host)
        put_text(row, host);
    /* Each vendor counts from 0, so it sorts by its place. */
    put_number(row, (double)(gpu - gpus->items), "%.0f", index);
    put_text(row, name && text_starts_with(name, "NVIDIA ") ? name + sizeof("NVIDIA") : name);
    put_percent_bar(row, latest_values_gpu_value(latest_values, gpu, METRIC_GPU_UTILIZATION));
    put_memory_bar(row, latest_values_gpu_value(latest_values, gpu, METRIC_GPU_MEMORY),
                   json_number_at(gpu->record, "memory_total_bytes"));
    put_number(row, celsius, "%.0f C", celsius)->is_alarming = celsius >= HOT_CELSIUS;
    put_number(row, watts, "%.0f W", watts);
    put_peers(row, gpus, gpu);
    put_text(row, state)->is_alarming = *state && !text_equal(state, "asleep");
    put_history(row, trails_get(trails, latest_values, METRIC_GPU_UTILIZATION, gpu->entity), 100);
}

void add_problem_notes(struct sheet *sheet, const char *host, const struct latest_values *latest_values)
{
    json_t *problems = latest_values_problems(latest_values), *problem;
    size_t index;
    json_array_foreach (problems, index, problem)
        sheet_note(sheet, "Problem%s%s: %s", host ? " on " : "", host ? host : "", json_text_at(problem, "reason", ""));
    json_decref(problems);
}
