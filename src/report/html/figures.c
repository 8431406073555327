/* The parts of a page that show figures with their quality. */
#include "report/html/page.h"
#include "report/html/parts.h"

#include <math.h>

#define MAX_FIGURES_NAMED 10

/* Appends "estimated", "partial" or "suspect" as a link to the reasons, and nothing for another quality. */
static void append_quality(struct buffer *out, enum quality quality, const char *reason)
{
    if (quality == QUALITY_MEASURED || quality == QUALITY_UNAVAILABLE)
        return;
    buffer_printf(out, "<a href=\"#quality\" class=\"trust %s\"", quality_name(quality));
    html_append_between(out, " title=\"", reason, "\">");
    buffer_printf(out, "%s</a> ", quality_name(quality));
}

void html_append_tiles(struct buffer *out, const struct tiles *tiles)
{
    buffer_add(out, "<section class=\"tiles\">\n<h2 class=\"unseen\">Headline figures</h2>\n");
    ARRAY_EACH (tile, *tiles) {
        bool is_known = figure_known(tile->figure);
        buffer_printf(out, "<div class=\"tile\"><h3>%s</h3><strong%s>%s</strong>", tile->title,
                      is_known ? "" : " class=\"muted\"", tile->text.text);
        if (tile->share >= 0)
            buffer_printf(out, "<div class=\"bar\"><div style=\"width:%.1f%%\"></div></div>",
                          100 * fmin(tile->share, 1));
        if (is_known)
            html_append_between(out, "<p>", buffer_text(&tile->detail), "</p>");
        else
            buffer_add(out, "<p><a href=\"#quality\">Why?</a></p>");
        append_quality(out, tile->figure.quality, figure_reason(tile->figure));
        buffer_add(out, "</div>\n");
    }
    buffer_add(out, "</section>\n");
}

void html_append_slurm(struct buffer *out, const struct summary_view *view)
{
    const struct slurm_uses *uses = &view->slurm_uses;
    if (!uses->count)
        return;
    html_append_between(out, "<section id=\"slurm\">\n<h2>Slurm job ", view->slurm_job_id, "</h2>\n");
    html_table_begin(out, "", "Slurm job");
    buffer_add(out, "<thead><tr><td></td><th class=\"number\">Used</th><th "
                    "class=\"number\">Requested</th><th class=\"number\">Share</th></tr></thead>\n<tbody>\n");
    for (const struct slurm_use *use = uses->items; use < uses->items + uses->count; use++) {
        buffer_printf(out, "<tr><th>%s</th><td class=\"number\">", use->heading);
        append_quality(out, use->figure.quality, figure_reason(use->figure));
        html_append_between(out, " ", use->used_cell.text, "</td>");
        html_append_between(out, "<td class=\"number\">", use->requested_cell.text, "</td>");
        html_append_between(out, "<td class=\"number\">", use->share.text, "</td></tr>\n");
    }
    buffer_add(out, "</tbody></table></div>\n");
    if (view->slurm_script.size)
        html_append_between(out, "<h3>Ask for this next time</h3>\n<pre tabindex=\"0\">", view->slurm_script.data,
                            "</pre>\n");
    buffer_add(out, "</section>\n");
}

static void append_row(struct buffer *out, const struct detail_row *row, enum detail_layout layout)
{
    buffer_add(out, "<tr>");
    if (layout == DETAIL_SPREADS) {
        html_append_between(out, "<td>", row->label, " ");
        append_quality(out, row->caveat.quality, row->caveat.reason);
        buffer_add(out, "</td>");
    } else if (row->label) {
        html_append_between(out, row->is_part ? "<th class=\"part\">" : "<th>", row->label, "</th>");
    }
    ARRAY_EACH (cell, row->cells) {
        if (cell->is_unknown) {
            html_append_between(out, "<td class=\"number muted\" title=\"", cell->caveat.reason, "\">");
        } else if (cell->function_file) {
            html_append_between(out, "<td data-file=\"", cell->function_file, "\">");
        } else {
            buffer_add(out, cell->is_number ? "<td class=\"number\">" : "<td>");
            append_quality(out, cell->caveat.quality, cell->caveat.reason);
        }
        html_append_between(out, "", buffer_text(&cell->text), "</td>");
    }
    buffer_add(out, "</tr>\n");
}

