/* The five kinds of plot, each a choice of panels. */
#include "analysis/gpu/device.h"
#include "base/output.h"
#include "compat/analyzer/analyzer.h"
#include "report/charts/charts.h"
#include "report/charts/plot.h"

struct plot_writer {
    const struct report *report;
    const char *folder;
    struct name_list *saved;
    struct error *err;
};

static int save(const struct plot_writer *writer, const char *stem, const struct panel *panels)
{
    struct output output;
    char *path = xformat("%s/%s.png", writer->folder, stem);
    int status = output_open(&output, path, writer->err);
    if (status == 0) {
        struct buffer charts = {0};
        charts_append_chosen(&charts, writer->report, panels);
        status = plot_draw("png", &charts, output.stream, writer->err);
        buffer_free(&charts);
        if (status == 0)
            status = output_finish(&output, writer->err);
        else
            output_abandon(&output);
    }
    if (status == 0)
        name_list_add(writer->saved, path);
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
    const struct plot_writer writer = {report, folder, saved, err};
    const struct node *node = &report->run->nodes.items[0];
    GPU_EACH (gpu, node) {
        char stem[32];
        snprintf(stem, sizeof(stem), "gpu_memory_gpu%d", analyzer_gpu_number(node, gpu));
        if (save(&writer, stem,
                 (struct panel[]){of_entity(PANEL_GPU_MEMORY, gpu->id), of_entity(PANEL_GPU_USE, gpu->id), {NULL}}) < 0)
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
        if (save(&writer, plots[i].stem, plots[i].panels) < 0)
            return -1;
    return 0;
}
