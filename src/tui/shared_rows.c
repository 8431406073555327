#include "tui/shared_rows.h"

#include "base/text.h"
#include "model/names.h"

#include <math.h>

#define HOT_CELSIUS 85

struct grid *add_meters(struct top_screen *screen)
{
    static const struct column columns[] = {
        {"", COLUMN_TEXT}, {"", COLUMN_BAR}, {"", COLUMN_TEXT, 1}, {"", COLUMN_HISTORY, 2}, {NULL}};
    return screen_add_grid(screen, NULL, columns, 0);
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

struct grid *add_gpu_grid(struct top_screen *screen, bool with_hosts)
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
    return screen_add_grid(screen, "GPUs", columns + !with_hosts, 0);
}

static void put_peers(struct row *row, const struct machine_status *status, const struct status_gpu *gpu)
{
    struct buffer names = {0};
    status_append_peers(&names, status, gpu);
    put_text(row, buffer_text(&names));
    buffer_free(&names);
}

static const char *state_words(const struct latest_values *latest, const struct status_gpu *gpu, const char *entity)
{
    if (status_gpu_state(gpu) != GPU_OK)
        return gpu->state;
    if (latest_values_value(latest, METRIC_GPU_THERMAL_THROTTLED, entity) == 1 ||
        latest_values_value(latest, METRIC_GPU_HARDWARE_THROTTLED, entity) == 1)
        return "throttled";
    return latest_values_value(latest, METRIC_GPU_XID_ERRORS, entity) > 0 ? "XID" : "";
}

void add_gpu_row(struct grid *grid, const char *host, const struct latest_values *latest,
                 const struct histories *histories, const struct machine_status *status, const struct status_gpu *gpu,
                 const char *entity)
{
    struct row *row = grid_add_row(grid);
    const char *name = text_or(gpu->name, gpu->vendor), *state = state_words(latest, gpu, entity);
    if (host)
        put_text(row, host);
    /* Each vendor counts from 0, so a GPU sorts by its place. */
    put_number(row, (double)(gpu - status->gpus.items), "%.0f", gpu->index);
    put_text(row, gpu_short_name(name));
    /* The status has rounded the use, and it must not be rounded twice. */
    put_percent_bar(row, status_gpu_is_read(gpu) ? latest_values_value(latest, METRIC_GPU_UTILIZATION, entity) : NAN);
    put_memory_bar(row, gpu->memory_used_bytes, gpu->memory_total_bytes);
    put_number(row, gpu->temperature_celsius, "%.0f C", gpu->temperature_celsius)->is_alarming =
        gpu->temperature_celsius >= HOT_CELSIUS;
    put_number(row, gpu->power_watts, "%.0f W", gpu->power_watts);
    put_peers(row, status, gpu);
    put_text(row, state)->is_alarming = *state && status_gpu_state(gpu) != GPU_ASLEEP;
    put_history(row, histories_get(histories, latest, METRIC_GPU_UTILIZATION, entity), 100);
}

void add_problem_notes(struct top_screen *screen, const char *host, const struct machine_status *status)
{
    ARRAY_EACH (problem, status->problems)
        screen_note(screen, "Problem%s%s: %s", host ? " on " : "", text_or(host, ""), text_or(problem->reason, ""));
}
