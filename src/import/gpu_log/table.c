/* The form of nvidia-smi --query-gpu, of dmon and of people's own scripts: rows among titles, headers and other output.
 */
#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/labels.h"
#include "import/gpu_log/table_plain.h"
#include "import/gpu_log/table_row.h"

#include <ctype.h>
#include <string.h>

#define DMON_DEFAULT_SECONDS 1.0

struct table {
    bool has_started;
    struct log_layout layout;
    struct log_layout next_layout; /* From a line that counts as a header only once a row fits it. */
    struct buffer header;          /* The line that last looked like one. */
    bool takes_titles;             /* Words alone, such as "GPU utilization", may name its one column. */
    bool is_above_header;
    bool is_in_other_table;

    struct table_line line;
    struct plain_table plain; /* It is planned once a row has shown the layout to be right. */
    bool is_planned;
    size_t groups_left; /* The current row has not given these yet. */
    bool follows_header;
    struct buffer other_line; /* The last that was neither a row nor a header. */
    char last_cell[64];
    struct log_label first_label;

    struct flaw words;     /* Lines with enough cells, which are not numbers. */
    struct flaw overruled; /* Names in a header that --columns contradicts. */
    double most_use;
    long fractional_use_line;
};

static bool has_given_columns(const struct log_rows *rows)
{
    return rows->file->options->columns != NULL;
}

static void note_contradictions(struct log_rows *rows, const struct log_layout *header)
{
    struct table *table = rows->state;
    for (size_t i = 0; header->columns.count == table->layout.columns.count && i < header->columns.count; i++) {
        const struct log_column *named = &header->columns.items[i], *given = &table->layout.columns.items[i];
        if (named->field < LOG_FIELD_COUNT && given->field < LOG_FIELD_COUNT && named->field != given->field)
            flaw_note(&table->overruled, rows->line, "'%s' is read as %s", named->name, given->name);
    }
}

/* nvidia-smi's names have a point, as in power.draw. */
static bool is_title(const struct log_layout *layout)
{
    return layout->columns.count == 1 && !strchr(layout->columns.items->name, '.');
}

static bool take_header(struct log_rows *rows, const char *line)
{
    struct table *table = rows->state;
    /* What adds a time to each row adds one to the header too. */
    log_take_time(&(struct log_clock){.month_comes_first = true}, &line);
    if (!table->header.size || !text_equal(line, buffer_text(&table->header))) {
        struct log_layout header = {0};
        if (!layout_from_header(&header, line) || (is_title(&header) && !table->takes_titles)) {
            layout_free(&header);
            return false;
        }
        layout_free(&table->next_layout);
        table->next_layout = header;
        if (has_given_columns(rows)) {
            note_contradictions(rows, &table->next_layout);
            layout_free(&table->next_layout);
        }
        buffer_truncate(&table->header, 0);
        buffer_add(&table->header, line);
    }
    table->follows_header = true;
    table->is_above_header = table->is_in_other_table = false;
    return true;
}

static bool is_drivers_error(const char *line)
{
    static const char *const starts[] = {"Unable to determine the device handle", "NVIDIA-SMI has failed",
                                         "Failed to initialize NVML", "No devices were found"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(line, starts[i]))
            return true;
    return false;
}

static void take_other_line(struct log_rows *rows, const char *line)
{
    struct table *table = rows->state;
    /* A loop that prints the same line each time marks its turns as a header does. */
    if (text_equal(line, buffer_text(&table->other_line))) {
        table->follows_header = true;
        return;
    }
    if (log_rows_note_other_line(rows, line) || take_header(rows, line))
        return;
    if (text_starts_with(line, "pid,") || strstr(line, " pid,") || strstr(line, " pid ")) {
        table->is_in_other_table = true;
        return;
    }
    buffer_truncate(&table->other_line, 0);
    buffer_add(&table->other_line, line);
}

