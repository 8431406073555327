/* The form of nvidia-smi --query-gpu, of dmon and of people's own scripts: rows among titles and other output. */
#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/labels.h"
#include "import/gpu_log/table/column_names.h"
#include "import/gpu_log/table/fast_path.h"
#include "import/gpu_log/table/header.h"
#include "import/gpu_log/table/row.h"
#include "import/gpu_log/table/style.h"
#include "import/gpu_log/table/use_scale.h"
#include "model/names.h"

#include <ctype.h>
#include <string.h>

#define DMON_DEFAULT_SECONDS 1.0

struct table {
    bool has_started;
    struct table_header header;
    bool is_above_header, is_in_table_of_processes;

    struct table_line line;
    size_t groups_left; /* The current row has not given these yet. */
    bool follows_header;
    long rows_in_a_row;       /* So many rows came with no other line between them. */
    struct buffer other_line; /* This was the last line that was neither a row nor a header. */

    /* The first row under each layout sets these. */
    long known_changes;
    struct table_style style;
    struct plain_table plain;

    /* These describe the rows before. */
    struct log_label first_label;
    double last_time;
    int last_index;
    char last_cell[64];
    struct log_use_scale use;

    /* These lines since the last row may be broken rows, or the job's own. Between rows, a loss would show as a gap. */
    struct parse_error possible_rows;
    struct parse_error other_style; /* These lines fit the columns, but are written unlike the rows. */
};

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
    } else if (log_rows_note_other_line(rows, line)) {
        return;
    } else if (table_header_take(&table->header, rows, line)) {
        table->follows_header = true;
        table->is_above_header = table->is_in_table_of_processes = false;
    } else if (text_starts_with(line, "pid, ") || strstr(line, ", pid, ")) {
        table->is_in_table_of_processes = true;
    } else {
        buffer_truncate(&table->other_line, 0);
        buffer_add(&table->other_line, line);
    }
}

static void note_broken_row(struct log_rows *rows, struct parse_error *parse_error)
{
    const struct table *table = rows->state;
    const struct table_line *line = &table->line;
    if (line->has_enough_cells && line->cell)
        parse_error_note(parse_error, rows->line, "'%.*s' %s", TEXT_AT_MOST(60, line->cell), line->problem);
    else
        parse_error_note(parse_error, rows->line, "it has %zu cell%s, but %s names %zu", line->cells.count,
                         PLURAL(line->cells.count), rows->file->options->columns ? "--columns" : "the header",
                         table->header.layout.columns.count);
}

static void take_line_that_is_no_row(struct log_rows *rows, const char *line, enum line_kind kind)
{
    struct table *table = rows->state;
    const struct log_layout *layout = &table->header.layout;
    bool is_like_rows = kind == LINE_BROKEN_ROW && rows->count && table_style_matches(&table->style, line, layout);
    if (kind == LINE_BROKEN_ROW && table->is_in_table_of_processes)
        return;
    if ((is_like_rows && !table->is_above_header) || (layout->separator && is_drivers_error(line))) {
        note_broken_row(rows, &rows->skipped);
        return;
    }
    bool has_words = table->line.has_enough_cells && table->line.cell;
    bool is_under_header = kind == LINE_BROKEN_ROW && !rows->count && !table->is_above_header;
    if (is_under_header || ((kind == LINE_BROKEN_ROW || has_words) &&
                            (log_skip_time(&(const char *){line}, NULL) || strstr(line, " %, "))))
        note_broken_row(rows, &table->possible_rows);
    if (kind == LINE_OTHER)
        take_other_line(rows, line);
    else
        log_rows_note_other_line(rows, line);
}

/* A stretch of such lines at the start or the end would make the log shorter, and leave no gap. */
static void count_possible_rows(struct log_rows *rows)
{
    const struct table *table = rows->state;
    if (table->possible_rows.count > LOG_MOST_STRAY_ROWS)
        parse_error_add(&rows->skipped, &table->possible_rows);
}

/* nvidia-smi ends every line, but editors may not. */
static bool last_cell_is_cut(const struct table *table)
{
    size_t last = table->header.layout.columns.count - 1;
    if (table->line.cells.count > last + 1 || table->header.layout.columns.items[last].field > LOG_FIELD_COUNT)
        return false;
    return cell_seems_cut(table->line.cells.items[last], table->last_cell);
}

