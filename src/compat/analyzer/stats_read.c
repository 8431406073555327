/* Reads stats.json. jansson parses one row at a time, so that a month's file takes no more memory than a minute's. */
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/analyzer/analyzer.h"
#include "model/names.h"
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

struct stats_reader {
    const char *name;
    FILE *file;
    struct error *err;
    long line;
    size_t allowance; /* The value that jansson is reading may take this many more bytes. */

    sample_visitor *visit;
    void *context;
    struct records *records;
    double origin;
    size_t rows, most_rows, lists; /* The first two count the rows of this list and of the longest. */
    double row_seconds, interval;
    struct traffic sent, received;
};

static int peek(struct stats_reader *reader)
{
    int c;
    while (isspace(c = getc_unlocked(reader->file)))
        reader->line += c == '\n';
    return ungetc(c, reader->file);
}

static bool take(struct stats_reader *reader, int wanted)
{
    return peek(reader) == wanted && getc_unlocked(reader->file);
}

static int refuse(struct stats_reader *reader, const char *why)
{
    if (ferror(reader->file))
        return error_from_errno(reader->err, "cannot read %s", reader->name);
    if (feof(reader->file))
        return error_set(reader->err, "%s is cut off in line %ld", reader->name, reader->line);
    return error_set(reader->err, "%s, line %ld: not workload-analyzer's stats: %s", reader->name, reader->line, why);
}

/* Gives one byte at a time, since jansson would keep what it reads beyond the value's end. */
static size_t feed(void *buffer, size_t size, void *context)
{
    struct stats_reader *reader = context;
    int c = size && reader->allowance ? getc_unlocked(reader->file) : EOF;
    if (c == EOF)
        return 0;
    reader->allowance--;
    reader->line += c == '\n';
    *(char *)buffer = (char)c;
    return 1;
}

