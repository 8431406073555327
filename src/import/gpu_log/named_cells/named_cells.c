/* The form of scripts that print each reading after its name: "GPU: 0, Utilization: 45%, Power: 120 W". */
#include "base/text.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/line_start.h"
#include "import/gpu_log/named_cells/line.h"
#include "import/gpu_log/table/column_names.h"
#include "import/gpu_log/table/row.h"
#include "import/gpu_log/table/use_scale.h"
#include "model/names.h"

#include <string.h>

/* Fewer lines could be a job's own. */
#define MIN_ROWS 3
/* A job's unended line may have the row's first name too. */
#define MAX_STARTS_TRIED 4
#define MAX_ROWS_SEARCHED 100

struct named_cells {
    bool has_started;
    struct named_line found;
    struct buffer refused_header; /* This was the last header that showed no GPU. */

    /* These describe the last row that had other names than the one before. */
    struct log_layout layout;
    struct buffer names, header;

    struct table_line line;
    struct log_row start; /* What stands before the current row gives this its time and host. */
    size_t groups_left;
    struct log_line_starts starts;
    struct log_use_scale use;
    char last_cell[64];
};

static void copy_text(struct buffer *to, const struct buffer *from)
{
    buffer_truncate(to, 0);
    buffer_append(to, buffer_text(from), from->size);
}

static bool has_same_text(const struct buffer *a, const struct buffer *b)
{
    return text_equal(buffer_text(a), buffer_text(b));
}

/* A job's own lines have this shape too, and may name the GPU's memory among their losses and rates. */
static bool is_mostly_of_a_gpu(const struct log_layout *layout, bool follows_time)
{
    size_t count = layout->columns.count + follows_time;
    return count > 1 && 2 * layout_count(layout, LOG_UNKNOWN) < count;
}

/* Takes the names that were found for those of the rows, if they are a GPU's and have values. */
static bool take_names(struct named_cells *named, const char *line)
{
    const struct named_line *found = &named->found;
    if (!found->count || has_same_text(&found->header, &named->refused_header))
        return false;
    bool follows_time = log_skip_time(&line, NULL) != NULL;
    struct log_layout layout = {0};
    if (!layout_from_header(&layout, buffer_text(&found->header)) || !is_mostly_of_a_gpu(&layout, follows_time)) {
        copy_text(&named->refused_header, &found->header);
    } else if (table_line_read(&named->line, buffer_text(&found->values), &layout, &(struct log_clock){0}) !=
               LINE_OTHER) {
        layout_free(&named->layout);
        named->layout = layout;
        copy_text(&named->names, &found->names);
        copy_text(&named->header, &found->header);
        return true;
    }
    layout_free(&layout);
    return false;
}

/* A row may lack a unit where it has no value, or go on with the job's own cells. */
static bool starts_with_known_names(struct named_cells *named)
{
    if (!named->names.size || !text_starts_with(buffer_text(&named->found.names), buffer_text(&named->names)))
        return false;
    const char *values = buffer_text(&named->found.values), *end = values;
    for (size_t i = 0; i < named->layout.columns.count; i++)
        end = strchr(end, '\t') + 1;
    buffer_truncate(&named->found.values, (size_t)(end - values));
    return true;
}

static const char *find_after_other_text(struct named_cells *named, const char *line, const char *first)
{
    const char *name = buffer_text(&named->names), *end = line + strlen(line), *at = line;
    size_t size = strcspn(name, "\t");
    for (int i = 0; size && i < MAX_STARTS_TRIED && (at = memmem(at, (size_t)(end - at), name, size)); i++, at++) {
        if (at == first)
            continue;
        named_line_read(&named->found, at);
        if (starts_with_known_names(named))
            return at;
    }
    return NULL;
}

static bool starts_with_known_field(const struct named_line *found)
{
    char name[sizeof(((struct log_column *)0)->name)];
    text_copy(name, sizeof(name), buffer_text(&found->header));
    name[strcspn(name, "\t")] = '\0';
    return log_column_named(name, false).field < LOG_FIELD_COUNT;
}

/* Gives where the row starts, whose cells are then in `found` and fit the layout, or NULL. */
static const char *find_row(struct named_cells *named, const char *line)
{
    if (!strpbrk(line, ":=") || !named_may_have_readings(line))
        return NULL;
    const char *first = named_find_first(line), *later;
    named_line_read(&named->found, first ? first : "");
    if (named->found.count && has_same_text(&named->found.header, &named->header))
        return first;
    if (!starts_with_known_field(&named->found)) {
        if ((later = find_after_other_text(named, line, first)))
            return later;
        named_line_read(&named->found, first ? first : "");
    }
    if (take_names(named, line) || starts_with_known_names(named))
        return first;
    return find_after_other_text(named, line, first);
}

