#include "report/html/table.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/html/page.h"
#include "report/markup.h"

#define MAX_ROWS 128
#define ROWS_IN_VIEW 16
#define URGENCIES 4

void html_append_trust(struct buffer *out, struct figure figure)
{
    if (figure.quality == QUALITY_MEASURED || figure.quality == QUALITY_UNAVAILABLE)
        return;
    buffer_printf(out, "<a href=\"#quality\" class=\"trust %s\"", quality_name(figure.quality));
    html_append_between(out, " title=\"", figure_reason(figure), "\">");
    buffer_printf(out, "%s</a> ", quality_name(figure.quality));
}

void html_append_label(struct buffer *out, const char *key)
{
    struct buffer label = {0};
    field_append_label(&label, key);
    html_append_text(out, buffer_text(&label));
    buffer_free(&label);
}

static bool is_known(const json_t *value)
{
    return value && !json_is_null(value);
}

static void append_cell(struct buffer *out, const json_t *summary, const char *pointer, const char *path,
                        const json_t *value)
{
    struct figure figure = summary_figure(summary, "%s/%s", pointer, path);
    if (!is_known(value)) {
        html_append_between(out, "<td class=\"number muted\" title=\"", figure_reason(figure), "\">unknown</td>");
        return;
    }
    struct buffer text = {0};
    field_append_value(&text, summary, text_basename(path), value);
    buffer_add(out, json_is_number(value) ? "<td class=\"number\">" : "<td>");
    html_append_trust(out, figure);
    html_append_between(out, "", buffer_text(&text), "</td>");
    buffer_free(&text);
}

void html_append_cell(struct buffer *out, const json_t *summary, const char *pointer, const char *path)
{
    append_cell(out, summary, pointer, path, json_at(json_at(summary, pointer), path));
}

static const json_t *first_known(const json_t *list, const char *path)
{
    for (size_t i = 0; i < json_array_size(list) && i < MAX_ROWS; i++)
        if (is_known(json_at(json_array_get(list, i), path)))
            return json_at(json_array_get(list, i), path);
    return NULL;
}

/* The lower, the sooner it should be seen. */
static int urgency_of(const json_t *summary, const json_t *item)
{
    const json_t *rank = json_object_get(item, "rank"), *host = json_object_get(item, "host");
    size_t index;
    json_t *finding;
    if (json_equal(rank, json_at(summary, "run/failed_rank")))
        return 0;
    json_array_foreach (json_object_get(summary, "findings"), index, finding)
        if (json_equal(rank, json_at(finding, "evidence/busiest_rank")))
            return 0;
    if (text_equal(json_text_at(item, "state", ""), "interrupted"))
        return 1;
    json_array_foreach (json_object_get(summary, "findings"), index, finding)
        if (json_equal(host, json_at(finding, "hosts/0")))
            return 2;
    return URGENCIES - 1;
}

/* All in order, or, where they do not fit, first those that failed or that a finding is about. */
static size_t choose_rows(const json_t *summary, const json_t *list, size_t rows[MAX_ROWS])
{
    size_t count = 0, all = json_array_size(list);
    for (int urgency = 0; urgency < URGENCIES; urgency++)
        for (size_t i = 0; i < all && count < MAX_ROWS; i++)
            if (urgency == (all > MAX_ROWS ? urgency_of(summary, json_array_get(list, i)) : 0))
                rows[count++] = i;
    return count;
}

void html_append_list(struct buffer *out, const json_t *summary, const char *pointer, const struct html_column *columns)
{
    const json_t *list = json_at(summary, pointer), *example;
    size_t rows[MAX_ROWS], count = choose_rows(summary, list, rows);
    buffer_printf(out, "<div class=\"table list%s\" tabindex=\"0\"><table>\n<thead><tr>",
                  count > ROWS_IN_VIEW && json_object_get(json_array_get(list, 0), "host") ? " long" : "");
    for (const struct html_column *column = columns; column->path; column++)
        if ((example = first_known(list, column->path)))
            buffer_printf(out, "<th%s>%s</th>", json_is_number(example) ? " class=\"number\"" : "", column->heading);
    buffer_add(out, "</tr></thead>\n<tbody>\n");
    for (size_t i = 0; i < count; i++) {
        char *item = xformat("%s/%zu", pointer, rows[i]);
        buffer_add(out, "<tr>");
        for (const struct html_column *column = columns; column->path; column++)
            if (first_known(list, column->path))
                html_append_cell(out, summary, item, column->path);
        buffer_add(out, "</tr>\n");
        free(item);
    }
    buffer_add(out, "</tbody></table></div>\n");
    if (json_array_size(list) > MAX_ROWS)
        buffer_printf(out, "<p class=\"muted\">The JSON report has %zu more.</p>\n", json_array_size(list) - MAX_ROWS);
}

void html_append_field(struct buffer *out, const json_t *summary, const char *pointer, const char *key,
                       const char *label)
{
    const json_t *value = json_object_get(json_at(summary, pointer), key);
    if (!is_known(value) || json_is_object(value) ||
        (json_is_array(value) && !json_is_string(json_array_get(value, 0))))
        return;
    buffer_add(out, "<tr><th>");
    if (label)
        html_append_text(out, label);
    else
        html_append_label(out, key);
    buffer_add(out, "</th>");
    append_cell(out, summary, pointer, key, value);
    buffer_add(out, "</tr>\n");
}

void html_append_fields(struct buffer *out, const json_t *summary, const char *pointer)
{
    const char *key;
    json_t *object = json_at(summary, pointer), *value;
    json_object_foreach (object, key, value)
        html_append_field(out, summary, pointer, key, NULL);
}
