/* The form of scripts that print each reading after its name: "GPU: 0, Utilization: 45%, Power: 120 W". */
#include "base/text.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/table_row.h"
#include "import/numbers.h"

#include <ctype.h>
#include <string.h>

struct named_cells {
    struct cells cells;
    struct buffer header, row; /* The current line as a table of two lines, with tabs. */
    struct buffer known_header;
    struct log_layout layout; /* It is empty if the known header shows no GPU. */
    struct table_line line;
    size_t groups_left;
};

static bool take_cell(struct named_cells *named, char *cell, char separator)
{
    size_t name_size = strcspn(cell, ":=");
    if (!cell[name_size] || !isalpha((unsigned char)*cell))
        return false;
    char *value = text_trim(cell + name_size + 1);
    const char *unit = cell_read_number(value, separator).rest;
    size_t unit_size = unit > value ? strcspn(unit, " /") : 0;
    /* What follows a slash is the most that is possible, as in 120W/300W. */
    if (unit_size && *unit != '-' && *unit != ':')
        value[unit + unit_size - value] = '\0';
    /* The unit tells what a name such as "Memory" means. */
    unit = unit_size && log_unit_named(unit) && !memchr(cell, '(', name_size) ? unit : "";
    buffer_printf(&named->header, "%.*s %s\t", (int)name_size, cell, unit);
    buffer_printf(&named->row, "%s\t", value);
    return true;
}

static bool take_cells(struct named_cells *named, const char *line)
{
    const char *mark = strpbrk(line, "=:");
    buffer_truncate(&named->header, 0);
    buffer_truncate(&named->row, 0);
    if (!mark)
        return false;
    size_t size;
    const char *start = log_skip_time(&line, &size);
    if (start) {
        buffer_add(&named->header, "timestamp\t");
        buffer_printf(&named->row, "%.*s\t", (int)size, start);
        line += strspn(line, "- ");
    }
    char separator = (char)(strchr(line, '|') ? '|' : strchr(line, ';') ? ';' : strchr(line, '\t') ? '\t' : ',');
    cells_split(&named->cells, line, separator);
    for (size_t i = 0; i < cells_filled(&named->cells); i++)
        if (!take_cell(named, named->cells.items[i], separator))
            return false;
    return true;
}

/* A job's own lines have this shape too, and may name the GPU's memory among their losses and rates. */
static bool is_mostly_of_a_gpu(const struct log_layout *layout)
{
    return layout->columns.count > 1 && 2 * layout_count(layout, LOG_UNKNOWN) < layout->columns.count;
}

static enum line_kind read_line(struct log_rows *rows, const char *line)
{
    struct named_cells *named = rows->state;
    if (!take_cells(named, line))
        return LINE_OTHER;
    if (!text_equal(buffer_text(&named->header), buffer_text(&named->known_header))) {
        struct log_layout layout = {0};
        if (!layout_from_header(&layout, buffer_text(&named->header)) || !is_mostly_of_a_gpu(&layout)) {
            layout_free(&layout);
            return LINE_OTHER;
        }
        layout_free(&named->layout);
        named->layout = layout;
        buffer_truncate(&named->known_header, 0);
        buffer_add(&named->known_header, buffer_text(&named->header));
    }
    if (!named->layout.separator)
        return LINE_OTHER;
    return table_line_read(&named->line, buffer_text(&named->row), &named->layout, &rows->clock);
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct named_cells *named = rows->state;
    while (!named->groups_left) {
        char *line;
        int status = log_rows_next_line(rows, &line, err);
        if (status <= 0)
            return status;
        enum line_kind kind = read_line(rows, line);
        if (kind == LINE_AMBIGUOUS_ROW)
            return log_rows_refuse_cell(rows, named->line.cell, named->line.problem, err);
        if (kind == LINE_OTHER)
            log_rows_note_other_line(rows, line);
        else if (kind == LINE_BROKEN_ROW)
            flaw_note(&rows->skipped, rows->line, "'%.*s' is broken", TEXT_AT_MOST(60, line));
        else if (!line_reader_line_was_ended(rows->file->lines) && isdigit((unsigned char)line[strlen(line) - 1]))
            flaw_note(&rows->cut_off, rows->line, "it seems cut off");
        else
            named->groups_left = named->layout.groups.count;
    }
    const struct log_group *group = &named->layout.groups.items[named->layout.groups.count - named->groups_left--];
    return table_row_read(rows, &named->line, &named->layout, group, row, err);
}

static bool owns(const struct import_file *file)
{
    return !file->options->columns && log_count_rows_in_head(&log_named_cells_form, file) > 2;
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    layout_warn_of_unclear_names(&((const struct named_cells *)rows->state)->layout, run, name, "");
}

static void close_named_cells(struct log_rows *rows)
{
    struct named_cells *named = rows->state;
    cells_free(&named->cells);
    cells_free(&named->line.cells);
    buffer_free(&named->header);
    buffer_free(&named->row);
    buffer_free(&named->known_header);
    layout_free(&named->layout);
}

const struct log_form log_named_cells_form = {
    .source = "GPU log",
    .program = "nvidia-smi",
    .owns = owns,
    .state_size = sizeof(struct named_cells),
    .next = next,
    .warn = warn,
    .close = close_named_cells,
};
