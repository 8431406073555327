#include "cli/fleet_table.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/worker.h"
#include "report/markup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define GAP 2
/* One worker's odd text must not widen every row. */
#define LONGEST_NAME 90
#define LONGEST_STATE 300
#define MIN_STATE (sizeof("degraded") - 1)
#define MIN_STATE_WITH_REASON 20

enum column {
    HOST,
    CPU,
    MEMORY,
    GPUS,
    GPU,
    VRAM,
    TEMP,
    POWER,
    NVLINK,
    STATE,
    COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = {"HOST",  ">CPU",  ">MEMORY", "GPUS",    ">GPU",
                                                   ">VRAM", ">TEMP", ">POWER",  ">NVLINK", "STATE"};

struct row {
    char *cells[COLUMN_COUNT];
};

static void shorten(char **text, size_t most_columns)
{
    if ((size_t)text_columns(*text) <= most_columns)
        return;
    char *start = xformat("%.*s...", (int)text_size_within_columns(*text, (int)(most_columns - strlen("..."))), *text);
    free(*text);
    *text = start;
}

static struct quantity whole(const json_t *worker, const char *key, const char *unit)
{
    return format_whole(json_number_at(worker, key), unit, "-");
}

static struct quantity share(const json_t *worker, const char *used_key, const char *total_key)
{
    struct quantity words = {"-"};
    double used = json_number_at(worker, used_key), total = json_number_at(worker, total_key);
    if (!isnan(used + total))
        snprintf(words.text, sizeof(words.text), "%.1f/%.0f GiB", used / GIB, total / GIB);
    return words;
}

static char *describe_gpus(const json_t *worker)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce "};
    const char *model = json_text_at(worker, "gpu_model", "GPU");
    int count = json_int_at(worker, "gpu_count", -1);
    for (size_t i = 0; i < COUNT_OF(brands); i++)
        model += text_starts_with(model, brands[i]) ? strlen(brands[i]) : 0;
    return count > 0 ? xformat("%dx %s", count, model) : xstrdup(count ? "-" : "none");
}

json_t *fleet_labels(const json_t *workers)
{
    json_t *is_shared = json_object(), *labels = json_array(), *worker;
    size_t index;
    json_array_foreach (workers, index, worker) {
        const char *host = json_text_at(worker, "host", "");
        json_put(is_shared, host, json_boolean(json_object_get(is_shared, host)));
    }
    json_array_foreach (workers, index, worker) {
        const char *host = json_text_at(worker, "host", "");
        json_array_append_new(labels, json_is_true(json_object_get(is_shared, host))
                                          ? json_textf("%s (%s)", host, json_text_at(worker, "address", ""))
                                          : json_text(host));
    }
    json_decref(is_shared);
    return labels;
}

static void fill_row(struct row *row, const char *label, const json_t *worker)
{
    const char *reason = json_text_at(worker, "reason", "");
    char *host = xstrdup(label), *gpus = describe_gpus(worker);
    char *state = xformat("%s%s%s", json_text_at(worker, "state", ""), *reason ? ": " : "", reason);
    const struct quantity figures[COLUMN_COUNT] = {
        [CPU] = whole(worker, "cpu_percent", "%"),
        [MEMORY] = share(worker, "memory_used_bytes", "memory_total_bytes"),
        [GPU] = whole(worker, "gpu_percent", "%"),
        [VRAM] = share(worker, "vram_used_bytes", "vram_total_bytes"),
        [TEMP] = whole(worker, "temperature_celsius", " C"),
        [POWER] = whole(worker, "power_watts", " W"),
        [NVLINK] = json_number_at(worker, "nvlink_gpus") == 0 ? (struct quantity){"no"}
                                                              : whole(worker, "nvlink_gpus", " GPUs"),
    };
    *row = (struct row){{[HOST] = host, [GPUS] = gpus, [STATE] = state}};
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        row->cells[i] = row->cells[i] ? row->cells[i] : xstrdup(figures[i].text);
        text_make_printable(row->cells[i]);
    }
    shorten(&row->cells[HOST], LONGEST_NAME);
    shorten(&row->cells[GPUS], LONGEST_NAME);
}

