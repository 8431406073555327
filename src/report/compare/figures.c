#include "report/compare/figures.h"

#include "analysis/compare/comparison.h"
#include "base/text.h"
#include "base/text_index.h"
#include "report/compare/checks.h"
#include "report/field_words.h"
#include "report/totals/numbers.h"

#include <math.h>
#include <stdio.h>

/* Smaller changes get no colour, since runs differ by that much anyway. */
#define NOTABLE_PERCENT 2.0
/* A smaller change is 0.0 at one decimal. */
#define LEAST_SHOWN 0.05

struct figure_table {
    struct view_section *section;
    struct view_list *notes;
    struct text_index reasons; /* It has each reason's place among the notes. */
};

/* Reasons are long and repeat, so each is a numbered note. */
static void add_remark(struct figure_table *table, struct buffer *remarks, const char *who, const char *remark,
                       const char *reason)
{
    struct view_list *notes = table->notes;
    size_t note = text_index_add(&table->reasons, reason, notes->entries.count);
    char label[16];
    snprintf(label, sizeof(label), "(%zu)", note + 1);
    if (note == notes->entries.count)
        view_list_add(notes, label, "", xstrdup(reason));
    buffer_printf(remarks, "%s%s%s %s", remarks->size ? ", " : "", who, remark, label);
}

static char *remarks_of(struct figure_table *table, const struct compared_row *row)
{
    struct buffer remarks = {0};
    const struct compared_value *a = &row->baseline, *b = &row->candidate;
    bool are_alike = a->quality == b->quality && text_equal(a->reason, b->reason);
    if (row->mismatch)
        add_remark(table, &remarks, "", "not comparable", row->mismatch);
    if (a->reason)
        add_remark(table, &remarks, are_alike ? "" : "A ", quality_name(a->quality), a->reason);
    if (b->reason && !are_alike)
        add_remark(table, &remarks, "B ", quality_name(b->quality), b->reason);
    noise_append_remark(&remarks, row);
    return buffer_take(&remarks);
}

static char *result_of(const struct compared_value *side, const struct compared_value *other)
{
    if (!(side->spread.standard_deviation > 0))
        return xstrdup(format_result_beside(side->value, other->value).text);
    struct buffer text = {0};
    struct number_style style = {0};
    number_style_see(&style, side->value);
    number_style_see(&style, other->value);
    number_append(&text, &style, side->value, side->spread.standard_deviation, NULL);
    return buffer_take(&text);
}

static char *value_of(enum unit unit, const struct compared_value *side, const struct compared_value *other)
{
    if (unit == UNIT_RESULT)
        return result_of(side, other);
    double deviation = side->spread.standard_deviation, amount = side->value;
    /* A hundredth of a core is too coarse to show how two small loads differ. */
    unit = unit == UNIT_CORES ? UNIT_NONE : unit;
    double largest = fmax(fabs(amount), fabs(other->value));
    struct quantity value = unit_quantity_beside(unit, amount, largest, NULL);
    return deviation > 0 ? xformat("%s ± %s", value.text, unit_quantity_beside(unit, deviation, largest, NULL).text)
                         : xstrdup(value.text);
}

static char *change_of(enum unit unit, const struct compared_row *row)
{
    double change = row->change, percent = row->change_percent;
    if (isnan(change) || change == 0)
        return xstrdup(change == 0 ? "same" : "");
    /* A percentage says little of a result that is not positive, or that changed only in its last digits. */
    if (unit == UNIT_RESULT && (row->baseline.value <= 0 || row->candidate.value < 0 || fabs(percent) < LEAST_SHOWN))
        return xformat("%+.4g", change);
    if (unit == UNIT_PERCENT)
        return xformat("%+.1f points", fabs(change) < LEAST_SHOWN ? 0 : change);
    if (percent >= LARGEST_PERCENT)
        return xformat("%s times", format_number(1 + percent / 100).text);
    return isnan(percent) ? xstrdup("from 0")
                          : xformat("%+.*f%%", fabs(percent) < 100, fabs(percent) < LEAST_SHOWN ? 0 : percent);
}

static const char *tone_of(const struct compared_figure *figure, const struct compared_row *row)
{
    double percent = row->change_percent;
    if (figure->is_neutral || row->doubt || noise_explains(row) || !(fabs(percent) >= NOTABLE_PERCENT))
        return "";
    return (percent > 0) == figure->is_throughput ? "good" : "warning";
}

/* Takes over the label. */
static void add_row(struct figure_table *table, char *label, const struct compared_figure *figure,
                    const struct compared_row *row)
{
    enum unit unit = compared_field(figure)->unit;
    const struct compared_value *a = &row->baseline, *b = &row->candidate;
    *ARRAY_PUSH(table->section->rows) = (struct view_row){
        {label, value_of(unit, a, b), value_of(unit, b, a), change_of(unit, row), remarks_of(table, row)},
        tone_of(figure, row)};
}

static bool have_same_value(const struct compared_value *a, const struct compared_value *b)
{
    return value_equal(VALUE_OF(compared_value, a, value), VALUE_OF(compared_value, b, value));
}

static void add_figures(struct figure_table *table, const struct comparison *comparison)
{
    const struct compared_row *gpus = COMPARISON_ROW(comparison, energy.metered.gpu_joules);
    for (size_t i = 0; i < comparison->figures.count; i++) {
        const struct compared_figure *figure = &compared_figures[i];
        const struct compared_row *row = &comparison->figures.items[i];
        /* In logs, the totals are only the GPUs' energy again. */
        bool repeats_gpus = compared_field(figure)->unit == UNIT_JOULES && row != gpus &&
                            have_same_value(&row->baseline, &gpus->baseline) &&
                            have_same_value(&row->candidate, &gpus->candidate);
        if (!(isnan(row->baseline.value) && isnan(row->candidate.value)) && !repeats_gpus)
            add_row(table, xstrdup(figure->label), figure, row);
    }
}

static void add_marks(struct figure_table *table, const struct compared_figure *figures,
                      const struct compared_mark *marks, size_t count)
{
    for (size_t i = 0; figures[i].key; i++) {
        for (size_t mark = 0; mark < count; mark++) {
            char *label = xformat("%s, %s", marks[mark].name, figures[i].label);
            text_make_printable(label);
            add_row(table, label, &figures[i], &marks[mark].figures.items[i]);
        }
    }
}

void view_add_figures(struct view_section *section, struct view_list *notes, const struct comparison *comparison)
{
    struct figure_table table = {section, notes};
    add_figures(&table, comparison);
    add_marks(&table, compared_result_figures, comparison->results.items, comparison->results.count);
    add_marks(&table, compared_count_figures, comparison->counts.items, comparison->counts.count);
    add_marks(&table, compared_region_figures, comparison->regions.items, comparison->regions.count);
    text_index_free(&table.reasons);
}