/* Reads a string or an object, as `opening` says. */
static json_t *read_value(struct stats_reader *reader, int opening)
{
    json_error_t problem;
    if (peek(reader) != opening) {
        refuse(reader, opening == '"' ? "a name is missing" : "a row is no object");
        return NULL;
    }
    reader->allowance = LARGEST_ROW_BYTES;
    json_t *value = json_load_callback(feed, reader, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    if (!value)
        refuse(reader, reader->allowance ? problem.text : "a row is far too large");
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

static void give(const struct stats_reader *reader, enum metric_id metric, const char *entity, double value)
{
    if (value >= 0 && value < 1e30 && reader->visit)
        reader->visit(reader->context, reader->row_seconds, metric, entity, value);
}

static void take_gpu_row(struct stats_reader *reader, const json_t *row, const char *key)
{
    const char *uuid = json_text_at(row, "uuid", "");
    const char *entity = text_starts_with(uuid, "GPU-") && strlen(uuid) < 80 ? uuid : key;
    if (reader->rows == 0) {
        struct gpu_record *gpu = RECORD_PUT(reader->records, gpu, entity);
        gpu->index = json_int_at(row, "index", (int)reader->lists - 1);
        text_set(&gpu->name, json_text_at(row, "name", NULL));
        text_set(&gpu->sensor, "nvidia-smi");
        gpu->memory_total_bytes = json_number_at(row, "memory_total") * MIB;
        gpu->visible = true;
        gpu->uuid_unknown = entity == key;
        text_set(&RECORD_PUT(reader->records, driver, SENSOR_NAME_NVIDIA)->version,
                 json_text_at(row, "driver_version", NULL));
    }
    for (size_t i = 0; i < COUNT_OF(gpu_fields) && RECORD_GET(reader->records, gpu, entity)->exists; i++)
        give(reader, gpu_fields[i].metric, entity, json_number_at(row, gpu_fields[i].path) * gpu_fields[i].scale);
}

static void count_traffic(struct stats_reader *reader, struct traffic *traffic, enum metric_id metric,
                          double since_boot)
{
    if (isnan(since_boot))
        return;
    traffic->total += fmax(since_boot - traffic->latest, 0);
    traffic->latest = since_boot;
    give(reader, metric, "all", traffic->total);
}

/* proc_mem is left out: it describes workload-analyzer itself. So is the first cpu_percent, which covers no time. */
static void take_system_row(struct stats_reader *reader, const json_t *row)
{
    double total = json_number_at(row, "memory/total");
    if (reader->rows == 0)
        RECORD_PUT(reader->records, host, "")->memory_total_bytes = total;
    else
        give(reader, METRIC_CPU_USE, "", json_number_at(row, "cpu_percent"));
    give(reader, METRIC_MEMORY_USED, "", total - json_number_at(row, "memory/available"));
    count_traffic(reader, &reader->sent, METRIC_NETWORK_SENT, json_number_at(row, "network/sent"));
    count_traffic(reader, &reader->received, METRIC_NETWORK_RECEIVED, json_number_at(row, "network/recv"));
}

static int take_row(struct stats_reader *reader, const json_t *row, const char *gpu)
{
    double time = unix_time_of(json_text_at(row, "timestamp", ""));
    if (isnan(time))
        return refuse(reader, "a row has no timestamp such as 2026-03-01 12:00:00");
    if (json_is_string(json_at(row, gpu ? "memory_used" : "cpu_percent")))
        return refuse(reader, "its numbers are in quotes");
    if (isnan(reader->origin))
        reader->origin = time;
    double seconds = fmax(round((time - reader->origin) * 1e6) / 1e6, 0);
    if (reader->rows && reader->rows < 4)
        reader->interval = fmax(reader->interval, seconds - reader->row_seconds);
    reader->row_seconds = seconds;
    if (gpu)
        take_gpu_row(reader, row, gpu);
    else
        take_system_row(reader, row);
    if (++reader->rows > reader->most_rows)
        reader->most_rows = reader->rows;
    return 0;
}

static int read_rows(struct stats_reader *reader, const char *gpu)
{
    reader->rows = 0;
    if (++reader->lists > MAX_GPUS)
        return refuse(reader, "it names too many GPUs");
    if (!take(reader, '['))
        return refuse(reader, "a list of rows is missing");
    for (bool has_more = peek(reader) != ']'; has_more; has_more = take(reader, ',')) {
        json_t *row = read_value(reader, '{');
        int status = row ? take_row(reader, row, gpu) : -1;
        json_decref(row);
        if (status < 0)
            return -1;
    }
    return take(reader, ']') ? 0 : refuse(reader, "a list does not end");
}

static int read_members(struct stats_reader *reader, int (*read_member)(struct stats_reader *, const char *key))
{
    if (!take(reader, '{'))
        return refuse(reader, "an object is missing");
    for (bool has_more = peek(reader) != '}'; has_more; has_more = take(reader, ',')) {
        json_t *key = read_value(reader, '"');
        if (!key)
            return -1;
        int status =
            take(reader, ':') ? read_member(reader, json_string_value(key)) : refuse(reader, "a colon is missing");
        json_decref(key);
        if (status < 0)
            return -1;
    }
    return take(reader, '}') ? 0 : refuse(reader, "an object does not end");
}

static int read_part(struct stats_reader *reader, const char *key)
{
    if (text_equal(key, "gpu_stats"))
        return read_members(reader, read_rows);
    return text_equal(key, "system_stats") ? read_rows(reader, NULL) : refuse(reader, "it has an unknown part");
}

static int read_stats(struct stats_reader *reader)
{
    reader->line = 1;
    reader->origin = reader->sent.latest = reader->received.latest = NAN;
    if (read_members(reader, read_part) < 0)
        return -1;
    if (peek(reader) != EOF)
        return refuse(reader, "something follows them");
    return reader->most_rows ? 0 : error_set(reader->err, "%s holds no samples", reader->name);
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
    struct stats_reader first_pass = {path, file, err, .records = &node->records};
    if (read_stats(&first_pass) < 0)
        return -1;
    if (fseek(file, 0, SEEK_SET) < 0)
        return error_from_errno(err, "cannot read %s", path);
    node->source = SOURCE_ANALYZER;
    node->replay = analyzer_stats_replay;
    node->interval = first_pass.interval > 0 ? fmax(first_pass.interval, 1) : DEFAULT_INTERVAL;
    node->started_unix = first_pass.origin;
    node->samples = first_pass.most_rows;
    text_set(&RECORD_PUT(&node->records, run, "")->name, text_basename(path));
    int status = read_stats(
        &(struct stats_reader){path, file, err, .visit = add_value, .context = node, .records = &node->records});
    ARRAY_EACH (series, node->series)
        series_end_moments(*series);
    records_round(&node->records);
    return status;
}

static int analyzer_stats_replay(const struct node *node, sample_visitor *visit, void *context, struct error *err)
{
    struct stats_reader reader = {node->path, fopen(node->path, "re"), err, .visit = visit, .context = context};
    if (!reader.file)
        return error_from_errno(err, "cannot read %s", node->path);
    struct records records = {0};
    reader.records = &records;
    int status = read_stats(&reader);
    records_free(&records);
    fclose(reader.file);
    return status;
}
