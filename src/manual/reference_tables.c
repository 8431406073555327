#include "manual/reference_tables.h"

#include "analysis/code/advice_table.h"
#include "base/settings.h"
#include "manual/markdown.h"
#include "model/metric.h"

#include <ctype.h>

void reference_add_advice(struct buffer *page)
{
    buffer_add(page, "| Seen | Advice | Mistake | Saves |\n|---|---|---|---|\n");
    for (const struct advice_row *row = advice_rows; row < advice_rows + advice_row_count; row++) {
        if (!row->seen)
            continue;
        buffer_printf(page, "| %s | ", row->seen);
        markdown_add_cell_text(page, row->text);
        buffer_add(page, row->is_fault ? " | Yes" : " | ");
        if (row->fault_from > 0)
            buffer_printf(page, "From %.0f%%", 100 * row->fault_from);
        buffer_add(page, " | ");
        if (row->saved_share > 0)
            buffer_printf(page, "%.0f%%", 100 * row->saved_share);
        buffer_add(page, " |\n");
    }
}

void reference_add_metrics(struct buffer *page)
{
    static const struct {
        const char *kind, *scope;
    } words[METRIC_COUNT] = {
#define METRIC(id, name, unit, kind, scope, ...) {#kind, #scope},
#include "model/metrics.def"
#undef METRIC
    };
    buffer_add(page, "| Metric | Kind | Entity | Meaning |\n|---|---|---|---|\n");
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        size_t start = page->size;
        buffer_printf(page, "| `%s` | %s | %s | ", metric_table[i].name, words[i].kind, words[i].scope);
        for (char *c = page->data + start; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        markdown_add_cell_text(page, metric_table[i].help);
        buffer_add(page, " |\n");
    }
}

void reference_add_variables(struct buffer *page)
{
    const struct {
        const char *topic, *const *names;
    } rows[] = {
#define VARIABLES(topic, ...) {topic, (const char *const[]){__VA_ARGS__, NULL}},
#include "model/variables.def"
#undef VARIABLES
    };
    buffer_add(page, "| For | Variables |\n|---|---|\n");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        buffer_printf(page, "| %s |", rows[i].topic);
        for (const char *const *name = rows[i].names; *name; name++)
            buffer_printf(page, " `%s`%s", *name, name[1] ? "," : " |\n");
    }
}

void reference_add_settings(struct buffer *page)
{
    buffer_add(page, "| Key | Default | Meaning |\n|---|---|---|\n");
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT; setting++) {
        buffer_printf(page, "| `%s` | ", setting->key);
        if (setting->fallback)
            buffer_printf(page, "`%s`", setting->fallback);
        buffer_printf(page, " | %c", toupper((unsigned char)setting->help[0]));
        markdown_add_cell_text(page, setting->help + 1);
        buffer_add(page, " |\n");
    }
}
