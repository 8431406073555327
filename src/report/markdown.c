/* A summary for a pull request. */
#include "base/text.h"
#include "report/compare/writers.h"
#include "report/format.h"
#include "report/markup.h"
#include "report/totals/writers.h"
#include "report/view/current.h"
#include "report/view/details.h"
#include "report/view/profile_choice.h"
#include "report/view/profile_tables.h"
#include "report/view/view.h"

#include <string.h>

/* GitHub refuses a comment of more than 65,536 characters, and a command line can be longer. */
#define LONGEST_COMMAND_BYTES 2000

static void append_between(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add(out, before);
    markdown_append_text(out, text);
    buffer_add(out, after);
}

/* Nothing can be escaped in a code block, so its fence is longer than any run of backticks in it. */
static void append_code(struct buffer *out, const char *code)
{
    struct buffer fence = {0};
    buffer_add(&fence, "```");
    while (strstr(code, fence.data))
        buffer_add(&fence, "`");
    buffer_printf(out, "\n%ssh\n%s\n%s\n", fence.data, code, fence.data);
    buffer_free(&fence);
}

static void append_command(struct buffer *out, const char *command)
{
    char *shown =
        xformat("%.*s%s", LONGEST_COMMAND_BYTES, command, strlen(command) > LONGEST_COMMAND_BYTES ? " ..." : "");
    text_make_printable(shown);
    append_code(out, shown);
    free(shown);
}

static void append_headlines(struct buffer *out, const struct headlines *lines)
{
    if (lines->count)
        buffer_add(out, "\n| Resource | Use |\n|---|---|\n");
    ARRAY_EACH (line, *lines) {
        append_between(out, "| ", line->label, " | ");
        markdown_append_text(out, buffer_text(&line->text));
        if (line->caveat.quality != QUALITY_MEASURED) {
            buffer_printf(out, " _(%s: ", quality_name(line->caveat.quality));
            append_between(out, "", line->caveat.reason, ")_");
        }
        buffer_add(out, " |\n");
    }
}

static void append_warnings(struct buffer *out, const struct name_list *warnings)
{
    for (size_t i = 0; i < warnings->count && i < MAX_WARNINGS_IN_FULL_REPORT; i++)
        append_between(out, "\n> **Warning:** ", warnings->items[i], "\n");
    if (warnings->count > MAX_WARNINGS_IN_FULL_REPORT)
        buffer_printf(out, "\n> %zu more warnings are in the JSON report.\n",
                      warnings->count - MAX_WARNINGS_IN_FULL_REPORT);
}

static void append_item(struct buffer *out, const char *label, const char *text)
{
    if (*text) {
        buffer_printf(out, "- %s: ", label);
        append_between(out, "", text, "\n");
    }
}

static void append_finding(struct buffer *out, const struct finding_view *finding)
{
    struct buffer evidence = {0};
    ARRAY_EACH (item, finding->evidence)
        buffer_printf(&evidence, "%s%s %s", evidence.size ? "; " : "", item->label, buffer_text(&item->text));
    append_between(out, "\n**", finding->id, "**");
    append_between(out, " (", severity_name(finding->severity), "): ");
    append_between(out, "", finding->statement, "\n\n");
    append_item(out, "What to do", text_or(finding->advice, ""));
    append_item(out, "Gain", buffer_text(&finding->gain));
    buffer_add(out, finding->code.count ? "- Code, with its share of the span:\n" : "");
    ARRAY_EACH (item, finding->code) {
        append_between(out, "  - ", buffer_text(&item->name), "");
        if (item->source.size)
            append_between(out, " (", item->source.data, ")");
        buffer_printf(out, " %s\n", item->share.text);
    }
    append_item(out, "Waited for", buffer_text(&finding->wait));
    append_item(out, "When", buffer_text(&finding->span));
    append_item(out, "Where", buffer_text(&finding->hosts));
    append_item(out, "Evidence", buffer_text(&evidence));
    buffer_free(&evidence);
}

