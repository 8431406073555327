#include "analysis/factor_words.h"
#include "analysis/gpu/totals.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/headlines/headlines.h"
#include "report/html/page.h"
#include "report/html/parts.h"
#include "report/html/table.h"

#include <math.h>

static const struct html_column gpu_columns[] = {
    {"host", "Host"},
    {"index", "GPU"},
    {"pci_bus_id", "Bus"},
    {"name", "Model"},
    {"used_by_job", "Used by the job"},
    {"mean_utilization_percent", "Card's mean use"},
    {"peak_utilization_percent", "Use"},
    {"mean_sm_activity_percent", "SM activity"},
    {"peak_memory_bytes", "Peak memory"},
    {"memory_total_bytes", "Capacity"},
    {"mean_watts", "Mean power"},
    {"peak_watts", "Power"},
    {"peak_temperature_celsius", "Hottest"},
    {"joules", "Energy"},
    {"pcie_sent_bytes_per_second", "PCIe sent"},
    {"pcie_received_bytes_per_second", "PCIe received"},
    {"nvlink_sent_bytes_per_second", "NVLink sent"},
    {"nvlink_received_bytes_per_second", "NVLink received"},
    {NULL},
};

static const struct html_column node_columns[] = {
    {"host", "Host"},
    {"state", "State"},
    {"ranks", "Ranks"},
    {"wall_seconds", "Time"},
    {"job/cpu_percent", "CPU use"},
    {"job/peak_memory_bytes", "Peak memory"},
    {"job/read_bytes", "Read"},
    {"job/written_bytes", "Written"},
    {"energy/job/joules", "Energy"},
    {NULL},
};

static const struct html_column rank_columns[] = {
    {"rank", "Rank"},
    {"host", "Host"},
    {"state", "State"},
    {"exit_code", "Status"},
    {"wall_seconds", "Time"},
    {"cpu_seconds", "CPU time"},
    {"peak_memory_bytes", "Peak memory"},
    {"gpus/0/index", "First GPU"},
    {"gpus/0/peak_memory_bytes", "Its memory"},
    {NULL},
};

static const struct html_column region_columns[] = {
    {"name", "Region"},
    {"calls", "Calls"},
    {"seconds", "Time"},
    {"rank_balance", "Balance of ranks"},
    {"joules", "Metered energy"},
    {"mean_watts", "Metered power"},
    {"job_joules", "Job's energy"},
    {"mean_cores", "Cores busy"},
    {"mean_gpu_percent", "GPU use"},
    {"peak_memory_bytes", "Peak memory"},
    {NULL},
};

static const struct html_column count_columns[] = {
    {"name", "Work"},
    {"total", "Total"},
    {"per_second", "Each second"},
    {"joules_per_unit", "Metered energy for each"},
    {"job_joules_per_unit", "Job's energy for each"},
    {NULL},
};

static const struct html_column round_columns[] = {
    {"round", "Round"},
    {"state", "State"},
    {"exit_code", "Status"},
    {"wall_seconds", "Time"},
    {"job/cpu_percent", "CPU use"},
    {"mean_gpu_percent", "GPU use"},
    {"job/peak_memory_bytes", "Peak memory"},
    {"energy/metered/joules", "Metered energy"},
    {"energy/job/joules", "Job's energy"},
    {NULL},
};

static const struct html_column program_columns[] = {
    {"name", "Program"},
    {"processes", "Processes seen"},
    {"cpu_seconds", "CPU time"},
    {"peak_memory_bytes", "Largest process"},
    {NULL},
};

static const struct html_column left_running_columns[] = {
    {"name", "Program"}, {"host", "Host"}, {"pid", "PID"}, {NULL}};

static size_t count_of(const json_t *summary, const char *list)
{
    return json_array_size(json_at(summary, list));
}

/* A log knows no job and no machine. */
static bool is_log(const json_t *summary)
{
    return json_text_at(summary, "run/source", NULL);
}