static void note_broken_row(struct log_rows *rows, struct flaw *flaw)
{
    const struct table *table = rows->state;
    const struct table_line *line = &table->line;
    if (line->has_enough_cells)
        flaw_note(flaw, rows->line, "'%.*s' %s", TEXT_AT_MOST(60, line->cell), line->problem);
    else
        flaw_note(flaw, rows->line, "it has %zu cell%s, but %s names %zu", line->cells.count, PLURAL(line->cells.count),
                  has_given_columns(rows) ? "--columns" : "the header", table->layout.columns.count);
}

/* nvidia-smi ends every line, but editors may not. A last cell is cut if it has less after its whole number than the
 * one above ("56.1" under "56.12 W"), or where that has nothing there, if it is shorter. */
static bool last_cell_is_cut(const struct table *table)
{
    size_t last = table->layout.columns.count - 1;
    if (table->line.cells.count > last + 1 || table->layout.columns.items[last].field > LOG_FIELD_COUNT)
        return false;
    const char *cell = table->line.cells.items[last], *above = table->last_cell;
    size_t digits = strspn(cell, "0123456789"), digits_above = strspn(above, "0123456789");
    if (!digits_above)
        return strlen(cell) < strlen(above) && text_starts_with(above, cell);
    return above[digits_above] ? strlen(cell + digits) < strlen(above + digits_above) : strlen(cell) < digits_above;
}

static bool is_cut_off(const struct log_rows *rows, const char *line, enum line_kind kind)
{
    const struct table *table = rows->state;
    const struct line_reader *lines = rows->file->lines;
    if (line_reader_line_follows_zeros(lines) && kind != LINE_OTHER &&
        (kind != LINE_ROW || (!table->line.start && log_is_reading(table->layout.columns.items->field))))
        return true;
    if (line_reader_line_was_ended(lines))
        return false;
    if (kind == LINE_ROW)
        return line_reader_was_truncated(lines) || last_cell_is_cut(table);
    return !table->line.has_enough_cells && rows->count && isdigit((unsigned char)line[strspn(line, " ")]);
}

/* --columns does not name the separator, so the first row that fits does. */
static enum line_kind find_separator(struct log_rows *rows, const char *line)
{
    struct table *table = rows->state;
    for (const char *separator = CELL_SEPARATORS; *separator; separator++) {
        if (*separator == ' ' ? strpbrk(line, ",;") != NULL : *separator != ',' && !strchr(line, *separator))
            continue;
        table->layout.separator = *separator;
        enum line_kind kind = table_line_read(&table->line, line, &table->layout, &rows->clock);
        if (kind == LINE_ROW || (kind != LINE_OTHER && table->line.has_enough_cells))
            return kind;
    }
    table->layout.separator = 0;
    return LINE_OTHER;
}

static enum line_kind read_line(struct log_rows *rows, const char *line)
{
    struct table *table = rows->state;
    if (table->next_layout.separator) {
        enum line_kind kind = table_line_read(&table->line, line, &table->next_layout, &rows->clock);
        if (kind != LINE_OTHER && table->line.has_enough_cells &&
            layout_learn_from_row(&table->next_layout, &table->line.cells))
            kind = table_line_read(&table->line, line, &table->next_layout, &rows->clock);
        if (kind == LINE_ROW || (kind != LINE_OTHER && !table->layout.separator)) {
            layout_free(&table->layout);
            table->layout = table->next_layout;
            table->next_layout = (struct log_layout){0};
            table->is_planned = false;
            return kind;
        }
    }
    if (!table->layout.separator)
        return has_given_columns(rows) ? find_separator(rows, line) : LINE_OTHER;
    enum line_kind kind = table_line_read(&table->line, line, &table->layout, &rows->clock);
    if (kind == LINE_ROW && table->next_layout.separator) {
        /* What looked like a header was a title. */
        layout_free(&table->next_layout);
        buffer_truncate(&table->header, 0);
    }
    return kind;
}

/* A job's unended line may look like a label, but a launcher puts one before every row. */
static int check_label(struct log_rows *rows, const char *line, struct error *err)
{
    struct table *table = rows->state;
    if (rows->count && !*table->first_label.text)
        return 0;
    struct log_label label = log_label_before(line, line + table->line.start_size);
    return log_check_label(rows, &table->first_label, &label, err);
}