static bool is_cut_off(const struct log_rows *rows, const char *line, enum line_kind kind)
{
    const struct table *table = rows->state;
    const struct line_reader *lines = rows->file->lines;
    if (line_reader_line_follows_zeros(lines) && kind > LINE_OTHER &&
        (kind != LINE_ROW || (!table->line.start && log_is_reading(table->header.layout.columns.items->field))))
        return true;
    if (line_reader_line_was_ended(lines))
        return false;
    if (kind == LINE_ROW)
        return line_reader_was_truncated(lines) || last_cell_is_cut(table);
    return !table->line.has_enough_cells && rows->count && isdigit((unsigned char)line[strspn(line, " ")]);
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

/* Without a time to vouch for it, a line must also be written as the rows before it are. */
static bool is_written_like_rows(const struct table *table, const char *line, int most_differences)
{
    if (!table->style.is_known || table->known_changes != table->header.changes)
        return true;
    struct table_style style = table_style_of(line, &table->line, &table->header.layout);
    return table_style_distance(&table->style, &style) <= most_differences;
}

/* echo "$(date), $(nvidia-smi ...)" puts the time before the first GPU's row alone. */
static bool takes_time_from_above(struct table *table, const char *line, enum line_kind kind)
{
    const struct log_layout *layout = &table->header.layout;
    if (!table->rows_in_a_row || isnan(table->last_time) || (kind == LINE_ROW && !isnan(table->line.time)))
        return false;
    if (kind != LINE_ROW && (table->line.has_enough_cells || !table_line_read_without_time(&table->line, line, layout)))
        return false;
    int position = layout->groups.items->positions[LOG_INDEX];
    if (!is_written_like_rows(table, line, 0) ||
        (position >= 0 && table_cell_index(table->line.cells.items[position]) <= table->last_index))
        return false;
    table->line.time = table->last_time;
    return true;
}

/* Any line of a job's output could pass for a row of one or two plain numbers. */
static bool is_too_early(const struct table *table, const char *line)
{
    return table->is_above_header && table->header.layout.columns.count < 3 && isnan(table->line.time) &&
           !table_style_of(line, &table->line, &table->header.layout).has_units;
}

static int take_row(struct log_rows *rows, const char *line, struct error *err)
{
    struct table *table = rows->state;
    const struct log_layout *layout = &table->header.layout;
    if (is_too_early(table, line))
        return 0;
    if (isnan(table->line.time) && !is_written_like_rows(table, line, 1)) {
        parse_error_note(&table->other_style, rows->line, "it is written unlike the first row");
        return 0;
    }
    if (!table->style.is_known || table->known_changes != table->header.changes) {
        table->style = table_style_of(line, &table->line, layout);
        table->known_changes = table->header.changes;
        plain_table_plan(&table->plain, layout);
    }
    if (!rows->count)
        count_possible_rows(rows);
    text_copy(table->last_cell, sizeof(table->last_cell), table->line.cells.items[layout->columns.count - 1]);
    return check_label(rows, line, err) < 0 ? -1 : 1;
}

/* Returns 1 for a row, 0 for another line, or -1. */
static int take_line(struct log_rows *rows, const char *line, struct error *err)
{
    struct table *table = rows->state;
    if (table_is_blank(line)) {
        /* A blank line after every row says nothing of turns. */
        table->follows_header = table->follows_header || table->rows_in_a_row > 1;
        return 0;
    }
    if (table_is_comment(line)) {
        take_other_line(rows, line);
        return 0;
    }
    enum line_kind kind = table_header_read_line(&table->header, rows, &table->line, line);
    if (is_cut_off(rows, line, kind)) {
        parse_error_note(&rows->cut_off, rows->line, "it seems cut off");
        return 0;
    }
    if (kind == LINE_AMBIGUOUS_ROW)
        return log_rows_refuse_cell(rows, table->line.cell, table->line.problem, err);
    if (takes_time_from_above(table, line, kind) || kind == LINE_ROW)
        return take_row(rows, line, err);
    take_line_that_is_no_row(rows, line, kind);
    return 0;
}

static int finish(struct log_rows *rows, struct error *err)
{
    struct table *table = rows->state;
    if (!rows->count)
        parse_error_add(&rows->skipped, &table->possible_rows);
    else
        count_possible_rows(rows);
    /* The first row may have been the job's, and these the log's. */
    if (table->other_style.count > rows->count)
        parse_error_add(&rows->skipped, &table->other_style);
    return log_check_use(&table->use, rows,
                         "Name the column gpu_util_percent or gpu_util_fraction, in its header or --columns.", err);
}

static bool may_have_plain_rows(const struct table *table)
{
    return table->plain.count && table->known_changes == table->header.changes &&
           !table->header.next_layout.separator && table->line.start == START_NOTHING;
}

/* Returns the row's last cell, or NULL. */
static inline const char *read_plain_row(struct log_rows *rows, const char *line, struct log_row *row)
{
    struct table *table = rows->state;
    const char *last_cell = plain_table_read(&table->plain, line, &rows->clock, row);
    /* The general way keeps the cells, which show whether a use has a unit, and how a row is written. */
    if (!last_cell || (table->use.most_use <= 1 && log_row_value(row, LOG_UTILIZATION) > 0) ||
        (isnan(row->time) && !table_style_matches(&table->style, line, &table->header.layout)))
        return NULL;
    return last_cell;
}

static bool take_plain_row(struct log_rows *rows, const char *line, struct log_row *row)
{
    struct table *table = rows->state;
    if (!may_have_plain_rows(table) || !line_reader_line_is_whole(rows->file->lines))
        return false;
    const char *last_cell = read_plain_row(rows, line, row);
    if (last_cell)
        text_copy(table->last_cell, sizeof(table->last_cell), last_cell);
    else
        log_row_clear(row);
    return last_cell != NULL;
}

struct offer {
    struct log_rows *rows;
    struct log_row *row;
    uint64_t fields;
    log_row_taker *take;
    void *context;
    const char *last_cell;
};

static bool offer_line(void *context, const char *line)
{
    struct offer *offer = context;
    struct table *table = offer->rows->state;
    struct log_row *row = offer->row;
    row->fields = 0;
    row->time = NAN;
    const char *last_cell = read_plain_row(offer->rows, line, row);
    if (row->fields != offer->fields)
        log_row_expand_mask(row);
    int index = row->gpu.index;
    if (!last_cell || row->fields != offer->fields || !offer->take(offer->context))
        return false;
    offer->last_cell = last_cell;
    table->last_time = row->time;
    table->last_index = index;
    return true;
}

static long offer_more(struct log_rows *rows, struct log_row *row, log_row_taker *take, void *context)
{
    struct table *table = rows->state;
    struct offer offer = {rows, row, row->fields, take, context};
    long taken = may_have_plain_rows(table) ? line_reader_offer(rows->file->lines, offer_line, &offer) : 0;
    if (taken)
        text_copy(table->last_cell, sizeof(table->last_cell), offer.last_cell);
    table->rows_in_a_row += taken;
    return taken;
}

static int take_group(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct table *table = rows->state;
    const struct log_layout *layout = &table->header.layout;
    const struct log_group *group = &layout->groups.items[layout->groups.count - table->groups_left--];
    if (table_row_read(rows, &table->line, layout, group, row, err) < 0)
        return -1;
    log_watch_use(&table->use, rows, row, &table->header.layout, &table->line.cells);
    return 1;
}

/* A log that was cut with tail, or whose header was printed late, has rows above its first header. */
static void start(struct log_rows *rows)
{
    struct table *table = rows->state;
    struct log_layout *layout = &table->header.layout;
    table->has_started = true;
    table_header_open(&table->header, rows->file);
    table->is_above_header = !rows->file->options->columns;
    rows->has_second_index = layout_count(layout, LOG_INDEX) > layout->groups.count;
    if (layout->is_dmon) {
        rows->source = SOURCE_DMON_LOG;
        rows->default_interval = DMON_DEFAULT_SECONDS;
    }
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct table *table = rows->state;
    if (!table->has_started)
        start(rows);
    while (!table->groups_left) {
        char *line;
        int status = log_rows_next_line(rows, &line, err);
        if (status <= 0)
            return status < 0 ? -1 : finish(rows, err);
        if (take_plain_row(rows, line, row))
            break;
        if ((status = take_line(rows, line, err)) < 0)
            return -1;
        table->groups_left = status ? table->header.layout.groups.count : 0;
        table->rows_in_a_row *= status;
    }
    row->follows_header = table->follows_header;
    if (table->groups_left && take_group(rows, row, err) < 0)
        return -1;
    table->follows_header = table->is_in_table_of_processes = false;
    table->possible_rows.count = 0;
    table->rows_in_a_row++;
    table->last_time = row->time;
    table->last_index = row->gpu.index;
    return 1;
}

static bool owns(const struct import_file *file)
{
    struct table_header header;
    bool is_found = table_header_open(&header, file);
    table_header_free(&header);
    return is_found;
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    const struct table *table = rows->state;
    layout_warn_of_unclear_names(&table->header.layout, run, name, " Name the columns with --columns.");
    if (table->header.layout.repeats_columns && !layout_count(&table->header.layout, LOG_INDEX))
        run_warn(run, "%s has each column %zu times, which is taken for %zu GPUs.", name,
                 table->header.layout.groups.count, table->header.layout.groups.count);
    parse_error_warn(&table->header.overruled, run, name, "name is overruled by --columns",
                     "names are overruled by --columns");
}

static void close_table(struct log_rows *rows)
{
    struct table *table = rows->state;
    table_header_free(&table->header);
    plain_table_free(&table->plain);
    cells_free(&table->line.cells);
    buffer_free(&table->other_line);
}

const struct log_form log_table_form = {
    .source = SOURCE_SMI_LOG,
    .program = "nvidia-smi",
    .owns = owns,
    .state_size = sizeof(struct table),
    .next = next,
    .offer_more = offer_more,
    .warn = warn,
    .close = close_table,
};
