/* Writes stats.json. It streams, one pass over the recording for each GPU and one for the machine. */
#include "analysis/gpu/figures.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/output.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/analyzer/analyzer.h"
#include "compat/analyzer/rows.h"
#include "model/records.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>

/* What nvidia-smi prints for a text that it does not know, and so what readers of these files expect. */
#define UNKNOWN_TEXT "[N/A]"
#define LARGEST_INTERFACE_TABLE (4U << 20)

struct writing {
    const struct node *node;
    FILE *out;
    size_t rows; /* In the list that is being written. */
    const char *gpu;
    const json_t *gpu_record;
    int gpu_number;
    const char *root_folder; /* The recorded file system that is also /, or NULL. */
    double root_percent;     /* Stands in where there is none. */
    double sent_before, received_before;
    double seconds_before, busy_before;
};

json_t *analyzer_traffic_since_boot(const char *procfs)
{
    json_t *traffic = json_object();
    struct buffer table = {0};
    char *path = xformat("%s/net/dev", procfs);
    file_read_all(path, LARGEST_INTERFACE_TABLE, &table);
    for (const char *line = buffer_text(&table); line; line = scan_next_line(line)) {
        const char *name = line + strspn(line, " "), *end = name + strcspn(name, ":\n"), *cursor = end + (*end == ':');
        uint64_t columns[9];
        char key[64];
        snprintf(key, sizeof(key), "%.*s", (int)(end - name), name);
        if (scan_u64s(&cursor, columns, COUNT_OF(columns)) == COUNT_OF(columns))
            json_put(traffic, key, json_pack("{sIsI}", "recv", (json_int_t)columns[0], "sent", (json_int_t)columns[8]));
    }
    free(path);
    buffer_free(&table);
    return traffic;
}

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *tenths(double value)
{
    return real(round(value * 10) / 10);
}

static json_t *whole(double value)
{
    return json_figure(round(value));
}

static json_t *new_row(const struct node *node, double seconds)
{
    double moment = node->started_unix + seconds;
    struct time_text date = clock_format_local(moment, "%Y-%m-%d %H:%M:%S");
    return json_pack("{so}", "timestamp", json_textf("%s.%06.0f", date.text, floor(fmod(moment, 1) * 1e6)));
}