/* Returns 1 for a row, 0 for another line, or -1. */
static int take_line(struct log_rows *rows, const char *line, struct error *err)
{
    struct table *table = rows->state;
    if (!isdigit((unsigned char)*line) && !line[strspn(line, CELL_SEPARATORS "\"`")])
        return 0;
    bool is_comment = !isdigit((unsigned char)*line) && line[strspn(line, " \t")] == '#';
    enum line_kind kind = is_comment ? LINE_OTHER : read_line(rows, line);
    if (!is_comment && is_cut_off(rows, line, kind)) {
        flaw_note(&rows->cut_off, rows->line, "it seems cut off");
        return 0;
    }
    if (kind == LINE_AMBIGUOUS_ROW)
        return log_rows_refuse_cell(rows, table->line.cell, table->line.problem, err);
    if (kind == LINE_ROW) {
        text_copy(table->last_cell, sizeof(table->last_cell), table->line.cells.items[table->layout.columns.count - 1]);
        table->is_in_other_table = false;
        return check_label(rows, line, err) < 0 ? -1 : 1;
    }
    if (kind == LINE_BROKEN_ROW || (table->layout.separator && is_drivers_error(line))) {
        if (!table->is_above_header && !table->is_in_other_table)
            note_broken_row(rows, &rows->skipped);
        return 0;
    }
    if (!is_comment && table->line.has_enough_cells && table->line.cell && strpbrk(line, "0123456789"))
        note_broken_row(rows, &table->words);
    take_other_line(rows, line);
    return 0;
}

/* GPUtil and others give use as a share of 1, and nvidia-smi gives whole percents. */
static void watch_for_fractions(struct log_rows *rows, const struct log_row *row)
{
    struct table *table = rows->state;
    double use = log_row_value(row, LOG_UTILIZATION);
    table->most_use = use > table->most_use ? use : table->most_use;
    if (!(use > 0 && use < 1) || table->fractional_use_line)
        return;
    ARRAY_EACH (column, table->layout.columns)
        if (column->field == LOG_UTILIZATION && !column->unit &&
            !strchr(table->line.cells.items[column - table->layout.columns.items], '%'))
            table->fractional_use_line = rows->line;
}

static int finish(struct log_rows *rows, struct error *err)
{
    struct table *table = rows->state;
    if (!rows->count && !rows->skipped.count)
        rows->skipped = table->words;
    if (!table->fractional_use_line || table->most_use > 1)
        return 0;
    error_set(err, "%s, line %ld: the GPU's use is never above 1, so it may be in percent or a share of 1",
              rows->file->name, table->fractional_use_line);
    return error_advise(err, 0, "Name the column gpu_util_percent or gpu_util_fraction, in its header or --columns.");
}

static bool take_plain_row(struct log_rows *rows, const char *line, struct log_row *row)
{
    struct table *table = rows->state;
    if (!table->is_planned || !table->plain.count || table->next_layout.separator ||
        table->line.start != START_NOTHING || !line_reader_line_is_whole(rows->file->lines))
        return false;
    const char *last_cell = plain_table_read(&table->plain, line, &rows->clock, row);
    /* The general way keeps the cells, which show whether such a use has a unit. */
    double use = log_row_value(row, LOG_UTILIZATION);
    if (!last_cell || (table->most_use <= 1 && use > 0)) {
        log_row_clear(row);
        return false;
    }
    size_t size = 0;
    for (; last_cell[size] && size + 1 < sizeof(table->last_cell); size++)
        table->last_cell[size] = last_cell[size];
    table->last_cell[size] = '\0';
    table->is_in_other_table = false;
    return true;
}

static int take_group(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct table *table = rows->state;
    const struct log_group *group = &table->layout.groups.items[table->layout.groups.count - table->groups_left--];
    if (table_row_read(rows, &table->line, &table->layout, group, row, err) < 0)
        return -1;
    watch_for_fractions(rows, row);
    if (!table->is_planned)
        plain_table_plan(&table->plain, &table->layout);
    table->is_planned = true;
    return 1;
}