static void append_list(struct buffer *out, const json_t *summary, const char *heading, const char *pointer,
                        const struct html_column *columns)
{
    if (!count_of(summary, pointer))
        return;
    buffer_printf(out, "<section id=\"%s\">\n<h2>%s</h2>\n", pointer + 1, heading);
    html_append_list(out, summary, pointer, columns);
    double unsampled = json_number_at(summary, "job/unsampled_cpu_seconds");
    if (columns == program_columns && unsampled > 0.1 + 0.01 * json_number_at(summary, "job/cpu_seconds"))
        buffer_printf(
            out,
            "<p class=\"muted\">These figures are lower bounds. Samples missed another %s of CPU time, in short "
            "processes and at the ends of others.</p>\n",
            format_duration(unsampled).text);
    buffer_add(out, "</section>\n");
}

static bool needs_gpu_column(const json_t *summary, const char *path)
{
    if (text_equal(path, "host"))
        return count_of(summary, "nodes") > 1;
    if (text_equal(path, "peak_utilization_percent") || text_equal(path, "peak_watts"))
        return summary_is_of_one_moment(summary);
    if (text_ends_with(path, "_per_second"))
        return !old_gpu_totals_of(summary, "mean_utilization_percent").known;
    if (!text_equal(path, "pci_bus_id"))
        return true;
    /* Only a log can give two GPUs one index. */
    for (size_t i = 0; is_log(summary) && i < count_of(summary, "gpus"); i++)
        if (gpu_shares_its_index(summary, i))
            return true;
    return false;
}

static void append_gpus(struct buffer *out, const json_t *summary)
{
    struct html_column columns[COUNT_OF(gpu_columns)] = {0};
    size_t count = 0;
    for (const struct html_column *column = gpu_columns; column->path; column++)
        if (needs_gpu_column(summary, column->path))
            columns[count++] = *column;
    append_list(out, summary, "GPUs", "/gpus", columns);
}

static void append_assumption(struct buffer *out, const json_t *summary, const char *before,
                              void (*append_words)(struct buffer *, const json_t *))
{
    struct buffer words = {0};
    append_words(&words, summary);
    if (words.size)
        html_append_between(out, before, words.data, ".</p>\n");
    buffer_free(&words);
}

static void append_energy(struct buffer *out, const json_t *summary)
{
    static const struct html_column rows[] = {
        {"joules", "Energy"},         {"cpu_joules", "Processors"},
        {"dram_joules", "Memory"},    {"gpu_joules", "GPUs"},
        {"mean_watts", "Mean power"}, {"facility_joules", "With overhead and PUE"},
        {"co2_grams", "CO₂"},         {"cost", "Cost"},
    };
    static const struct html_column kinds[] = {{"/energy/job", "This job"},
                                               {"/energy/metered", "Metered, with any neighbours"}};
    const struct html_column *shown[COUNT_OF(kinds)];
    size_t count = 0;
    for (size_t i = is_log(summary) ? 1 : 0; i < COUNT_OF(kinds); i++)
        if (!isnan(json_number_at(json_at(summary, kinds[i].path), "joules")))
            shown[count++] = &kinds[i];
    if (!count)
        return;
    buffer_add(out, "<section id=\"energy\">\n<h2>Energy</h2>\n<div class=\"table\"><table>\n<thead><tr><td></td>");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "<th class=\"number\">%s</th>",
                      summary_is_of_totals(summary) ? "From the file" : shown[i]->heading);
    buffer_add(out, "</tr></thead>\n<tbody>\n");
    for (const struct html_column *row = rows; row < rows + COUNT_OF(rows); row++) {
        bool is_part = row > rows && text_ends_with(row->path, "_joules") && !text_starts_with(row->path, "facility");
        if (text_equal(row->path, "gpu_joules") && !count_of(summary, "gpus") &&
            !(json_number_at(summary, "energy/metered/gpu_joules") > 0))
            continue;
        buffer_printf(out, "<tr><th%s>%s%s</th>", is_part ? " class=\"part\"" : "", row->heading,
                      text_equal(row->path, "mean_watts") ? headline_power_basis(summary, "metered") : "");
        for (size_t i = 0; i < count; i++)
            html_append_cell(out, summary, shown[i]->path, row->path);
        buffer_add(out, "</tr>\n");
    }
    buffer_add(out, "</tbody></table></div>\n");
    append_assumption(out, summary, "<p class=\"muted\">Assumes ", old_factors_append_fully);
    append_assumption(out, summary, "<p class=\"muted\">Processors and memory have no meter, and follow ",
                      old_factors_append_model);
    buffer_add(out, "</section>\n");
}