static void append_current(struct buffer *out, const struct report *report)
{
    struct current_view view;
    if (current_view_if_changed(&view, report->run, report->summary)) {
        append_between(out, "\n#### Now\n\n", buffer_text(&view.heading), "\n");
        buffer_add(out, view.lines.count ? "\n" : "");
        ARRAY_EACH (line, view.lines)
            append_item(out, line->label, buffer_text(&line->text));
        if (view.has_finding)
            append_finding(out, &view.finding);
    }
    current_view_free(&view);
}

static void append_table(struct buffer *out, const struct detail_table *table)
{
    buffer_printf(out, "\n#### %s\n\n|", table->title);
    ARRAY_EACH (column, table->columns)
        buffer_printf(out, " %s |", column->heading);
    buffer_add(out, "\n|");
    ARRAY_EACH (column, table->columns)
        buffer_add(out, column->is_number ? "---:|" : "---|");
    ARRAY_EACH (row, table->rows) {
        buffer_add(out, "\n|");
        ARRAY_EACH (cell, row->cells)
            append_between(out, " ", buffer_text(&cell->text), " |");
    }
    buffer_add(out, "\n");
    ARRAY_EACH (note, table->notes)
        append_between(out, "\n", *note, "\n");
}

static void append_profile(struct buffer *out, const struct summary *summary)
{
    struct detail_tables tables = {0};
    struct buffer lack = {0};
    profile_tables_add_hang(&tables, summary);
    profile_tables_add(&tables, summary);
    ARRAY_EACH (table, tables)
        append_table(out, table);
    profile_append_costly_layer(&lack, &summary->profile);
    if (lack.size)
        append_between(out, "\n> **Profile:** ", lack.data, "\n");
    buffer_free(&lack);
    detail_tables_free(&tables);
}

static void append_origin(struct buffer *out, const struct summary *summary)
{
    struct detail_tables tables = {0};
    details_add_origin(&tables, summary);
    ARRAY_EACH (table, tables) {
        buffer_printf(out, "\n#### %s\n\n", table->caption);
        ARRAY_EACH (row, table->rows) {
            const struct detail_cell *cell = row->cells.items;
            append_between(out, "- ", row->label, ": ");
            markdown_append_text(out, buffer_text(&cell->text));
            if (cell->is_unknown && *text_or(cell->caveat.reason, ""))
                append_between(out, " (", cell->caveat.reason, ")");
            buffer_add(out, "\n");
        }
    }
    detail_tables_free(&tables);
}

static int write_markdown(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    struct summary_view view;
    struct buffer text = {0};
    summary_view_make(&view, report->summary);
    append_between(&text, "### ", buffer_text(&view.outcome), "\n");
    if (view.verdict)
        append_between(&text, view.is_running ? "\nSo far: " : "\n", view.verdict, "\n");
    if (view.last_seen.size)
        append_between(&text, "\n", view.last_seen.data, "\n");
    if (view.command.size)
        append_command(&text, view.command.data);
    append_headlines(&text, &view.headlines);
    if (view.slurm_script.size) {
        buffer_add(&text, "\nAsk Slurm for this next time:\n");
        append_code(&text, text_trim(view.slurm_script.data));
    }
    append_warnings(&text, view.warnings);
    append_current(&text, report);
    buffer_add(&text, view.findings.count ? "\n#### Findings\n" : "");
    ARRAY_EACH (finding, view.findings)
        append_finding(&text, finding);
    append_profile(&text, report->summary);
    append_origin(&text, report->summary);
    fputs(buffer_text(&text), out);
    buffer_free(&text);
    summary_view_free(&view);
    return 0;
}

const struct format markdown_format = {"markdown",
                                       ".md",
                                       "a summary for a pull request",
                                       .write = write_markdown,
                                       .write_comparison = comparison_as_markdown,
                                       .write_many = totals_as_markdown};