static int next_in_known_file(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct table *table = rows->state;
    while (!table->groups_left) {
        char *line;
        int status = log_rows_next_line(rows, &line, err);
        if (status <= 0)
            return status < 0 ? -1 : finish(rows, err);
        if (take_plain_row(rows, line, row))
            break;
        if ((status = take_line(rows, line, err)) < 0)
            return -1;
        table->groups_left = status ? table->layout.groups.count : 0;
    }
    row->follows_header = table->follows_header;
    table->follows_header = false;
    return table->groups_left ? take_group(rows, row, err) : 1;
}

static void take_given_columns(struct log_rows *rows)
{
    /* They were checked with the other flags. */
    if (has_given_columns(rows))
        layout_from_list(&((struct table *)rows->state)->layout, rows->file->options->columns, &(struct error){0});
}

/* Gives the layout of the first row, or else of a header that has several columns and no rows. */
static bool search_head(const struct import_file *file, struct log_layout *layout, bool takes_titles)
{
    struct import_file head = *file;
    head.lines = line_reader_open_text(file->head);
    struct log_rows rows;
    struct log_row row = {0};
    log_rows_open(&rows, &log_table_form, &head);
    struct table *table = rows.state;
    table->takes_titles = takes_titles;
    take_given_columns(&rows);
    next_in_known_file(&rows, &row, &(struct error){0});
    struct log_layout *found = table->layout.separator ? &table->layout : &table->next_layout;
    bool is_found = table->layout.separator || (found->columns.count > 1 && found->separator != '|' &&
                                                2 * layout_count(found, LOG_UNKNOWN) < found->columns.count);
    *layout = *found;
    *found = (struct log_layout){0};
    log_rows_close(&rows);
    line_reader_close(head.lines);
    return is_found;
}

static bool find_first_layout(const struct import_file *file, struct log_layout *layout)
{
    if (search_head(file, layout, false))
        return true;
    layout_free(layout);
    return !file->options->columns && search_head(file, layout, true);
}

static bool owns(const struct import_file *file)
{
    struct log_layout layout;
    bool is_found = find_first_layout(file, &layout);
    layout_free(&layout);
    return is_found;
}

/* A log that was cut with tail, or whose header was printed late, has rows above its first header. */
static void start(struct log_rows *rows)
{
    struct table *table = rows->state;
    table->has_started = true;
    find_first_layout(rows->file, &table->layout);
    table->takes_titles = is_title(&table->layout);
    table->is_above_header = !has_given_columns(rows);
    rows->has_second_index = layout_count(&table->layout, LOG_INDEX) > table->layout.groups.count;
    if (table->layout.is_dmon) {
        rows->source = "nvidia-smi dmon log";
        rows->default_interval = DMON_DEFAULT_SECONDS;
    }
    /* Any line of a job's output could pass for a row of one or two numbers. */
    if (table->is_above_header && table->layout.columns.count < 3 && !layout_count(&table->layout, LOG_TIME))
        layout_free(&table->layout);
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    if (!((struct table *)rows->state)->has_started)
        start(rows);
    return next_in_known_file(rows, row, err);
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    const struct table *table = rows->state;
    layout_warn_of_unclear_names(&table->layout, run, name, " Name the columns with --columns.");
    if (table->layout.repeats_columns && !layout_count(&table->layout, LOG_INDEX))
        run_warn(run, "%s has each column %zu times, which is taken for %zu GPUs.", name, table->layout.groups.count,
                 table->layout.groups.count);
    flaw_warn(&table->overruled, run, name, "name is overruled by --columns", "names are overruled by --columns");
}

static void close_table(struct log_rows *rows)
{
    struct table *table = rows->state;
    layout_free(&table->layout);
    layout_free(&table->next_layout);
    plain_table_free(&table->plain);
    cells_free(&table->line.cells);
    buffer_free(&table->header);
    buffer_free(&table->other_line);
}

const struct log_form log_table_form = {
    .source = "nvidia-smi log",
    .program = "nvidia-smi",
    .owns = owns,
    .state_size = sizeof(struct table),
    .next = next,
    .warn = warn,
    .close = close_table,
};
