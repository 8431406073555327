/* Reads stats.json. jansson parses one row at a time, so that a month's file takes no more memory than a minute's. */
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/analyzer/analyzer.h"
#include "model/records.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define LARGEST_ROW_BYTES 65536
#define MAX_GPUS 256
#define DEFAULT_INTERVAL 3.0

static const struct stats_field {
    const char *path;
    enum metric_id metric;
    double scale;
} gpu_fields[] = {
    {"utilization_gpu", METRIC_GPU_UTILIZATION, 1}, {"utilization_memory", METRIC_GPU_MEMORY_ACTIVITY, 1},
    {"memory_used", METRIC_GPU_MEMORY, MIB},        {"power_draw", METRIC_GPU_POWER, 1},
    {"power_limit", METRIC_GPU_POWER_LIMIT, 1},     {"temperature", METRIC_GPU_TEMPERATURE, 1},
    {"clocks_sm", METRIC_GPU_CLOCK, 1e6},
};

struct traffic {
    double latest, total;
};

struct reading {
    const char *name;
    FILE *file;
    struct error *err;
    long line;
    size_t allowance; /* Of the value that jansson is reading. */

    sample_visitor *visit;
    void *context;
    json_t *records;
    double origin;
    size_t rows, most_rows, lists; /* Rows of this list, and of the longest. */
    double row_seconds, interval;
    struct traffic sent, received;
};

static int peek(struct reading *reading)
{
    int c;
    while (isspace(c = getc_unlocked(reading->file)))
        reading->line += c == '\n';
    return ungetc(c, reading->file);
}

static bool take(struct reading *reading, int wanted)
{
    return peek(reading) == wanted && getc_unlocked(reading->file);
}

static int refuse(struct reading *reading, const char *why)
{
    if (ferror(reading->file))
        return error_from_errno(reading->err, "cannot read %s", reading->name);
    if (feof(reading->file))
        return error_set(reading->err, "%s is cut off in line %ld", reading->name, reading->line);
    return error_set(reading->err, "%s, line %ld: not workload-analyzer's stats: %s", reading->name, reading->line,
                     why);
}

/* A byte at a time, since jansson would keep what it reads beyond the value's end. */
static size_t feed(void *buffer, size_t size, void *context)
{
    struct reading *reading = context;
    int c = size && reading->allowance ? getc_unlocked(reading->file) : EOF;
    if (c == EOF)
        return 0;
    reading->allowance--;
    reading->line += c == '\n';
    *(char *)buffer = (char)c;
    return 1;
}