static void write_row(struct writing *writing, json_t *row, int indent)
{
    char *text = json_dumps(row, JSON_INDENT(4) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputs(writing->rows++ ? "," : "", writing->out);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        fprintf(writing->out, "\n%*s%s", indent, "", line);
    free(text);
    json_decref(row);
}

static void write_gpu_row(void *context, const struct rows *values, double seconds)
{
    static const char *const unread[] = {"gpu_serial", "display_active", "display_mode", "compute_mode"};
    struct writing *writing = context;
    const char *gpu = writing->gpu;
    const json_t *record = writing->gpu_record;
    const json_t *driver = records_get(writing->node->records, RECORD_DRIVER, json_text_at(record, "sensor", ""));
    double total = round(json_number_at(record, "memory_total_bytes") / MIB);
    double used = round(row_value(values, METRIC_GPU_MEMORY, gpu) / MIB);
    if (isnan(used) && isnan(row_value(values, METRIC_GPU_UTILIZATION, gpu)))
        return;
    json_t *row = new_row(writing->node, seconds);
    json_put_number(row, "index", writing->gpu_number);
    json_put_text(row, "name", json_text_at(record, "name", UNKNOWN_TEXT));
    json_put_text(row, "uuid", json_text_at(record, "uuid", gpu));
    json_put_text(row, "driver_version", json_text_at(driver, "version", UNKNOWN_TEXT));
    for (size_t i = 0; i < COUNT_OF(unread); i++)
        json_put_text(row, unread[i], UNKNOWN_TEXT);
    json_put(row, "memory_total", whole(total));
    json_put(row, "memory_used", whole(used));
    json_put(row, "memory_free", whole(total - used));
    json_put(row, "utilization_gpu", real(row_value(values, METRIC_GPU_UTILIZATION, gpu)));
    json_put(row, "utilization_memory", real(row_value(values, METRIC_GPU_MEMORY_ACTIVITY, gpu)));
    json_put(row, "temperature", whole(row_value(values, METRIC_GPU_TEMPERATURE, gpu)));
    json_put(row, "power_draw", real(row_value(values, METRIC_GPU_POWER, gpu)));
    json_put(row, "power_limit", real(row_value(values, METRIC_GPU_POWER_LIMIT, gpu)));
    json_put(row, "fan_speed", json_null());
    json_put(row, "clocks_sm", real(row_value(values, METRIC_GPU_CLOCK, gpu) / 1e6));
    json_put_text(row, "pstate", UNKNOWN_TEXT);
    json_put(row, "memory_percentage", real(100 * used / total));
    write_row(writing, row, 12);
}

static json_t *machine_memory(double total, double used)
{
    return json_pack("{sososososososo}", "total", real(total), "used", real(used), "available", real(total - used),
                     "percent", tenths(100 * used / total), "total_gb", real(total / GIB), "used_gb", real(used / GIB),
                     "available_gb", real((total - used) / GIB));
}

static double root_percent(const struct writing *writing, const struct rows *values)
{
    if (!writing->root_folder)
        return writing->root_percent;
    double used = row_value(values, METRIC_FILESYSTEM_USED, writing->root_folder);
    double percent = 100 * used / (used + row_value(values, METRIC_FILESYSTEM_FREE, writing->root_folder));
    return isnan(percent) ? writing->root_percent : percent;
}

static void write_system_row(void *context, const struct rows *values, double seconds)
{
    struct writing *writing = context;
    const json_t *host = records_get(writing->node->records, RECORD_HOST, "");
    double total = json_number_at(host, "memory_total_bytes"), resident = row_value(values, METRIC_JOB_MEMORY, NULL);
    double busy = row_value(values, METRIC_CPU_BUSY, NULL);
    double share =
        (busy - writing->busy_before) / (seconds - writing->seconds_before) / json_number_at(host, "cpu_count");
    writing->busy_before = busy;
    writing->seconds_before = seconds;

    json_t *row = new_row(writing->node, seconds);
    json_put(row, "memory", machine_memory(total, row_value(values, METRIC_MEMORY_USED, NULL)));
    json_put(row, "cpu_percent", tenths(share > 1 ? 100 : 100 * share));
    json_put(row, "disk_percent", tenths(root_percent(writing, values)));
    json_put(row, "proc_mem",
             json_pack("{sososo}", "rss", real(resident / MIB), "percent", real(100 * resident / total), "threads",
                       whole(row_value(values, METRIC_JOB_THREADS, NULL))));
    json_put(row, "network",
             json_pack("{soso}", "sent",
                       whole(writing->sent_before + fmax(row_value(values, METRIC_NETWORK_SENT, NULL), 0)), "recv",
                       whole(writing->received_before + fmax(row_value(values, METRIC_NETWORK_RECEIVED, NULL), 0))));
    write_row(writing, row, 8);
}

static void find_root(struct writing *writing)
{
    struct stat root, folder;
    struct statvfs space;
    size_t cursor = 0;
    writing->root_percent = NAN;
    if (stat("/", &root) < 0 || statvfs("/", &space) < 0)
        return;
    double used = (double)(space.f_blocks - space.f_bfree);
    writing->root_percent = 100 * used / (used + (double)space.f_bavail);
    for (const struct series *series; (series = node_next_series(writing->node, METRIC_FILESYSTEM_USED, &cursor));)
        if (stat(series->entity, &folder) == 0 && folder.st_dev == root.st_dev)
            writing->root_folder = series->entity;
}

/* Over the interfaces that were recorded. Without any, the machine's traffic is that of none. */
static double traffic_before(const struct node *node, json_t *traffic, const char *way)
{
    double sum = records_get(node->records, RECORD_SENSOR, "network") ? NAN : 0;
    size_t cursor = 0;
    for (const struct series *series; (series = node_next_series(node, METRIC_NETWORK_SENT, &cursor));)
        sum += fmax(json_number_at(json_object_get(traffic, series->entity), way), 0);
    return sum;
}

static int write_stats(struct writing *writing, double interval, struct error *err)
{
    void *cursor = NULL;
    int gpus = 0;
    fputs("{\n    \"gpu_stats\": {", writing->out);
    while ((writing->gpu = gpu_next(writing->node, &cursor, &writing->gpu_record))) {
        writing->gpu_number = analyzer_gpu_number(writing->node, writing->gpu);
        writing->rows = 0;
        fprintf(writing->out, "%s\n        \"gpu%d\": [", gpus++ ? "," : "", writing->gpu_number);
        if (rows_replay(writing->node, interval, write_gpu_row, writing, err) < 0)
            return -1;
        fputs(writing->rows ? "\n        ]" : "]", writing->out);
    }
    fprintf(writing->out, "%s},\n    \"system_stats\": [", gpus ? "\n    " : "");
    writing->rows = 0;
    if (rows_replay(writing->node, interval, write_system_row, writing, err) < 0)
        return -1;
    fputs("\n    ]\n}\n", writing->out);
    return 0;
}

int analyzer_gpu_number(const struct node *node, const char *gpu)
{
    void *cursor = NULL;
    const json_t *record;
    int number = -1;
    for (const char *each; (each = gpu_next(node, &cursor, &record));) {
        int index = json_int_at(record, "index", 0);
        number = index > number ? index : number + 1;
        if (text_equal(each, gpu))
            break;
    }
    return number;
}

int analyzer_stats_save(const struct node *node, const struct analyzer_sampling *sampling, const char *path,
                        struct error *err)
{
    struct output output;
    if (output_open(&output, path, err) < 0)
        return -1;
    struct writing writing = {node, output.stream,
                              .sent_before = traffic_before(node, sampling->traffic_before, "sent"),
                              .received_before = traffic_before(node, sampling->traffic_before, "recv")};
    find_root(&writing);
    if (write_stats(&writing, sampling->interval, err) == 0)
        return output_finish(&output, err);
    output_abandon(&output);
    return -1;
}