void html_append_table(struct buffer *out, const struct detail_table *table)
{
    static const char *const classes[] = {
        [DETAIL_LIST] = "list", [DETAIL_LONG_LIST] = "list long", [DETAIL_SPREADS] = "list", [DETAIL_GRID] = ""};
    if (table->layout == DETAIL_SHEET) {
        /* A sheet's text wraps, so it never scrolls. */
        html_append_between(out, "<div class=\"table sheet\"><table>\n<caption>", table->caption, "</caption>\n");
    } else {
        html_table_begin(out, classes[table->layout], table->title ? table->title : "Figures");
        buffer_add(out, table->layout == DETAIL_GRID ? "<thead><tr><td></td>" : "<thead><tr>");
        ARRAY_EACH (column, table->columns)
            buffer_printf(out, "<th%s>%s</th>", column->is_number ? " class=\"number\"" : "", column->heading);
        buffer_add(out, "</tr></thead>\n");
    }
    buffer_add(out, "<tbody>\n");
    ARRAY_EACH (row, table->rows)
        append_row(out, row, table->layout);
    buffer_add(out, "</tbody></table></div>\n");
    ARRAY_EACH (note, table->notes)
        html_append_between(out, "<p class=\"muted\">", *note, "</p>\n");
}

void html_append_details(struct buffer *out, const struct details *details)
{
    ARRAY_EACH (table, details->sections) {
        buffer_printf(out, "<section id=\"%s\">\n", table->anchor);
        if (table->title)
            buffer_printf(out, "<h2>%s</h2>\n", table->title);
        html_append_table(out, table);
        buffer_add(out, "</section>\n");
    }
    buffer_add(out, "<section id=\"metadata\">\n<h2>Metadata</h2>\n<div class=\"sheets\">\n");
    ARRAY_EACH (table, details->metadata)
        html_append_table(out, table);
    buffer_add(out, "</div>\n<details>\n<summary>More figures</summary>\n<div class=\"sheets\">\n");
    ARRAY_EACH (table, details->more_figures)
        html_append_table(out, table);
    buffer_add(out, "</div>\n</details>\n</section>\n");
}

static void append_reason(struct buffer *out, const struct reason_row *row)
{
    const char *label = quality_name(row->quality);
    buffer_printf(out, "<li><span class=\"trust %s\">%s</span><div><p class=\"figures\">", label, label);
    for (size_t i = 0; i < row->figures.count && i < MAX_FIGURES_NAMED; i++)
        html_append_between(out, i ? ", " : "", row->figures.items[i], "");
    if (row->figures.count > MAX_FIGURES_NAMED)
        buffer_printf(out, " and %zu more", row->figures.count - MAX_FIGURES_NAMED);
    html_append_between(out, "</p><p class=\"muted\">Reason: ", row->text, ".");
    if (row->fix)
        html_append_between(out, " ", row->fix, "");
    buffer_add(out, "</p></div></li>\n");
}

void html_append_reasons(struct buffer *out, const struct reason_rows *rows)
{
    if (!rows->count)
        return;
    buffer_add(out, "<section id=\"quality\" tabindex=\"-1\">\n<h2>What could not be measured</h2>\n"
                    "<ul class=\"card reasons\">\n");
    ARRAY_EACH (row, *rows)
        append_reason(out, row);
    buffer_add(out, "</ul>\n");
    if (rows->is_cut_short)
        buffer_add(out, "<p class=\"muted\">The JSON report has the whole list.</p>\n");
    buffer_add(out, "</section>\n");
}