/* Wraps `rows` in a table, if there are any, and empties them. */
static void append_sheet(struct buffer *out, const char *heading, struct buffer *rows)
{
    if (rows->size) {
        html_append_between(out, "<div class=\"table sheet\"><table>\n<caption>", heading, "</caption>\n<tbody>\n");
        buffer_append(out, rows->data, rows->size);
        buffer_add(out, "</tbody></table></div>\n");
    }
    buffer_free(rows);
}

static void append_object(struct buffer *out, const json_t *summary, const char *heading, const char *pointer)
{
    struct buffer rows = {0};
    html_append_fields(&rows, summary, pointer);
    append_sheet(out, heading, &rows);
}

/* Keys and values are the user's own words, and no fields of ours. */
static void append_tags(struct buffer *out, const json_t *summary)
{
    struct buffer rows = {0};
    const char *key;
    json_t *tags = json_at(summary, "run/tags"), *value;
    json_object_foreach (tags, key, value) {
        html_append_between(&rows, "<tr><th>", key, "</th>");
        html_append_between(&rows, "<td>", json_text_at(value, "", ""), "</td></tr>\n");
    }
    append_sheet(out, "Tags", &rows);
}

static void append_run(struct buffer *out, const json_t *summary)
{
    static const char *const keys[] = {"name", "id", "source", "started", "state", "exit_code", "signal", "directory"};
    struct buffer rows = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        html_append_field(&rows, summary, "/run", keys[i], NULL);
    html_append_field(&rows, summary, "/run", "version", "Recorded by jobmeter");
    html_append_field(&rows, summary, "/overhead", "cpu_seconds", "Its own CPU time");
    append_sheet(out, "Run", &rows);
}

static void append_system(struct buffer *out, const json_t *summary, const char *heading)
{
    struct buffer rows = {0};
    html_append_field(&rows, summary, "/nodes/0", "host", NULL);
    html_append_fields(&rows, summary, "/nodes/0/system");
    html_append_field(&rows, summary, "/nodes/0/drivers/nvidia", "version", "NVIDIA driver");
    html_append_field(&rows, summary, "/nodes/0/drivers/nvidia", "cuda_version", "CUDA");
    append_sheet(out, heading, &rows);
}

static void append_chosen(struct buffer *rows, const json_t *summary, const char *pointer,
                          const struct html_column *fields)
{
    for (const struct html_column *field = fields; field->path; field++)
        html_append_field(rows, summary, pointer, field->path, field->heading);
}

static void append_utilization(struct buffer *out, const json_t *summary)
{
    static const struct html_column fields[] = {
        {"primary_bottleneck", "Primary bottleneck"},
        {"avg_cpu_utilization", "Mean CPU use (%)"},
        {"peak_cpu", "Peak CPU use (%)"},
        {"avg_gpu_utilization", "Mean GPU use (%)"},
        {"peak_gpu", "Peak GPU use (%)"},
        {"avg_memory_utilization", "Mean memory use (%)"},
        {"peak_memory", "Peak memory use (%)"},
        {"utilization_balance", "Balance (0 to 1)"},
        {"resource_efficiency", "Efficiency (0 to 1)"},
        {NULL},
    };
    struct buffer rows = {0};
    append_chosen(&rows, summary, "/resource_utilization", fields);
    append_sheet(out, "Resource utilization", &rows);
}

