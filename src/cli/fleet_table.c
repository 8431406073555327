#include "cli/fleet_table.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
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

static struct quantity used_of_total(double used, double total)
{
    struct quantity words = {"-"};
    if (!isnan(used + total))
        snprintf(words.text, sizeof(words.text), "%.1f/%.0f GiB", used / GIB, total / GIB);
    return words;
}

static char *describe_gpus(const struct worker_row *worker)
{
    const char *model = gpu_short_name(text_or(worker->gpu_model, "GPU"));
    model += text_starts_with(model, "GeForce ") ? strlen("GeForce ") : 0;
    return worker->gpu_count > 0 ? xformat("%.0fx %s", worker->gpu_count, model)
                                 : xstrdup(worker->gpu_count == 0 ? "none" : "-");
}

void host_labels_add(struct host_labels *labels, const char *host)
{
    text_index_add(text_index_find(&labels->seen, host, NULL) ? &labels->shared : &labels->seen, host, 0);
}

char *host_label(const struct host_labels *labels, const char *host, const char *address)
{
    return text_index_find(&labels->shared, host, NULL) ? xformat("%s (%s)", host, address) : xstrdup(host);
}

void host_labels_free(struct host_labels *labels)
{
    text_index_free(&labels->seen);
    text_index_free(&labels->shared);
}

static void fill_row(struct row *row, const struct host_labels *labels, const struct worker_row *worker)
{
    const char *reason = text_or(worker->reason, "");
    char *host = host_label(labels, worker->host, worker->address), *gpus = describe_gpus(worker);
    char *state = xformat("%s%s%s", worker_state_name(worker->state), *reason ? ": " : "", reason);
    const struct quantity figures[COLUMN_COUNT] = {
        [CPU] = format_whole(worker->cpu_percent, "%", "-"),
        [MEMORY] = used_of_total(worker->memory_used_bytes, worker->memory_total_bytes),
        [GPU] = format_whole(worker->gpu_percent, "%", "-"),
        [VRAM] = used_of_total(worker->vram_used_bytes, worker->vram_total_bytes),
        [TEMP] = format_whole(worker->temperature_celsius, " C", "-"),
        [POWER] = format_whole(worker->power_watts, " W", "-"),
        [NVLINK] = worker->nvlink_gpus == 0 ? (struct quantity){"no"} : format_whole(worker->nvlink_gpus, " GPUs", "-"),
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
    static const enum column dropped_first[] = {GPUS, POWER, MEMORY, NVLINK, TEMP, CPU, VRAM, GPU};
    size_t widths[STATE], used = 0;
    for (size_t column = 0; column < STATE; column++) {
        size_t width = strlen(headings[column]) - (*headings[column] == '>');
        for (size_t i = 0; i < count; i++) {
            size_t cell_width = (size_t)text_columns(rows[i].cells[column]);
            width = cell_width > width ? cell_width : width;
        }
        used += widths[column] = width + GAP;
    }
    for (size_t i = 0; i < COUNT_OF(dropped_first) && used + MIN_STATE > most_columns; i++) {
        is_hidden[dropped_first[i]] = true;
        used -= widths[dropped_first[i]];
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

void fleet_print_table(const struct selected_workers *workers, size_t most_rows, size_t most_columns)
{
    size_t count = workers->count < most_rows ? workers->count : most_rows;
    struct row *rows = xcalloc(count + 1, sizeof(*rows));
    struct host_labels labels = {0};
    ARRAY_EACH (worker, *workers)
        host_labels_add(&labels, (*worker)->row.host);
    for (size_t i = 0; i < count; i++)
        fill_row(&rows[i], &labels, &workers->items[i]->row);
    host_labels_free(&labels);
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

static void append_field(struct buffer *out, const struct worker_row *row, const struct field *field)
{
    struct value value = {field, (void *)row};
    if (field->kind == FIELD_NUMBER && value_is_known(value)) {
        buffer_printf(out, "%.15g,", value_figure(value).value);
        return;
    }
    char *text = xstrdup(!value_is_known(value)        ? ""
                         : field->kind == FIELD_CHOICE ? worker_state_name(row->state)
                                                       : *(char **)value_address(value));
    text_make_printable(text);
    csv_append_cell(out, text);
    free(text);
}

void fleet_print_csv(const struct selected_workers *workers, const char *time, bool with_headings)
{
    struct buffer out = {0};
    if (with_headings) {
        FIELD_EACH (field, worker_row_type())
            csv_append_cell(&out, field->name);
        buffer_add(&out, "time\n");
    }
    ARRAY_EACH (worker, *workers) {
        FIELD_EACH (field, worker_row_type())
            append_field(&out, &(*worker)->row, field);
        buffer_printf(&out, "%s\n", time);
    }
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}

void fleet_append_count(struct buffer *out, const struct selected_workers *workers)
{
    const char *separator = ":";
    size_t counts[WORKER_STATE_UNKNOWN + 1] = {0};
    ARRAY_EACH (worker, *workers)
        counts[(*worker)->row.state]++;
    buffer_printf(out, "%zu worker%s", workers->count, PLURAL(workers->count));
    for (enum worker_state state = 0; state < WORKER_STATE_UNKNOWN; state++) {
        if (counts[state]) {
            buffer_printf(out, "%s %zu %s", separator, counts[state], worker_state_name(state));
            separator = ",";
        }
    }
}
