/* Writes stats.json. It streams, one pass over the recording for each GPU and one for the machine. */
#include "analysis/gpu/device.h"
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

/* nvidia-smi prints this for a text that it does not know, so readers of these files expect it. */
#define UNKNOWN_TEXT "[N/A]"
#define LARGEST_INTERFACE_TABLE (4U << 20)

struct stats_writer {
    const struct node *node;
    FILE *out;
    size_t rows; /* It counts those of the list that is being written. */
    const struct gpu_record *gpu;
    int gpu_number;
    const char *root_folder; /* It names the recorded file system that is also /, and is NULL without one. */
    double root_percent;     /* It stands in where no such file system was recorded. */
    double sent_before, received_before;
    double seconds_before, busy_before;
};

void analyzer_read_traffic(struct analyzer_sampling *sampling, const char *procfs)
{
    struct buffer table = {0};
    char *path = xformat("%s/net/dev", procfs);
    file_read_all(path, LARGEST_INTERFACE_TABLE, &table);
    for (const char *line = buffer_text(&table); line; line = scan_next_line(line)) {
        const char *name = line + strspn(line, " "), *end = name + strcspn(name, ":\n"), *cursor = end + (*end == ':');
        uint64_t columns[9];
        if (scan_u64s(&cursor, columns, COUNT_OF(columns)) != COUNT_OF(columns))
            continue;
        struct interface_traffic *traffic = ARRAY_PUSH(sampling->traffic_before);
        *traffic = (struct interface_traffic){.sent_bytes = (double)columns[8], .received_bytes = (double)columns[0]};
        snprintf(traffic->name, sizeof(traffic->name), "%.*s", (int)(end - name), name);
    }
    free(path);
    buffer_free(&table);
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

static void write_row(struct stats_writer *writer, json_t *row, int indent)
{
    char *text = json_dumps(row, JSON_INDENT(4) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputs(writer->rows++ ? "," : "", writer->out);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        fprintf(writer->out, "\n%*s%s", indent, "", line);
    free(text);
    json_decref(row);
}

static void write_gpu_row(void *context, const struct rows *values, double seconds)
{
    static const char *const unread[] = {"gpu_serial", "display_active", "display_mode", "compute_mode"};
    struct stats_writer *writer = context;
    const struct gpu_record *record = writer->gpu;
    const char *gpu = record->id;
    const struct driver_record *driver = RECORD_GET(&writer->node->records, driver, record->sensor);
    double total = round(record->memory_total_bytes / MIB);
    double used = round(row_value(values, METRIC_GPU_MEMORY, gpu) / MIB);
    if (isnan(used) && isnan(row_value(values, METRIC_GPU_UTILIZATION, gpu)))
        return;
    json_t *row = new_row(writer->node, seconds);
    json_put_number(row, "index", writer->gpu_number);
    json_put_text(row, "name", text_or(record->name, UNKNOWN_TEXT));
    json_put_text(row, "uuid", text_or(record->uuid, gpu));
    json_put_text(row, "driver_version", text_or(driver->version, UNKNOWN_TEXT));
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
    write_row(writer, row, 12);
}

static json_t *machine_memory(double total, double used)
{
    return json_pack("{sososososososo}", "total", real(total), "used", real(used), "available", real(total - used),
                     "percent", tenths(100 * used / total), "total_gb", real(total / GIB), "used_gb", real(used / GIB),
                     "available_gb", real((total - used) / GIB));
}

static double root_percent(const struct stats_writer *writer, const struct rows *values)
{
    if (!writer->root_folder)
        return writer->root_percent;
    double used = row_value(values, METRIC_FILESYSTEM_USED, writer->root_folder);
    double percent = 100 * used / (used + row_value(values, METRIC_FILESYSTEM_FREE, writer->root_folder));
    return isnan(percent) ? writer->root_percent : percent;
}

static void write_system_row(void *context, const struct rows *values, double seconds)
{
    struct stats_writer *writer = context;
    const struct host_record *host = RECORD_ONLY(&writer->node->records, host);
    double total = host->memory_total_bytes, resident = row_value(values, METRIC_JOB_MEMORY, NULL);
    double busy = row_value(values, METRIC_CPU_BUSY, NULL);
    double share = (busy - writer->busy_before) / (seconds - writer->seconds_before) / host->cpu_count;
    writer->busy_before = busy;
    writer->seconds_before = seconds;

    json_t *row = new_row(writer->node, seconds);
    json_put(row, "memory", machine_memory(total, row_value(values, METRIC_MEMORY_USED, NULL)));
    json_put(row, "cpu_percent", tenths(share > 1 ? 100 : 100 * share));
    json_put(row, "disk_percent", tenths(root_percent(writer, values)));
    json_put(row, "proc_mem",
             json_pack("{sososo}", "rss", real(resident / MIB), "percent", real(100 * resident / total), "threads",
                       whole(row_value(values, METRIC_JOB_THREADS, NULL))));
    json_put(row, "network",
             json_pack("{soso}", "sent",
                       whole(writer->sent_before + fmax(row_value(values, METRIC_NETWORK_SENT, NULL), 0)), "recv",
                       whole(writer->received_before + fmax(row_value(values, METRIC_NETWORK_RECEIVED, NULL), 0))));
    write_row(writer, row, 8);
}

static void find_root(struct stats_writer *writer)
{
    struct stat root, folder;
    struct statvfs space;
    size_t cursor = 0;
    writer->root_percent = NAN;
    if (stat("/", &root) < 0 || statvfs("/", &space) < 0)
        return;
    double used = (double)(space.f_blocks - space.f_bfree);
    writer->root_percent = 100 * used / (used + (double)space.f_bavail);
    for (const struct series *series; (series = node_next_series(writer->node, METRIC_FILESYSTEM_USED, &cursor));)
        if (stat(series->entity, &folder) == 0 && folder.st_dev == root.st_dev)
            writer->root_folder = series->entity;
}

/* Sums over the interfaces that were recorded. A machine without any has had no traffic, unless the sensor failed. */
static void sum_traffic_before(struct stats_writer *writer, const struct analyzer_sampling *sampling)
{
    bool is_unread = RECORD_GET(&writer->node->records, sensor, "network")->exists;
    writer->sent_before = writer->received_before = is_unread ? NAN : 0;
    ARRAY_EACH (traffic, sampling->traffic_before) {
        if (!node_series(writer->node, METRIC_NETWORK_SENT, traffic->name))
            continue;
        writer->sent_before += traffic->sent_bytes;
        writer->received_before += traffic->received_bytes;
    }
}

static int write_stats(struct stats_writer *writer, double interval, struct error *err)
{
    int gpus = 0;
    fputs("{\n    \"gpu_stats\": {", writer->out);
    GPU_EACH (gpu, writer->node) {
        writer->gpu = gpu;
        writer->gpu_number = analyzer_gpu_number(writer->node, writer->gpu);
        writer->rows = 0;
        fprintf(writer->out, "%s\n        \"gpu%d\": [", gpus++ ? "," : "", writer->gpu_number);
        if (rows_replay(writer->node, interval, write_gpu_row, writer, err) < 0)
            return -1;
        fputs(writer->rows ? "\n        ]" : "]", writer->out);
    }
    fprintf(writer->out, "%s},\n    \"system_stats\": [", gpus ? "\n    " : "");
    writer->rows = 0;
    if (rows_replay(writer->node, interval, write_system_row, writer, err) < 0)
        return -1;
    fputs("\n    ]\n}\n", writer->out);
    return 0;
}

int analyzer_gpu_number(const struct node *node, const struct gpu_record *gpu)
{
    int number = -1;
    GPU_EACH (each, node) {
        int index = integer_or(each->index, 0);
        number = index > number ? index : number + 1;
        if (each == gpu)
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
    struct stats_writer writer = {node, output.stream};
    sum_traffic_before(&writer, sampling);
    find_root(&writer);
    if (write_stats(&writer, sampling->interval, err) == 0)
        return output_finish(&output, err);
    output_abandon(&output);
    return -1;
}