static void append_round_statistics(struct buffer *out, const json_t *summary)
{
    static const char *const columns[] = {"mean", "deviation", "minimum", "maximum"};
    const char *key;
    json_t *spread, *statistics = json_object_get(summary, "round_statistics");
    if (json_int_at(statistics, "count", 0) < 2)
        return;
    buffer_add(out, "<section id=\"round_statistics\">\n<div class=\"table list\" "
                    "tabindex=\"0\"><table>\n<thead><tr><th>Each round</th>"
                    "<th class=\"number\">Mean</th><th class=\"number\">Deviation</th><th class=\"number\">Least</th>"
                    "<th class=\"number\">Most</th></tr></thead>\n<tbody>\n");
    json_object_foreach (statistics, key, spread) {
        if (isnan(json_number_at(spread, "mean")))
            continue;
        buffer_add(out, "<tr><td>");
        html_append_label(out, key);
        buffer_add(out, " ");
        html_append_trust(out, summary_figure(summary, "/round_statistics/%s/mean", key));
        buffer_add(out, "</td>");
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            html_append_between(out, "<td class=\"number\">",
                                field_quantity(summary, key, json_number_at(spread, columns[i])).text, "</td>");
        buffer_add(out, "</tr>\n");
    }
    buffer_add(out, "</tbody></table></div>\n</section>\n");
}

static void append_balance(struct buffer *out, const json_t *summary)
{
    static const struct html_column fields[] = {
        {"ranks", "Balance across ranks"},        {"gpus", "Balance across GPUs"},
        {"nodes", "Balance across nodes"},        {"rank_basis", "Measure of a rank's work"},
        {"gpu_basis", "Measure of a GPU's work"}, {NULL},
    };
    struct buffer rows = {0};
    append_chosen(&rows, summary, "/load_balance", fields);
    if (!rows.size)
        return;
    buffer_add(out, "<section id=\"balance\">\n<h2>Load balance</h2>\n");
    append_sheet(out, "Mean over maximum of the work; 1 is even", &rows);
    buffer_add(out, "</section>\n");
}

void html_append_details(struct buffer *out, const json_t *summary)
{
    bool is_one_node = count_of(summary, "nodes") <= 1;
    append_balance(out, summary);
    append_list(out, summary, "Regions", "/regions", region_columns);
    append_list(out, summary, "Counts", "/counts", count_columns);
    append_list(out, summary, "Rounds", "/rounds", round_columns);
    append_round_statistics(out, summary);
    append_gpus(out, summary);
    if (!is_one_node)
        append_list(out, summary, "Nodes", "/nodes", node_columns);
    if (count_of(summary, "ranks") > 1 && !is_log(summary))
        append_list(out, summary, "Ranks", "/ranks", rank_columns);
    append_list(out, summary, "Processes", "/programs", program_columns);
    append_list(out, summary, "Left running", "/left_running", left_running_columns);
    append_energy(out, summary);

    buffer_add(out, "<section id=\"metadata\">\n<h2>Metadata</h2>\n<div class=\"sheets\">\n");
    append_run(out, summary);
    append_tags(out, summary);
    append_object(out, summary, "Scheduler", "/run/scheduler");
    append_object(out, summary, count_of(summary, "ranks") <= 1 ? "Allocation" : "First rank's allocation",
                  "/ranks/0/allocation");
    if (!is_log(summary))
        append_system(out, summary, is_one_node ? "System" : "First node");
    buffer_add(out, "</div>\n<details>\n<summary>More figures</summary>\n<div class=\"sheets\">\n");
    append_object(out, summary, "Job", "/job");
    append_utilization(out, summary);
    append_object(out, summary, is_one_node ? "Machine" : "First node's machine", "/nodes/0/machine");
    buffer_add(out, "</div>\n</details>\n</section>\n");
}
