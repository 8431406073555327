#include "report/totals/notes.h"

#include "base/text.h"

static struct buffer *next_sentence(struct buffer *out)
{
    buffer_add(out, out->size ? " " : "");
    return out;
}

void totals_note_equal_tags(struct buffer *out, const struct totals_view *view)
{
    const struct tags *tags = &view->columns.equal_tags;
    if (!tags->count)
        return;
    buffer_add(next_sentence(out), view->table->rows.count == 1 ? "Tags: " : "All runs have ");
    ARRAY_EACH (tag, *tags)
        buffer_printf(out, "%s=%s%s", tag->key, tag->value, tag == tags->items + tags->count - 1 ? "." : ", ");
}

void totals_note_order(struct buffer *out, const struct totals_view *view)
{
    const struct order *order = &view->table->order;
    if (!order->count)
        return;
    buffer_add(next_sentence(out), "Sorted by ");
    ARRAY_EACH (key, *order) {
        bool is_figure = key->result || (key->field && key->field->kind != FIELD_TEXT);
        const char *const directions[2][2] = {{"ascending", "descending"}, {"smallest first", "largest first"}};
        buffer_printf(out, "%s%s, %s", key == order->items ? "" : ", and then by ", key->spelling + 1,
                      directions[is_figure][key->is_descending]);
    }
    if (view->form != TOTALS_FOR_A_PAPER) {
        char *reversed = xformat("%c%s", order->items->is_descending ? '+' : '-', order->items->spelling + 1);
        buffer_add(out, "; --sort ");
        text_append_quoted(out, reversed);
        buffer_add(out, " reverses that");
        free(reversed);
    }
    buffer_add(out, ".");
}

static void note_joins(struct buffer *out, const struct totals_view *view)
{
    if (view->columns.has_rounds && view->form == TOTALS_FOR_A_PAPER)
        buffer_add(next_sentence(out), "A run's row gives the mean ± standard deviation of one round, over the rounds "
                                       "that succeeded. A bold row adds up all rounds.");
    else if (view->columns.has_rounds)
        buffer_add(next_sentence(out), "The mean round and the results are the mean ± standard deviation of the rounds "
                                       "that succeeded. The other figures add up all rounds.");
    if (view->shows_mean_of_runs)
        buffer_add(next_sentence(out), "A group's result is the mean ± standard deviation of its runs that succeeded.");
    if (figure_known(view->table->report.total.amounts.peak_memory_bytes))
        buffer_add(next_sentence(out), "A total's peak memory is the largest.");
}

static void note_marks(struct buffer *out, const struct totals_view *view)
{
    bool has_any = false;
    for (enum quality quality = QUALITY_ESTIMATED; quality <= QUALITY_UNAVAILABLE; quality++) {
        if (!view->shows_quality[quality])
            continue;
        bool is_unknown = quality == QUALITY_UNAVAILABLE;
        buffer_printf(has_any ? out : next_sentence(out), "%s %s %s",
                      has_any ? "," : "Marks:", is_unknown ? "-" : quality_mark(quality),
                      is_unknown ? "unknown" : quality_name(quality));
        has_any = true;
    }
    buffer_add(out, has_any ? "." : "");
    if (view->shows_partial_result)
        buffer_add(next_sentence(out), "A result after " PARTIAL_RESULT_MARK " is that of only a part of its run.");
}

static void note_gaps(struct buffer *out, const struct totals_view *view)
{
    const struct totals_sum *sum = &view->table->report.total;
    struct figure previous = {0};
    ARRAY_EACH (column, view->columns) {
        if (column->kind != COLUMN_AMOUNT)
            continue;
        bool is_cost = column->style.amount->unit == UNIT_MONEY && sum->costs.count;
        struct figure total =
            is_cost ? sum->costs.items[0].cost : *amount_at(&sum->amounts, totals_column_amount(column));
        if (total.quality < QUALITY_PARTIAL)
            continue;
        bool is_repeated = text_equal(figure_reason(total), figure_reason(previous));
        buffer_printf(next_sentence(out), "%s: %s.", column->heading, is_repeated ? "likewise" : figure_reason(total));
        previous = total;
    }
}

/* Without its column, a reader would take it that the runs had no GPU. */
static void note_unknown_gpus(struct buffer *out, const struct totals_view *view)
{
    struct figure hours = view->table->report.total.amounts.gpu_hours;
    if (!(hours.value > 0) && hours.quality >= QUALITY_PARTIAL)
        buffer_printf(next_sentence(out), "%s: %s.", FIELD_OF(amounts, gpu_hours)->label, figure_reason(hours));
}

void totals_note_figures(struct buffer *out, const struct totals_view *view)
{
    note_joins(out, view);
    note_marks(out, view);
    if (figure_known(view->table->report.total.amounts.facility_kwh))
        buffer_printf(next_sentence(out), "The energy is %s, with overhead and PUE.", view->table->energy_words);
    note_gaps(out, view);
    note_unknown_gpus(out, view);
}

char *totals_notes(const struct totals_view *view)
{
    struct buffer out = {0};
    buffer_add(&out, "");
    totals_note_equal_tags(&out, view);
    totals_note_order(&out, view);
    totals_note_figures(&out, view);
    text_make_printable(out.data);
    return buffer_take(&out);
}