/* The first names also find the rows above them that follow a job's unended line. */
static void find_first_names(struct named_cells *named, const struct import_file *file)
{
    struct line_reader *lines = line_reader_open_text(file->head);
    int rows = 0;
    for (char *line; rows < MAX_ROWS_SEARCHED && line_reader_next(lines, &line, &(struct error){0}) > 0;) {
        rows += find_row(named, line) != NULL;
        /* An unknown first name may be the job's own. */
        if (rows && named->layout.columns.items->field != LOG_UNKNOWN)
            break;
    }
    line_reader_close(lines);
}

/* Returns 1 for a row, 0 for another line, or -1. */
static int take_line(struct log_rows *rows, char *line, struct error *err)
{
    struct named_cells *named = rows->state;
    size_t columns_before = named->layout.columns.count;
    const char *first = find_row(named, line);
    if (!first) {
        log_rows_note_other_line(rows, line);
        return 0;
    }
    enum line_kind kind =
        table_line_read(&named->line, buffer_text(&named->found.values), &named->layout, &rows->clock);
    if (kind == LINE_AMBIGUOUS_ROW)
        return log_rows_refuse_cell(rows, named->line.cell, named->line.problem, err);
    size_t columns = named->layout.columns.count;
    if (!line_reader_line_was_ended(rows->file->lines) &&
        (kind != LINE_ROW || columns < columns_before ||
         cell_seems_cut(named->line.cells.items[columns - 1], named->last_cell))) {
        parse_error_note(&rows->cut_off, rows->line, "it seems cut off");
        return 0;
    }
    if (kind != LINE_ROW) {
        parse_error_note(&rows->skipped, rows->line, "'%.*s' is broken", TEXT_AT_MOST(60, first));
        return 0;
    }
    text_copy(named->last_cell, sizeof(named->last_cell), named->line.cells.items[columns - 1]);
    line[first - line] = '\0';
    log_row_clear(&named->start);
    /* Only a launcher's label adds to a row that has its own time. */
    bool needs_start = isnan(named->line.time) || *log_label_before(line, first).text;
    return log_read_line_start(rows, &named->starts, needs_start ? line : "", &named->start, err) < 0 ? -1 : 1;
}

static int finish(const struct log_rows *rows, struct error *err)
{
    const struct named_cells *named = rows->state;
    if (log_check_use(&named->use, rows, "Name it gpu_util_percent or gpu_util_fraction in each row.", err) < 0)
        return -1;
    return log_check_line_starts(rows, &named->starts, err);
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct named_cells *named = rows->state;
    if (!named->has_started)
        find_first_names(named, rows->file);
    named->has_started = true;
    while (!named->groups_left) {
        char *line;
        int status = log_rows_next_line(rows, &line, err);
        if (status <= 0)
            return status < 0 ? -1 : finish(rows, err);
        if ((status = take_line(rows, line, err)) < 0)
            return -1;
        named->groups_left = status ? named->layout.groups.count : 0;
    }
    const struct log_group *group = &named->layout.groups.items[named->layout.groups.count - named->groups_left--];
    row->gpu = named->start.gpu;
    if (table_row_read(rows, &named->line, &named->layout, group, row, err) < 0)
        return -1;
    row->time = isnan(row->time) ? named->start.time : row->time;
    log_watch_use(&named->use, rows, row, &named->layout, &named->line.cells);
    return 1;
}

static void free_named_cells(struct named_cells *named)
{
    named_line_free(&named->found);
    cells_free(&named->line.cells);
    buffer_free(&named->refused_header);
    buffer_free(&named->names);
    buffer_free(&named->header);
    layout_free(&named->layout);
}

/* Rows that will be refused count too, so that the message can name the cause. */
static bool owns(const struct import_file *file)
{
    if (file->options->columns || !named_may_have_readings(file->head))
        return false;
    struct named_cells named = {0};
    struct line_reader *lines = line_reader_open_text(file->head);
    int rows = 0;
    for (char *line; rows < MIN_ROWS && line_reader_next(lines, &line, &(struct error){0}) > 0;)
        rows += find_row(&named, line) != NULL;
    line_reader_close(lines);
    free_named_cells(&named);
    return rows == MIN_ROWS;
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    layout_warn_of_unclear_names(&((const struct named_cells *)rows->state)->layout, run, name, "");
}

static void close_named_cells(struct log_rows *rows)
{
    free_named_cells(rows->state);
}

const struct log_form log_named_cells_form = {
    .source = SOURCE_OTHER_GPU_LOG,
    .program = "script",
    .owns = owns,
    .state_size = sizeof(struct named_cells),
    .next = next,
    .warn = warn,
    .close = close_named_cells,
};
