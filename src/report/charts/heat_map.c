#include "report/charts/heat_map.h"

#include "analysis/spread.h"
#include "base/json.h"
#include "base/text.h"
#include "model/combined.h"
#include "report/charts/lines.h"

#include <math.h>
#include <string.h>

/* With four maps, that is 1.3 MB. */
#define MAX_ROWS 2000
#define MAX_MISSING_ROWS 8

const struct heat_kind heat_kinds[] = {
    {"GPU use", "percent", METRIC_GPU_UTILIZATION},
    {"GPU power", "watts", METRIC_GPU_POWER},
    {"Job CPU", "cores", METRIC_JOB_CPU},
    {"Job memory", "bytes", METRIC_JOB_MEMORY},
    {NULL},
};

struct row {
    size_t node;
    double *cells; /* NAN in a gap. */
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

/* From the median node, step by step. Squared, so that a short large difference outweighs constant noise. */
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
        map.top = text_equal(kind->unit, "percent") ? 100 : fmax(map.top, 1);
        json_t *rows = json_array();
        for (size_t i = 0; i < missing; i++)
            json_array_append_new(rows, row_json(&map, map.count + i, NULL));
        for (size_t i = 0; i < map.count && i < MAX_ROWS; i++)
            json_array_append_new(rows, row_json(&map, map.rows[i].node, map.rows[i].cells));
        json_array_append_new(maps, json_pack("{ss ss so so sI so}", "title", kind->title, "unit", kind->unit, "top",
                                              json_figure(map.top), "top_text",
                                              json_text(chart_quantity(kind->unit, map.top).text), "left_out",
                                              (json_int_t)(map.count + missing - json_array_size(rows)), "rows", rows));
    }
    for (size_t i = 0; i < map.count; i++)
        free(map.rows[i].cells);
    free(map.rows);
}

json_t *heat_maps_make(const struct report *report)
{
    const struct run *run = report->run;
    const json_t *absent = json_object_get(report->summary, "missing_nodes");
    size_t missing = json_array_size(absent) < MAX_MISSING_ROWS ? json_array_size(absent) : MAX_MISSING_ROWS;
    if (run->nodes.count + missing < 2)
        return NULL;
    struct chart_grid grid = chart_grid_of(run, OUTLINE_BUCKETS);
    json_t *heat = json_pack("{so s[sssss]}", "step", json_figure(grid.step), "colors", "#2a1a5e", "#3b5ba5", "#219a8f",
                             "#7ccf55", "#fbe530");
    json_t *hosts = json_child_array(heat, "hosts"), *notes = json_child_array(heat, "notes");
    ARRAY_EACH (node, run->nodes) {
        json_array_append_new(hosts, json_text(node->host));
        json_array_append_new(notes, json_text(node->state == RUN_INTERRUPTED ? run_state_name(node->state) : ""));
    }
    for (size_t i = 0; i < missing; i++) {
        json_array_append(hosts, json_array_get(absent, i));
        json_array_append_new(notes, json_text("missing"));
    }
    for (const struct heat_kind *kind = heat_kinds; kind->title; kind++)
        add_map(json_child_array(heat, "maps"), run, kind, grid, missing);
    /* GPUs that wait for each other all look busy, and then the first map should be their power. */
    json_t *maps = json_object_get(heat, "maps");
    const char *basis = json_text_at(report->summary, "load_balance/gpu_basis", "gpu_utilization");
    if (!text_equal(basis, "gpu_utilization") && text_equal(json_text_at(maps, "1/unit", ""), "watts")) {
        json_array_insert(maps, 0, json_array_get(maps, 1));
        json_array_remove(maps, 2);
    }
    if (json_array_size(maps))
        return heat;
    json_decref(heat);
    return NULL;
}
