#include "report/charts/heat_map.h"

#include "analysis/spread.h"
#include "base/json.h"
#include "model/combined.h"
#include "report/charts/lines.h"

#include <math.h>
#include <string.h>

/* Four maps of this many rows take 1.3 MB. */
#define MAX_ROWS 2000
#define MAX_MISSING_ROWS 8

enum {
    HEAT_GPU_USE,
    HEAT_GPU_POWER,
};

const struct heat_kind heat_kinds[] = {
    [HEAT_GPU_USE] = {"GPU use", UNIT_PERCENT, METRIC_GPU_UTILIZATION},
    [HEAT_GPU_POWER] = {"GPU power", UNIT_WATTS, METRIC_GPU_POWER},
    {"Job CPU", UNIT_CORES, METRIC_JOB_CPU},
    {"Job memory", UNIT_BYTES, METRIC_JOB_MEMORY},
    {NULL},
};

struct row {
    size_t node;
    double *cells; /* They are NAN in a gap. */
    double distance;
};

struct heat_map {
    struct row *rows;
    size_t count, columns;
    double top;
};

static void fill(struct heat_map *map, const struct run *run, enum metric_id metric, double step)
{
    for (size_t node = 0; node < map->count; node++) {
        struct series *outline = combined_outline(&run->nodes.items[node], metric);
        double *cells = xcalloc(map->columns, sizeof(*cells));
        for (size_t i = 0; i < map->columns; i++) {
            cells[i] = series_between(outline, (double)i * step, (double)(i + 1) * step).mean;
            cells[i] = isfinite(cells[i]) ? cells[i] : NAN;
            map->top = fmax(map->top, cells[i]);
        }
        map->rows[node] = (struct row){node, cells};
        series_free(outline);
    }
}

/* Measures how far each node is from the median. Squaring lets a short, large difference outweigh constant noise. */
static void measure_distances(struct heat_map *map)
{
    double *column = xcalloc(map->count, sizeof(*column));
    for (size_t i = 0; i < map->columns; i++) {
        size_t known = 0;
        for (size_t row = 0; row < map->count; row++) {
            column[row] = map->rows[row].cells[i];
            known += !isnan(column[row]);
        }
        double median = 2 * known >= map->count ? values_median(column, map->count) : 0;
        for (size_t row = 0; row < map->count; row++)
            map->rows[row].distance += pow(fmax(column[row], 0) - median, 2);
    }
    free(column);
}

static int outliers_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    if (left->distance != right->distance)
        return left->distance > right->distance ? -1 : 1;
    return left->node < right->node ? -1 : 1;
}

static json_t *row_json(const struct heat_map *map, size_t host, const double *cells)
{
    char *text = xcalloc(map->columns + 1, 1);
    for (size_t i = 0; i < map->columns; i++) {
        double share = cells && !isnan(cells[i]) ? fmin(fmax(cells[i] / map->top, 0), 1) : NAN;
        text[i] = (char)(isnan(share) ? ' ' : HEAT_LEVELS[lround(share * (double)(strlen(HEAT_LEVELS) - 1))]);
    }
    json_t *row = json_pack("[Is]", (json_int_t)host, text);
    free(text);
    return row;
}

static void add_map(json_t *maps, const struct run *run, const struct heat_kind *kind, struct chart_grid grid,
                    size_t missing)
{
    struct heat_map map = {xcalloc(run->nodes.count, sizeof(struct row)), run->nodes.count, grid.points, NAN};
    fill(&map, run, kind->metric, grid.step);
    if (!isnan(map.top)) {
        measure_distances(&map);
        qsort(map.rows, map.count, sizeof(*map.rows), outliers_first);
        map.top = kind->unit == UNIT_PERCENT ? 100 : fmax(map.top, 1);
        json_t *rows = json_array();
        for (size_t i = 0; i < missing; i++)
            json_array_append_new(rows, row_json(&map, map.count + i, NULL));
        for (size_t i = 0; i < map.count && i < MAX_ROWS; i++)
            json_array_append_new(rows, row_json(&map, map.rows[i].node, map.rows[i].cells));
        json_array_append_new(maps, json_pack("{ss ss so so sI so}", "title", kind->title, "unit",
                                              chart_unit_name(kind->unit), "top", json_figure(map.top), "top_text",
                                              json_text(chart_quantity(kind->unit, map.top).text), "left_out",
                                              (json_int_t)(map.count + missing - json_array_size(rows)), "rows", rows));
    }
    for (size_t i = 0; i < map.count; i++)
        free(map.rows[i].cells);
    free(map.rows);
}

/* GPUs that wait for each other all look busy, and then the first map should be their power. */
static const struct heat_kind *kind_at(size_t place, enum load_basis gpu_basis)
{
    bool is_power_first = gpu_basis != BASIS_NONE && gpu_basis != BASIS_GPU_UTILIZATION;
    if (is_power_first && place <= HEAT_GPU_POWER)
        return &heat_kinds[place == HEAT_GPU_USE ? HEAT_GPU_POWER : HEAT_GPU_USE];
    return &heat_kinds[place];
}

static void append_without_brackets(struct buffer *out, const json_t *json)
{
    struct buffer text = {0};
    json_append_compact(&text, json);
    for (const char *c = buffer_text(&text); *c; c += *c == '<') {
        buffer_append(out, c, strcspn(c, "<"));
        c += strcspn(c, "<");
        buffer_add(out, *c ? "\\u003c" : "");
    }
    buffer_free(&text);
}

void heat_maps_append(struct buffer *out, const struct report *report)
{
    const struct run *run = report->run;
    const struct name_list *absent = &report->summary->missing_nodes;
    size_t missing = absent->count < MAX_MISSING_ROWS ? absent->count : MAX_MISSING_ROWS;
    if (run->nodes.count + missing < 2)
        return;
    struct chart_grid grid = chart_grid_of(run, OUTLINE_BUCKETS);
    json_t *heat = json_pack("{so s[sssss]}", "step", json_figure(grid.step), "colors", "#2a1a5e", "#3b5ba5", "#219a8f",
                             "#7ccf55", "#fbe530");
    json_t *hosts = json_child_array(heat, "hosts"), *notes = json_child_array(heat, "notes");
    ARRAY_EACH (node, run->nodes) {
        json_array_append_new(hosts, json_text(node->host));
        json_array_append_new(notes, json_text(node->state == RUN_INTERRUPTED ? run_state_name(node->state) : ""));
    }
    for (size_t i = 0; i < missing; i++) {
        json_array_append_new(hosts, json_text(absent->items[i]));
        json_array_append_new(notes, json_text("missing"));
    }
    json_t *maps = json_child_array(heat, "maps");
    for (size_t i = 0; heat_kinds[i].title; i++)
        add_map(maps, run, kind_at(i, report->summary->load_balance.gpu_basis), grid, missing);
    if (json_array_size(maps)) {
        buffer_add(out, ",\n\"heat\":");
        append_without_brackets(out, heat);
    }
    json_decref(heat);
}
