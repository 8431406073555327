#include "report/compare/differences.h"

#include "base/text.h"

#define MOST_OF_A_KIND 8
#define WIDEST_SIDE 100
/* A long value starts this many bytes before the place at which it differs. */
#define LEAD_BYTES 20

static void append_side(struct buffer *out, const char *text, const char *other)
{
    size_t same = 0;
    while (other && text[same] && text[same] == other[same])
        same++;
    bool is_long = text_columns(text) > WIDEST_SIDE || (other && text_columns(other) > WIDEST_SIDE);
    int skipped = is_long && same > 2 * (size_t)LEAD_BYTES ? text_fitting_size(text, same - LEAD_BYTES) : 0;
    text += skipped;
    size_t size = text_size_within_columns(text, WIDEST_SIDE);
    buffer_printf(out, "%s%.*s%s", skipped ? "..." : "", (int)size, text, text[size] ? "..." : "");
    buffer_add(out, *text ? "" : "''");
}

static char *words_of(const struct compared_difference *difference)
{
    const char *a = difference->baseline, *b = difference->candidate;
    struct buffer text = {0};
    if (text_equal(a, b))
        return xformat("both %s, so the code may differ", a);
    if (difference->name)
        buffer_printf(&text, "%s: ", difference->name);
    if (a && b) {
        append_side(&text, a, b);
        buffer_add(&text, " → ");
        append_side(&text, b, a);
    } else {
        append_side(&text, text_or(a, b), NULL);
        buffer_printf(&text, " (only in %c)", side_letter(a ? SIDE_BASELINE : SIDE_CANDIDATE));
    }
    return buffer_take(&text);
}

/* Appends "commit, variables or hardware" of the parts that `side` lacks, and that `other` lacks too or else has. */
static void add_lack(struct buffer *out, const char *start, const struct compared_run *side,
                     const struct compared_run *other, bool of_both)
{
    ARRAY(const char *) parts = {0};
    ARRAY_EACH (part, side->not_recorded)
        if (name_list_has(&other->not_recorded, *part) == of_both)
            *ARRAY_PUSH(parts) = *part;
    if (parts.count)
        buffer_printf(out, "%s%s ", out->size ? " " : "", start);
    for (size_t i = 0; i < parts.count; i++)
        buffer_printf(out, "%s%s", parts.items[i], i + 1 == parts.count ? "." : i + 2 == parts.count ? " or " : ", ");
    free(parts.items);
}

void view_add_differences(struct view_section *section, const struct comparison *comparison)
{
    const struct compared_run *a = &comparison->baseline, *b = &comparison->candidate;
    const struct compared_difference *all = comparison->differences.items;
    size_t count = comparison->differences.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *label = difference_kind_choices()->items[all[first].kind].label;
        for (; end < count && all[end].kind == all[first].kind; end++)
            if (end - first < MOST_OF_A_KIND)
                view_list_add(&section->list, label, "", words_of(&all[end]));
        if (end - first > MOST_OF_A_KIND)
            view_list_add(&section->list, label, "", xformat("and %zu more", end - first - MOST_OF_A_KIND));
    }
    struct buffer text = {0};
    if (!count) {
        buffer_add(&text, "Nothing that was recorded differs.");
        add_lack(&text, "Neither run has a record of its", a, b, true);
    }
    add_lack(&text, "A has no record of its", a, b, false);
    add_lack(&text, "B has no record of its", b, a, false);
    if (text.size)
        name_list_add(&section->paragraphs, text.data);
    buffer_free(&text);
}
