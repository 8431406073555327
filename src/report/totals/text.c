#include "base/text.h"

#include "base/json.h"
#include "report/totals/totals_format.h"
#include "report/totals/view.h"

#include <string.h>

#define COLUMN_GAP 2

static void append_spaces(struct buffer *out, size_t count)
{
    memset(buffer_reserve(out, count), ' ', count);
    buffer_truncate(out, out->size + count);
}

/* `line` is as keep_line wrote it. Returns the next one. */
static const char *append_line(struct buffer *out, const char *line, const int *widths)
{
    for (size_t i = 0; i < LEDGER_COLUMNS; i++, line += strlen(line) + 1) {
        size_t padding = (size_t)(widths[i] - text_columns(line));
        append_spaces(out, (i ? COLUMN_GAP : 0) + (i < LEDGER_TEXT_COLUMNS ? 0 : padding));
        buffer_add(out, line);
        append_spaces(out, i < LEDGER_TEXT_COLUMNS ? padding : 0);
    }
    buffer_add(out, line);
    return line + strlen(line) + 1;
}

/* Appends each cell and then the line's ending, all with their zero bytes, and widens the columns to fit. */
static void keep_line(struct buffer *kept, const struct totals_line *line, int *widths)
{
    for (size_t i = 0; i < LEDGER_COLUMNS; i++) {
        const char *cell = line->cells[i].data;
        int width = text_columns(cell);
        widths[i] = width > widths[i] ? width : widths[i];
        buffer_append(kept, cell, strlen(cell) + 1);
    }
    const char *ending = line->kind == LEDGER_GROUP || line->kind == LEDGER_TOTAL ? "\n\n" : "\n";
    buffer_append(kept, ending, strlen(ending) + 1);
}

void totals_as_text(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0}, kept = {0};
    int widths[LEDGER_COLUMNS] = {0};
    const struct totals_line *line;
    for (struct totals_view view = {table}; (line = totals_view_next(&view));)
        keep_line(&kept, line, widths);
    for (const char *next = kept.data; next < kept.data + kept.size;) {
        next = append_line(&text, next, widths);
        totals_flush(out, &text);
    }
    buffer_free(&kept);
    char *notes = totals_notes(table);
    text_append_wrapped(&text, "", notes);
    buffer_add(&text, "\n");
    text_append_wrapped(&text, "Methods: ", json_text_at(table->sums, "methods", ""));
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
}
