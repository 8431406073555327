/* Tables and a paragraph to \input. They need no package, so a table that is too wide or too long is split here. */
#include "base/text.h"
#include "report/markup.h"
#include "report/totals/notes.h"
#include "report/totals/parts.h"
#include "report/totals/writers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* The widths are in points, for the class `article` and \footnotesize. */
#define PAGE_WIDTH 345
#define COLUMN_GAP 6
#define WIDEST_CELL 130
#define BOLD_FACTOR 1.16
#define LINES_ON_A_PAGE 42
#define LONGEST_WORD 24
#define PIECE_OF_A_WORD 4
/* LaTeX holds only so many tables that wait for a page. */
#define TABLES_AT_ONCE 10

#define TABLE_START "\\begin{table}[htbp]\n\\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}\n"

static double width_of_character(unsigned char c)
{
    if (c >= 0x80)
        return c >= 0xC0 ? 6.7 : 0;
    if (strchr(" .,:;'!-_()[]fijlrt", c))
        return 3;
    if (strchr("mwMW~<>=+%&#@", c))
        return 7.2;
    return isupper(c) ? 6.2 : 4.4;
}

static double natural_width(const struct totals_line *line, const char *text)
{
    double width = 0;
    while (*text)
        width += width_of_character((unsigned char)*text++);
    return line->is_sum ? width * BOLD_FACTOR : width;
}

static double width_of(const struct totals_line *line, const char *text)
{
    return fmin(natural_width(line, text), WIDEST_CELL) + COLUMN_GAP;
}

/* A path has no space at which its line could break. */
static void append_breakable(struct buffer *out, const char *text)
{
    while (*text) {
        size_t word = strcspn(text, " ");
        const char *end = text + word + strspn(text + word, " ");
        while (text < end) {
            size_t size = word > LONGEST_WORD ? text_size_within_columns(text, PIECE_OF_A_WORD) : word + 1;
            char *piece = xformat("%.*s", (int)fmin((double)size, (double)(end - text)), text);
            latex_append_text(out, piece);
            buffer_add(out, word > LONGEST_WORD ? "\\hspace{0pt plus 1pt}" : "");
            text += strlen(piece);
            free(piece);
        }
    }
}

/* Returns the lines of text that it takes. */
static int append_cell(struct buffer *out, const struct totals_line *line, const char *text)
{
    int lines = (int)ceil(natural_width(line, text) / WIDEST_CELL);
    bool is_bold = line->is_sum && *text;
    buffer_add(out, is_bold ? "\\textbf{" : "");
    if (lines > 1) {
        buffer_printf(out, "\\parbox[t]{%dpt}{\\raggedright ", WIDEST_CELL);
        append_breakable(out, text);
        buffer_add(out, "\\strut}");
    } else {
        latex_append_text(out, text);
    }
    buffer_add(out, is_bold ? "}" : "");
    return lines;
}

static int append_line(struct buffer *out, const struct totals_line *line)
{
    int lines = 1;
    ARRAY_EACH (cell, line->cells) {
        buffer_add(out, cell == line->cells.items ? "" : " & ");
        lines = (int)fmax(lines, append_cell(out, line, cell->text.data));
    }
    buffer_add(out, line->kind == TOTALS_RUN ? " \\\\\n" : " \\\\\n\\hline\n");
    return lines;
}

struct paper {
    FILE *out;
    int lines, tables; /* They count the lines of the open table, and the tables that are closed. */
};

static void start_next_table(struct paper *paper)
{
    fputs("\\caption{Resources used, continued in the next table.}\n\\end{table}\n", paper->out);
    fputs(++paper->tables % TABLES_AT_ONCE ? "\n" TABLE_START : "\\clearpage\n" TABLE_START, paper->out);
    paper->lines = 0;
}

static void write_part(struct paper *paper, struct totals_view *view)
{
    struct buffer start = {0}, row = {0};
    buffer_add(&start, "\\begin{tabular}{");
    ARRAY_EACH (cell, view->line.cells)
        buffer_add(&start, cell->column->is_number ? "r" : "l");
    buffer_add(&start, "}\n\\hline\n");
    paper->lines += append_line(&start, totals_view_next(view)) + 1;
    fputs(start.data, paper->out);
    bool has_last_rule = true;
    for (const struct totals_line *line; (line = totals_view_next(view));) {
        if (line->kind == TOTALS_RUN && paper->lines >= LINES_ON_A_PAGE) {
            fputs("\\end{tabular}\n", paper->out);
            start_next_table(paper);
            fputs(start.data, paper->out);
        }
        buffer_add(&row, line->kind == TOTALS_TOTAL && !view->groups ? "\\hline\n" : "");
        paper->lines += append_line(&row, line);
        totals_flush(paper->out, &row);
        has_last_rule = line->kind != TOTALS_RUN;
    }
    fputs(has_last_rule ? "\\end{tabular}\n" : "\\hline\n\\end{tabular}\n", paper->out);
    buffer_free(&start);
    buffer_free(&row);
}

static void write_parts(FILE *out, struct totals_view *view)
{
    struct paper paper = {out};
    struct totals_parts parts = totals_parts_make(view, PAGE_WIDTH, width_of);
    size_t lines_of_a_part = view->lines;
    fputs(TABLE_START, out);
    ARRAY_EACH (part, parts) {
        if (part != parts.items && (size_t)paper.lines + lines_of_a_part > LINES_ON_A_PAGE)
            start_next_table(&paper);
        else if (part != parts.items)
            fputs("\\par\\medskip\n", out);
        totals_view_narrow(view, part);
        write_part(&paper, view);
    }
    totals_parts_free(&parts);
}

void totals_as_latex(FILE *out, const struct totals_table *table)
{
    struct buffer text = {0};
    struct totals_view view;
    totals_view_begin(&view, table, TOTALS_FOR_A_PAPER);
    write_parts(out, &view);
    char *notes = totals_notes(&view);
    buffer_add(&text, "\\caption[Resources used]{Resources used. ");
    append_breakable(&text, notes);
    buffer_add(&text, "}\n\\end{table}\n\n\\paragraph{Methods.} ");
    latex_append_text(&text, table->report.methods);
    buffer_add(&text, "\n");
    totals_flush(out, &text);
    buffer_free(&text);
    free(notes);
    totals_view_free(&view);
}