/* Gives up whole columns, since a figure that is cut reads as another. Returns the room that the state has. */
static size_t choose_columns(bool *is_hidden, const struct row *rows, size_t count, size_t most_columns)
{
    static const enum column spared_first[] = {GPUS, POWER, MEMORY, NVLINK, TEMP, CPU, VRAM, GPU};
    size_t widths[STATE], used = 0;
    for (size_t column = 0; column < STATE; column++) {
        size_t width = strlen(headings[column]) - (*headings[column] == '>');
        for (size_t i = 0; i < count; i++) {
            size_t cell_width = (size_t)text_columns(rows[i].cells[column]);
            width = cell_width > width ? cell_width : width;
        }
        used += widths[column] = width + GAP;
    }
    for (size_t i = 0; i < COUNT_OF(spared_first) && used + MIN_STATE > most_columns; i++) {
        is_hidden[spared_first[i]] = true;
        used -= widths[spared_first[i]];
    }
    return used + MIN_STATE > most_columns ? MIN_STATE : most_columns - used;
}

static const char **pick(const char **picked, const char *const *cells, const bool *is_hidden)
{
    size_t count = 0;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (!is_hidden[i])
            picked[count++] = cells[i];
    picked[count] = NULL;
    return picked;
}

void fleet_print_table(const json_t *workers, size_t most_rows, size_t most_columns)
{
    size_t count = json_array_size(workers) < most_rows ? json_array_size(workers) : most_rows;
    struct row *rows = xcalloc(count + 1, sizeof(*rows));
    json_t *labels = fleet_labels(workers);
    for (size_t i = 0; i < count; i++)
        fill_row(&rows[i], json_string_value(json_array_get(labels, i)), json_array_get(workers, i));
    json_decref(labels);
    bool is_hidden[COLUMN_COUNT] = {false};
    size_t room = choose_columns(is_hidden, rows, count, most_columns);
    const char *picked[COLUMN_COUNT + 1];
    struct table *table = table_new(pick(picked, headings, is_hidden));
    for (size_t i = 0; i < count; i++) {
        char *state = rows[i].cells[STATE];
        if ((size_t)text_columns(state) > room && room < MIN_STATE_WITH_REASON)
            state[strcspn(state, ":")] = '\0';
        shorten(&rows[i].cells[STATE], room < LONGEST_STATE ? room : LONGEST_STATE);
        table_add_row(table, pick(picked, (const char *const *)rows[i].cells, is_hidden));
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            free(rows[i].cells[column]);
    }
    table_print_and_free(table, stdout);
    free(rows);
}

static void append_field(struct buffer *out, const json_t *value)
{
    if (json_is_number(value)) {
        buffer_printf(out, "%.15g,", json_number_value(value));
        return;
    }
    char *text = xstrdup(json_is_string(value) ? json_string_value(value) : "");
    text_make_printable(text);
    csv_append_cell(out, text);
    free(text);
}

void fleet_print_csv(const json_t *workers, const char *time, bool with_headings)
{
    json_t *fields = worker_without_status("", "", "", ""), *worker, *unused;
    struct buffer out = {0};
    const char *key;
    size_t index;
    json_object_del(fields, "gpus");
    if (with_headings) {
        json_object_foreach (fields, key, unused)
            csv_append_cell(&out, key);
        buffer_add(&out, "time\n");
    }
    json_array_foreach (workers, index, worker) {
        json_object_foreach (fields, key, unused)
            append_field(&out, json_object_get(worker, key));
        buffer_printf(&out, "%s\n", time);
    }
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    json_decref(fields);
}

void fleet_append_count(struct buffer *out, const json_t *workers)
{
    const char *separator = ":";
    buffer_printf(out, "%zu worker%s", json_array_size(workers), PLURAL(json_array_size(workers)));
    for (const char *const *state = worker_states; *state; state++) {
        size_t index, count = 0;
        json_t *worker;
        json_array_foreach (workers, index, worker)
            count += text_equal(json_text_at(worker, "state", ""), *state);
        if (count) {
            buffer_printf(out, "%s %zu %s", separator, count, *state);
            separator = ",";
        }
    }
}
