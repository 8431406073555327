#include "import/gpu_log/table/header.h"

#include "base/text.h"
#include "import/gpu_log/table/column_names.h"

#include <string.h>

static void note_contradictions(struct table_header *header, long line)
{
    const struct log_layout *named = &header->next_layout, *given = &header->layout;
    for (size_t i = 0; named->columns.count == given->columns.count && i < named->columns.count; i++) {
        const struct log_column *own = &named->columns.items[i], *other = &given->columns.items[i];
        if (own->field < LOG_FIELD_COUNT && other->field < LOG_FIELD_COUNT && own->field != other->field)
            parse_error_note(&header->overruled, line, "'%s' is read as %s", own->name, other->name);
    }
}

/* nvidia-smi's names have a point, as in power.draw. */
static bool is_title(const struct log_layout *layout)
{
    return layout->columns.count == 1 && !strchr(layout->columns.items->name, '.');
}

static bool take_names(struct table_header *header, const struct log_rows *rows, const char *names)
{
    struct log_layout layout = {0};
    if (header->text.size && text_equal(names, buffer_text(&header->text)))
        return true;
    if (!layout_from_header(&layout, names))
        return false;
    header->has_seen_title = header->has_seen_title || is_title(&layout);
    if (is_title(&layout) && !header->takes_titles) {
        layout_free(&layout);
        return false;
    }
    layout_free(&header->next_layout);
    header->next_layout = layout;
    if (rows->file->options->columns) {
        note_contradictions(header, rows->line);
        layout_free(&header->next_layout);
    }
    buffer_truncate(&header->text, 0);
    buffer_add(&header->text, names);
    return true;
}

bool table_header_take(struct table_header *header, struct log_rows *rows, const char *line)
{
    /* What puts a label or a time before each row puts it before the header too. */
    const char *start = table_after_label(line), *names = start;
    log_skip_time(&names, NULL);
    if (!take_names(header, rows, names))
        return false;
    if (names > start) {
        char *date = xformat("%.*s", (int)(names - start), start);
        log_rows_note_other_line(rows, date);
        free(date);
    }
    return true;
}

/* --columns does not name the separator, so the first row that fits does. */
static enum line_kind find_separator(struct log_layout *layout, struct log_clock *clock, struct table_line *read,
                                     const char *line)
{
    for (const char *separator = CELL_SEPARATORS; *separator; separator++) {
        if (*separator == ' ' ? strpbrk(line, ",;") != NULL : *separator != ',' && !strchr(line, *separator))
            continue;
        layout->separator = *separator;
        enum line_kind kind = table_line_read(read, line, layout, clock);
        if (kind == LINE_ROW || (kind > LINE_OTHER && read->has_enough_cells))
            return kind;
    }
    layout->separator = 0;
    return LINE_OTHER;
}

enum line_kind table_header_read_line(struct table_header *header, struct log_rows *rows, struct table_line *read,
                                      const char *line)
{
    struct log_layout *next = &header->next_layout;
    if (next->separator) {
        enum line_kind kind = table_line_read(read, line, next, &rows->clock);
        if (kind > LINE_OTHER && read->has_enough_cells && layout_learn_from_row(next, &read->cells))
            kind = table_line_read(read, line, next, &rows->clock);
        if (kind == LINE_ROW || (kind > LINE_OTHER && !header->layout.separator)) {
            layout_free(&header->layout);
            header->layout = *next;
            header->changes++;
            *next = (struct log_layout){0};
            return kind;
        }
    }
    if (!header->layout.separator)
        return rows->file->options->columns ? find_separator(&header->layout, &rows->clock, read, line) : LINE_OTHER;
    enum line_kind kind = table_line_read(read, line, &header->layout, &rows->clock);
    if (kind == LINE_ROW && next->separator) {
        /* What looked like a header was a title. */
        layout_free(next);
        buffer_truncate(&header->text, 0);
    }
    return kind;
}

static void search_head(struct table_header *header, const struct import_file *file)
{
    struct import_file head = *file;
    head.lines = line_reader_open_text(file->head);
    struct log_rows rows = {.file = &head};
    struct table_line read = {0};
    /* They were checked with the other flags. */
    if (file->options->columns)
        layout_from_list(&header->layout, file->options->columns, &(struct error){0});
    for (char *line; !header->layout.separator && log_rows_next_line(&rows, &line, &(struct error){0}) > 0;)
        if (!table_is_blank(line) &&
            (table_is_comment(line) || table_header_read_line(header, &rows, &read, line) == LINE_OTHER))
            table_header_take(header, &rows, line);
    cells_free(&read.cells);
    line_reader_close(head.lines);
}

/* Without a row to show that it is right, a header needs several columns, most of them known. */
static bool is_plain_header(const struct log_layout *layout)
{
    return layout->columns.count > 1 && layout->separator != '|' &&
           2 * layout_count(layout, LOG_UNKNOWN) < layout->columns.count;
}

bool table_header_open(struct table_header *header, const struct import_file *file)
{
    struct table_header found = {0};
    search_head(&found, file);
    if (!found.layout.separator && !is_plain_header(&found.next_layout) && found.has_seen_title &&
        !file->options->columns) {
        table_header_free(&found);
        found.takes_titles = true;
        search_head(&found, file);
    }
    struct log_layout *first = found.layout.separator ? &found.layout : &found.next_layout;
    bool is_found = found.layout.separator || is_plain_header(first);
    *header = (struct table_header){*first, .takes_titles = is_title(first)};
    *first = (struct log_layout){0};
    table_header_free(&found);
    return is_found;
}

void table_header_free(struct table_header *header)
{
    layout_free(&header->layout);
    layout_free(&header->next_layout);
    buffer_free(&header->text);
    *header = (struct table_header){0};
}
