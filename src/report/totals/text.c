#include "base/text.h"
#include "base/table.h"
#include "report/totals/notes.h"
#include "report/totals/parts.h"
#include "report/totals/writers.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define COLUMN_GAP 2

static double width_of(const struct totals_line *line, const char *text)
{
    (void)line;
    return text_columns(text) + COLUMN_GAP;
}

/* A file or a pipe gets one line for each run, however long. */
static double room_in(FILE *out)
{
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? (double)size.ws_col + COLUMN_GAP : INFINITY;
}

static void print_part(FILE *out, struct totals_view *view)
{
    size_t count = view->line.cells.count;
    char *alignments = xcalloc(count + 1, 1);
    const char **cells = (const char **)xcalloc(count, sizeof(*cells));
    for (size_t i = 0; i < count; i++)
        alignments[i] = view->line.cells.items[i].column->is_number ? '>' : '<';
    struct table *table = table_new_without_headings(alignments, 0);
    for (const struct totals_line *line; (line = totals_view_next(view));) {
        for (size_t i = 0; i < count; i++)
            cells[i] = line->cells.items[i].text.data;
        table_add_row(table, cells);
        if (line->kind == TOTALS_GROUP)
            table_add_blank_line(table);
    }
    table_print_and_free(table, out);
    free((void *)cells);
    free(alignments);
}

static void print_rows(FILE *out, struct totals_view *view)
{
    struct totals_parts parts = totals_parts_make(view, room_in(out), width_of);
    ARRAY_EACH (part, parts) {
        fputs(part == parts.items ? "" : "\n", out);
        totals_view_narrow(view, part);
        print_part(out, view);
    }
    totals_parts_free(&parts);
}

static void append_note(struct buffer *out, const struct totals_view *view,
                        void (*note)(struct buffer *out, const struct totals_view *view))
{
    struct buffer sentences = {0};
    note(&sentences, view);
    if (sentences.size) {
        buffer_add(out, out->size ? "" : "\n");
        text_append_wrapped(out, "", sentences.data);
    }
    buffer_free(&sentences);
}

void totals_as_text(FILE *out, const struct totals_table *table)
{
    struct totals_view view;
    struct buffer text = {0};
    totals_view_begin(&view, table, TOTALS_FOR_READING);
    print_rows(out, &view);
    append_note(&text, &view, totals_note_equal_tags);
    append_note(&text, &view, totals_note_order);
    append_note(&text, &view, totals_note_figures);
    buffer_add(&text, "\n");
    text_append_wrapped(&text, "Methods: ", table->report.methods);
    totals_flush(out, &text);
    buffer_free(&text);
    totals_view_free(&view);
}

void totals_print_list(const struct totals_table *table)
{
    bool is_terminal = isatty(STDOUT_FILENO);
    struct totals_view view;
    struct buffer notes = {0};
    totals_view_begin(&view, table, is_terminal ? TOTALS_LIST : TOTALS_PIPED_LIST);
    print_rows(stdout, &view);
    append_note(&notes, &view, totals_note_equal_tags);
    append_note(&notes, &view, totals_note_order);
    /* A script that reads the list gets only its rows. */
    if (notes.size)
        fputs(notes.data + !is_terminal, is_terminal ? stdout : stderr);
    buffer_free(&notes);
    totals_view_free(&view);
}