/* A string or an object, as `opening` says. */
static json_t *read_value(struct reading *reading, int opening)
{
    json_error_t problem;
    if (peek(reading) != opening) {
        refuse(reading, opening == '"' ? "a name is missing" : "a row is no object");
        return NULL;
    }
    reading->allowance = LARGEST_ROW_BYTES;
    json_t *value = json_load_callback(feed, reading, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    if (!value)
        refuse(reading, reading->allowance ? problem.text : "a row is far too large");
    return value;
}

static double unix_time_of(const char *text)
{
    static const char *const forms[] = {"%Y-%m-%d %H:%M:%S", CLOCK_ISO_FORMAT, "%Y/%m/%d %H:%M:%S"};
    double time = NAN;
    for (size_t i = 0; i < COUNT_OF(forms) && isnan(time); i++)
        time = clock_parse_local(text, forms[i]);
    return time;
}

static void give(const struct reading *reading, enum metric_id metric, const char *entity, double value)
{
    if (value >= 0 && value < 1e30 && reading->visit)
        reading->visit(reading->context, reading->row_seconds, metric, entity, value);
}

static void take_gpu_row(struct reading *reading, const json_t *row, const char *key)
{
    const char *uuid = json_text_at(row, "uuid", "");
    const char *entity = text_starts_with(uuid, "GPU-") && strlen(uuid) < 80 ? uuid : key;
    if (reading->rows == 0) {
        json_t *record = records_add(reading->records, RECORD_GPU, entity);
        json_put_number(record, "index", json_int_at(row, "index", (int)reading->lists - 1));
        json_put_text(record, "name", json_text_at(row, "name", NULL));
        json_put_text(record, "sensor", "nvidia-smi");
        json_put_number(record, "memory_total_bytes", json_number_at(row, "memory_total") * MIB);
        json_put(record, "visible", json_true());
        json_put(record, "uuid_unknown", json_boolean(entity == key));
        json_put_text(records_add(reading->records, RECORD_DRIVER, "nvidia"), "version",
                      json_text_at(row, "driver_version", NULL));
    }
    for (size_t i = 0; i < COUNT_OF(gpu_fields) && records_get(reading->records, RECORD_GPU, entity); i++)
        give(reading, gpu_fields[i].metric, entity, json_number_at(row, gpu_fields[i].path) * gpu_fields[i].scale);
}

static void count_traffic(struct reading *reading, struct traffic *traffic, enum metric_id metric, double since_boot)
{
    if (isnan(since_boot))
        return;
    traffic->total += fmax(since_boot - traffic->latest, 0);
    traffic->latest = since_boot;
    give(reading, metric, "all", traffic->total);
}

/* proc_mem is left out: it describes workload-analyzer itself. So is the first cpu_percent, which covers no time. */
static void take_system_row(struct reading *reading, const json_t *row)
{
    double total = json_number_at(row, "memory/total");
    if (reading->rows == 0)
        json_put_number(records_add(reading->records, RECORD_HOST, ""), "memory_total_bytes", total);
    else
        give(reading, METRIC_CPU_USE, "", json_number_at(row, "cpu_percent"));
    give(reading, METRIC_MEMORY_USED, "", total - json_number_at(row, "memory/available"));
    count_traffic(reading, &reading->sent, METRIC_NETWORK_SENT, json_number_at(row, "network/sent"));
    count_traffic(reading, &reading->received, METRIC_NETWORK_RECEIVED, json_number_at(row, "network/recv"));
}

static int take_row(struct reading *reading, const json_t *row, const char *gpu)
{
    double time = unix_time_of(json_text_at(row, "timestamp", ""));
    if (isnan(time))
        return refuse(reading, "a row has no timestamp such as 2026-03-01 12:00:00");
    if (json_is_string(json_at(row, gpu ? "memory_used" : "cpu_percent")))
        return refuse(reading, "its numbers are in quotes");
    if (isnan(reading->origin))
        reading->origin = time;
    double seconds = fmax(round((time - reading->origin) * 1e6) / 1e6, 0);
    if (reading->rows && reading->rows < 4)
        reading->interval = fmax(reading->interval, seconds - reading->row_seconds);
    reading->row_seconds = seconds;
    if (gpu)
        take_gpu_row(reading, row, gpu);
    else
        take_system_row(reading, row);
    if (++reading->rows > reading->most_rows)
        reading->most_rows = reading->rows;
    return 0;
}

static int read_rows(struct reading *reading, const char *gpu)
{
    reading->rows = 0;
    if (++reading->lists > MAX_GPUS)
        return refuse(reading, "it names too many GPUs");
    if (!take(reading, '['))
        return refuse(reading, "a list of rows is missing");
    for (bool has_more = peek(reading) != ']'; has_more; has_more = take(reading, ',')) {
        json_t *row = read_value(reading, '{');
        int status = row ? take_row(reading, row, gpu) : -1;
        json_decref(row);
        if (status < 0)
            return -1;
    }
    return take(reading, ']') ? 0 : refuse(reading, "a list does not end");
}

static int read_members(struct reading *reading, int (*read_member)(struct reading *, const char *key))
{
    if (!take(reading, '{'))
        return refuse(reading, "an object is missing");
    for (bool has_more = peek(reading) != '}'; has_more; has_more = take(reading, ',')) {
        json_t *key = read_value(reading, '"');
        if (!key)
            return -1;
        int status =
            take(reading, ':') ? read_member(reading, json_string_value(key)) : refuse(reading, "a colon is missing");
        json_decref(key);
        if (status < 0)
            return -1;
    }
    return take(reading, '}') ? 0 : refuse(reading, "an object does not end");
}

static int read_part(struct reading *reading, const char *key)
{
    if (text_equal(key, "gpu_stats"))
        return read_members(reading, read_rows);
    return text_equal(key, "system_stats") ? read_rows(reading, NULL) : refuse(reading, "it has an unknown part");
}

static int read_stats(struct reading *reading)
{
    reading->line = 1;
    reading->origin = reading->sent.latest = reading->received.latest = NAN;
    if (read_members(reading, read_part) < 0)
        return -1;
    if (peek(reading) != EOF)
        return refuse(reading, "something follows them");
    return reading->most_rows ? 0 : error_set(reading->err, "%s holds no samples", reading->name);
}

bool analyzer_stats_begins(const char *start)
{
    start += strspn(start, " \t\r\n");
    const char *key = *start == '{' ? start + 1 + strspn(start + 1, " \t\r\n") : "";
    return text_starts_with(key, "\"gpu_stats\"") || text_starts_with(key, "\"system_stats\"");
}

static void add_value(void *context, double seconds, enum metric_id metric, const char *entity, double value)
{
    struct node *node = context;
    struct series *series = (struct series *)node_series(node, metric, entity);
    series = series ? series : node_add_series(node, metric, entity);
    /* The CPU's use is a mean since the row before. The other levels are of a moment. */
    if (metric_table[metric].kind == METRIC_GAUGE && metric != METRIC_CPU_USE)
        series_add_moment(series, seconds, value);
    else
        series_add(series, seconds, value);
    node->seconds = fmax(node->seconds, seconds);
}

static node_replayer analyzer_stats_replay;

int analyzer_stats_load(struct run *run, const char *path, FILE *file, struct error *err)
{
    struct node *node = run_add_node(run, text_basename(path), path);
    /* Series must know the interval before their first value, so the file is read twice. */
    struct reading trial = {path, file, err, .records = node->records};
    if (read_stats(&trial) < 0)
        return -1;
    if (fseek(file, 0, SEEK_SET) < 0)
        return error_from_errno(err, "cannot read %s", path);
    node->source = "workload-analyzer file";
    node->replay = analyzer_stats_replay;
    node->interval = trial.interval > 0 ? fmax(trial.interval, 1) : DEFAULT_INTERVAL;
    node->started_unix = trial.origin;
    node->samples = trial.most_rows;
    json_put_text(records_add(node->records, RECORD_RUN, ""), "name", text_basename(path));
    int status =
        read_stats(&(struct reading){path, file, err, .visit = add_value, .context = node, .records = node->records});
    ARRAY_EACH (series, node->series)
        series_end_moments(*series);
    bridge_node(node);
    return status;
}

static int analyzer_stats_replay(const struct node *node, sample_visitor *visit, void *context, struct error *err)
{
    struct reading reading = {node->path, fopen(node->path, "re"), err, .visit = visit, .context = context};
    if (!reading.file)
        return error_from_errno(err, "cannot read %s", node->path);
    reading.records = json_object();
    int status = read_stats(&reading);
    json_decref(reading.records);
    fclose(reading.file);
    return status;
}
