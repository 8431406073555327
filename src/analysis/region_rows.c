/* Joins the regions and counts of ranks and nodes, and writes them into the summary. */
#include "analysis/region_figures.h"
#include "base/json.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static const char *const keys[REGION_FIGURE_COUNT] = {"calls",
                                                      "seconds",
                                                      "joules",
                                                      "job_joules",
                                                      "cpu_seconds",
                                                      "mean_gpu_percent",
                                                      "peak_memory_bytes",
                                                      "never_closed_calls",
                                                      "mean_watts",
                                                      "mean_job_watts",
                                                      "mean_cores"};

void region_rows_add(struct region_rows *rows, const struct region_row *row, bool is_of_same_node)
{
    ARRAY_EACH (known, *rows) {
        if (!text_equal(known->name, row->name))
            continue;
        for (int i = 0; i < REGION_FIGURE_COUNT; i++) {
            bool is_largest = i == REGION_SECONDS || (i == REGION_PEAK_MEMORY && is_of_same_node);
            known->of[i] = (is_largest ? figure_larger : figure_add)(known->of[i], row->of[i]);
        }
        known->ranks += row->ranks;
        known->rank_seconds += row->rank_seconds;
        known->gpu_seconds += row->gpu_seconds;
        return;
    }
    struct region_row *copy = ARRAY_PUSH(*rows);
    *copy = *row;
    copy->name = xstrdup(row->name);
}

void region_rows_join(struct region_rows *rows, const struct region_rows *more)
{
    ARRAY_EACH (row, *more)
        region_rows_add(rows, row, false);
}

void region_rows_free(struct region_rows *rows)
{
    ARRAY_EACH (row, *rows)
        free(row->name);
    free(rows->items);
}

static int longest_first(const void *a, const void *b)
{
    const struct region_row *left = a, *right = b;
    double more = right->of[REGION_SECONDS].value - left->of[REGION_SECONDS].value;
    return more > 0 ? 1 : more < 0 ? -1 : strcmp(left->name, right->name);
}

static void put(struct section section, const char *key, struct figure figure, struct figure whole)
{
    section_put(section, key, figure_label(figure, whole.quality, "%s", figure_reason(whole)));
}

void region_rows_put(struct section root, struct region_rows *regions, const struct region_rows *counts,
                     struct figure whole)
{
    if (regions->count)
        qsort(regions->items, regions->count, sizeof(*regions->items), longest_first);
    ARRAY_EACH (row, *regions) {
        struct section section = section_append(root, "regions");
        struct figure seconds = row->of[REGION_SECONDS];
        json_put_text(section.object, "name", row->name);
        for (int i = 0; i < REGION_FIGURE_COUNT; i++)
            put(section, keys[i],
                i == REGION_GPU_PERCENT ? figure_derive(row->of[i], row->of[i].value / row->gpu_seconds) : row->of[i],
                whole);
        if (row->ranks > 1)
            put(section, "rank_balance", figure_derive(seconds, row->rank_seconds / row->ranks / seconds.value), whole);
        else
            json_put(section.object, "rank_balance", NULL);
    }
    ARRAY_EACH (row, *counts) {
        struct section section = section_append(root, "counts");
        json_put_text(section.object, "name", row->name);
        put(section, "total", row->of[REGION_CALLS], whole);
    }
    count_rates_put(root);
}

void count_rates_put(struct section root)
{
    const json_t *counts = json_object_get(root.object, "counts");
    struct figure metered = summary_figure(root.summary, "/energy/metered/joules"),
                  own = summary_figure(root.summary, "/energy/job/joules");
    for (size_t i = 0; i < json_array_size(counts); i++) {
        struct section section = section_at(root, "counts", i);
        struct figure total = summary_figure(root.summary, "%s/total", section.pointer);
        section_put(section, "per_second",
                    figure_derive(total, total.value / json_number_at(root.summary, "run/wall_seconds")));
        section_put(section, "joules_per_unit",
                    figure_label(figure_derive(metered, metered.value / total.value), total.quality, "%s",
                                 figure_reason(total)));
        section_put(
            section, "job_joules_per_unit",
            figure_label(figure_derive(own, own.value / total.value), total.quality, "%s", figure_reason(total)));
    }
}
