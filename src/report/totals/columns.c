#include "report/totals/columns.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

static const char *const fixed_headings[] = {
    [COLUMN_RUN] = "Run",       [COLUMN_STARTED] = "Started",       [COLUMN_STATE] = "State",
    [COLUMN_ROUNDS] = "Rounds", [COLUMN_ROUND_TIME] = "Mean round",
};

#define LIST_MEMORY_HEADING "Memory"

/* The amounts are in the order of their columns. Any other is shown only where the runs are sorted by it. */
static const struct {
    size_t offset;
    bool is_listed;
} usual_amounts[] = {
    {offsetof(struct amounts, wall_seconds), true},
    {offsetof(struct amounts, cpu_hours), true},
    {offsetof(struct amounts, gpu_hours)},
    {offsetof(struct amounts, peak_memory_bytes), true},
    {offsetof(struct amounts, facility_kwh)},
    {offsetof(struct amounts, co2_grams)},
    {offsetof(struct amounts, cost)},
};

struct chooser {
    const struct totals_table *table;
    enum totals_form form;
    struct totals_columns columns;
};

static struct totals_column *add_own(struct chooser *chooser, enum totals_column_kind kind, const char *heading)
{
    struct totals_column *column = ARRAY_PUSH(chooser->columns);
    *column = (struct totals_column){kind, xstrdup(heading), .is_number = kind >= COLUMN_ROUNDS};
    for (char *letter = column->heading; *letter && totals_form_is_list(chooser->form); letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return column;
}

static struct totals_column *add_fixed(struct chooser *chooser, enum totals_column_kind kind)
{
    return add_own(chooser, kind, fixed_headings[kind]);
}

static bool is_like_own_heading(const char *name)
{
    bool is_like = strcasecmp(name, LIST_MEMORY_HEADING) == 0;
    for (size_t i = 0; i < COUNT_OF(fixed_headings); i++)
        is_like |= fixed_headings[i] && strcasecmp(name, fixed_headings[i]) == 0;
    FIELD_EACH (field, amounts_type())
        is_like |= strcasecmp(name, field->label) == 0;
    return is_like;
}

/* Its heading is what --sort takes for it. */
static struct totals_column *add_named(struct chooser *chooser, enum totals_column_kind kind,
                                       const struct seen_name *seen)
{
    bool is_result = kind == COLUMN_RESULT;
    const char *prefix = !is_like_own_heading(seen->name)
                             ? order_prefix_of(&chooser->table->rows, seen->name, is_result)
                         : is_result ? RESULT_PREFIX
                                     : TAG_PREFIX;
    *ARRAY_PUSH(chooser->columns) =
        (struct totals_column){kind, xformat("%s%s", prefix, seen->name), seen->name, .is_number = !seen->has_text};
    return &chooser->columns.items[chooser->columns.count - 1];
}

static void add_tags(struct chooser *chooser)
{
    const struct totals_rows *rows = &chooser->table->rows;
    for (size_t i = 0; i < seen_names_columns(&rows->tags); i++) {
        const struct seen_name *tag = &rows->tags.items[i];
        if (tag->varies || tag->runs < rows->count || chooser->form == TOTALS_PIPED_LIST)
            add_named(chooser, COLUMN_TAG, tag);
        else
            tags_set(&chooser->columns.equal_tags, tag->name, tag->first_value);
    }
}

static void add_results(struct chooser *chooser)
{
    const struct totals_rows *rows = &chooser->table->rows;
    for (size_t i = 0; i < seen_names_columns(&rows->results); i++) {
        struct totals_column *column = add_named(chooser, COLUMN_RESULT, &rows->results.items[i]);
        ARRAY_EACH (row, *rows) {
            const struct totals_result *result = totals_run_result(row->shared, column->name);
            if (result)
                number_style_see(&column->style, result->value.value);
        }
    }
}

static bool is_sorted_by(const struct chooser *chooser, const struct field *field)
{
    ARRAY_EACH (key, chooser->table->order)
        if (key->field == field)
            return true;
    return false;
}

static struct number_style style_of(const struct chooser *chooser, const struct field *amount, bool is_of_a_round)
{
    struct number_style style = {amount};
    size_t place = (size_t)(amount - amounts_type()->fields);
    ARRAY_EACH (row, chooser->table->rows)
        number_style_see(&style, is_of_a_round && row->rounds ? amount_at(&row->rounds->mean, place)->value
                                                              : row->values[place]);
    return style;
}

static void add_amount(struct chooser *chooser, const struct field *amount)
{
    ARRAY_EACH (column, chooser->columns)
        if (column->kind == COLUMN_AMOUNT && column->style.amount == amount)
            return;
    bool is_list = totals_form_is_list(chooser->form);
    struct number_style style = style_of(chooser, amount, chooser->form == TOTALS_FOR_A_PAPER);
    double total = amount_at(&chooser->table->report.total.amounts, (size_t)(amount - amounts_type()->fields))->value;
    bool is_empty = amount == FIELD_OF(amounts, gpu_hours) ? !(total > 0) : !style.known && !isfinite(total);
    if (is_empty && !is_list)
        return;
    if (!is_list)
        number_style_see_total(&style, total);
    bool is_memory = amount == FIELD_OF(amounts, peak_memory_bytes);
    add_own(chooser, COLUMN_AMOUNT, is_list && is_memory ? LIST_MEMORY_HEADING : amount->label)->style = style;
}

static void add_amounts(struct chooser *chooser)
{
    for (size_t i = 0; i < COUNT_OF(usual_amounts); i++)
        if (usual_amounts[i].is_listed || !totals_form_is_list(chooser->form))
            add_amount(chooser, field_at(amounts_type(), usual_amounts[i].offset));
    FIELD_EACH (amount, amounts_type())
        if (is_sorted_by(chooser, amount))
            add_amount(chooser, amount);
}

static void add_rounds(struct chooser *chooser)
{
    if (!chooser->columns.has_rounds)
        return;
    add_fixed(chooser, COLUMN_ROUNDS);
    if (chooser->form != TOTALS_FOR_A_PAPER)
        add_fixed(chooser, COLUMN_ROUND_TIME)->style = style_of(chooser, FIELD_OF(amounts, wall_seconds), true);
}

struct totals_columns totals_columns_choose(const struct totals_table *table, enum totals_form form)
{
    struct chooser chooser = {table, form};
    ARRAY_EACH (row, table->rows) {
        chooser.columns.has_rounds |= row->rounds != NULL;
        chooser.columns.has_failure |= row->shared->succeeded == ANSWER_NO;
    }
    bool is_list = totals_form_is_list(form);
    add_fixed(&chooser, COLUMN_RUN);
    if (is_list || is_sorted_by(&chooser, FIELD_OF(totals_run, started)))
        add_fixed(&chooser, COLUMN_STARTED);
    if (form != TOTALS_FOR_A_PAPER || chooser.columns.has_failure || table->report.groups.count)
        add_fixed(&chooser, COLUMN_STATE);
    if (is_list)
        add_amounts(&chooser);
    add_tags(&chooser);
    add_results(&chooser);
    add_rounds(&chooser);
    if (!is_list)
        add_amounts(&chooser);
    return chooser.columns;
}

void totals_columns_free(struct totals_columns *columns)
{
    ARRAY_EACH (column, *columns)
        free(column->heading);
    free(columns->items);
    tags_free(&columns->equal_tags);
}
