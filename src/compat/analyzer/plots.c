/* The five kinds of plot, each a choice of panels. */
#include "analysis/gpu/figures.h"
#include "base/output.h"
#include "compat/analyzer/analyzer.h"
#include "report/charts/charts.h"
#include "report/charts/plot.h"

struct gallery {
    const struct report *report;
    const char *folder;
    struct name_list *saved;
    struct error *err;
};

static int save(const struct gallery *gallery, const char *stem, const struct panel *panels)
{
    struct output output;
    char *path = xformat("%s/%s.png", gallery->folder, stem);
    int status = output_open(&output, path, gallery->err);
    if (status == 0) {
        struct buffer charts = {0};
        charts_append_chosen(&charts, gallery->report, panels);
        status = plot_draw("png", &charts, output.stream, gallery->err);
        buffer_free(&charts);
        if (status == 0)
            status = output_finish(&output, gallery->err);
        else
            output_abandon(&output);
    }
    if (status == 0)
        *ARRAY_PUSH(*gallery->saved) = xstrdup(path);
    free(path);
    return status;
}

static struct panel of_entity(enum panel_id id, const char *entity)
{
    struct panel panel = panel_table[id];
    panel.entity = entity;
    return panel;
}

int analyzer_plots_save(const struct report *report, const char *folder, struct name_list *saved, struct error *err)
{
    const struct gallery gallery = {report, folder, saved, err};
    const struct node *node = &report->run->nodes.items[0];
    void *cursor = NULL;
    const json_t *record;
    for (const char *gpu; (gpu = gpu_next(node, &cursor, &record));) {
        char stem[32];
        snprintf(stem, sizeof(stem), "gpu_memory_gpu%d", analyzer_gpu_number(node, gpu));
        if (save(&gallery, stem,
                 (struct panel[]){of_entity(PANEL_GPU_MEMORY, gpu), of_entity(PANEL_GPU_USE, gpu), {NULL}}) < 0)
            return -1;
    }
    const struct series *working_disk = node_series(node, METRIC_FILESYSTEM_USED, NULL);
    const char *disk = working_disk ? working_disk->entity : NULL;
    const struct {
        const char *stem;
        struct panel panels[6];
    } plots[] = {
        {"system_memory", {panel_table[PANEL_MACHINE_MEMORY]}},
        {"cpu_disk_usage",
         {panel_table[PANEL_MACHINE_CPU],
          panel_table[PANEL_JOB_CPU],
          panel_table[PANEL_DISKS],
          {"Space used on the working folder's disk",
           UNIT_BYTES,
           {{METRIC_FILESYSTEM_USED, "Used", 1}},
           .entity = disk},
          {"Space left on it", UNIT_BYTES, {{METRIC_FILESYSTEM_FREE, "Free", 1}}, .entity = disk}}},
        {"process_memory", {panel_table[PANEL_JOB_MEMORY]}},
        {"network_usage", {panel_table[PANEL_NETWORK]}},
    };
    for (size_t i = 0; i < COUNT_OF(plots); i++)
        if (save(&gallery, plots[i].stem, plots[i].panels) < 0)
            return -1;
    return 0;
}
