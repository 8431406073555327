#include "analysis/totals/order.h"

#include "base/listing.h"
#include "base/sort.h"
#include "base/tags.h"
#include "base/text.h"
#include "base/words.h"

#include <string.h>

#define MOST_KEYS_NAMED 60

/* Every amount is a key too. */
static const size_t run_fields[] = {offsetof(struct totals_run, round_seconds), offsetof(struct totals_run, name),
                                    offsetof(struct totals_run, started)};

static const struct field *find_field(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(run_fields); i++)
        if (text_equal(field_at(totals_run_type(), run_fields[i])->name, name))
            return field_at(totals_run_type(), run_fields[i]);
    /* A summary and `jobmeter list` give the CPU time under this name. */
    return text_equal(name, "cpu_seconds") ? FIELD_OF(amounts, cpu_hours) : field_find(amounts_type(), name);
}

const char *order_prefix_of(const struct totals_rows *rows, const char *name, bool is_result)
{
    bool is_enough = !strchr("+-", *name) && !text_starts_with(name, TAG_PREFIX) &&
                     !text_starts_with(name, RESULT_PREFIX) && !find_field(name) &&
                     !seen_names_find(is_result ? &rows->tags : &rows->results, name);
    return is_enough ? "" : is_result ? RESULT_PREFIX : TAG_PREFIX;
}

void order_list_keys(struct name_list *keys, const struct totals_rows *rows)
{
    ARRAY_EACH (result, rows->results)
        words_add(keys, "%s%s", order_prefix_of(rows, result->name, true), result->name);
    ARRAY_EACH (tag, rows->tags)
        words_add(keys, "%s%s", order_prefix_of(rows, tag->name, false), tag->name);
    FIELD_EACH (field, amounts_type())
        name_list_add(keys, field->name);
    for (size_t i = 0; i < COUNT_OF(run_fields); i++)
        name_list_add(keys, field_at(totals_run_type(), run_fields[i])->name);
}

static int refuse_key(const char *name, const struct totals_rows *rows, struct error *err)
{
    struct name_list keys = {0};
    struct buffer list = {0};
    order_list_keys(&keys, rows);
    listing_append_names(&list, &keys, MOST_KEYS_NAMED);
    error_set(err, "cannot sort by '%s', which none of these runs has. The keys are %s", name, buffer_text(&list));
    buffer_free(&list);
    name_list_free(&keys);
    return -1;
}

static const char *name_among(const struct seen_names *names, const char *name)
{
    const struct seen_name *seen = seen_names_find(names, name);
    return seen ? seen->name : NULL;
}

/* A field goes before a tag or a result of its name, so that a new tag cannot change what a script sorts by. */
static int find_key(struct sort_key *key, const char *name, const struct totals_rows *rows, struct error *err)
{
    const char *tag = text_after_prefix(name, TAG_PREFIX), *result = text_after_prefix(name, RESULT_PREFIX);
    key->field = find_field(name);
    key->tag = key->field || result ? NULL : name_among(&rows->tags, text_or(tag, name));
    key->result = key->field || tag ? NULL : name_among(&rows->results, text_or(result, name));
    if (key->tag && key->result)
        return error_set(err, "'%s' is both a tag and a result; sort by " TAG_PREFIX "%s or " RESULT_PREFIX "%s", name,
                         name, name);
    return key->field || key->tag || key->result ? 0 : refuse_key(name, rows, err);
}

int order_read(struct order *order, const struct name_list *typed, const struct totals_rows *rows, struct error *err)
{
    ARRAY_EACH (word, *typed) {
        bool has_sign = **word == '-' || **word == '+';
        struct sort_key key = {0};
        if (find_key(&key, *word + has_sign, rows, err) < 0)
            return -1;
        /* One looks for the highest score and the heaviest run, but reads settings and names in rising order. */
        key.is_descending = has_sign ? **word == '-' : key.result || (key.field && key.field->kind != FIELD_TEXT);
        key.spelling = xformat("%c%s", key.is_descending ? '-' : '+', *word + has_sign);
        *ARRAY_PUSH(*order) = key;
    }
    return 0;
}

void order_free(struct order *order)
{
    ARRAY_EACH (key, *order)
        free(key->spelling);
    free(order->items);
}

/* The text decides before the number. That of a cost is its currency, since two currencies do not compare. */
struct sort_value {
    const char *text;
    double number;
    bool is_known;
};

static struct sort_value of_text(const char *text)
{
    return (struct sort_value){.text = text, .is_known = text != NULL};
}

static struct sort_value of_number(double number, const char *currency)
{
    return (struct sort_value){currency, number, isfinite(number)};
}

static struct sort_value value_of(const struct sort_key *key, struct totals_run *run)
{
    if (key->tag)
        return of_text(tags_get(&run->tags, key->tag));
    if (key->result) {
        const struct totals_result *result = totals_run_result(run, key->result);
        return of_number(result ? result->value.value : NAN, NULL);
    }
    struct value value = {key->field, key->field->kind == FIELD_FIGURE ? (void *)&run->amounts : run};
    if (key->field->kind == FIELD_TEXT)
        return of_text(*(char **)value_address(value));
    return of_number(value_figure(value).value, key->field->unit == UNIT_MONEY ? run->currency : NULL);
}

struct sorted_line {
    const struct order *order;
    const struct sort_value *values; /* There is one for each key. */
    size_t place;
};

static int compare_values(const struct sort_value *a, const struct sort_value *b, bool is_descending)
{
    if (!a->is_known || !b->is_known)
        return b->is_known - a->is_known;
    int order = tag_values_compare(a->text, b->text);
    order = order ? order : compare_numbers(a->number, b->number);
    return is_descending ? -order : order;
}

static int compare_lines(const void *first, const void *second)
{
    const struct sorted_line *a = first, *b = second;
    int order = 0;
    for (size_t i = 0; i < a->order->count && !order; i++)
        order = compare_values(&a->values[i], &b->values[i], a->order->items[i].is_descending);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static void sort_items(const struct order *order, char *items, size_t count, size_t size,
                       struct totals_run (*expand)(const void *item))
{
    if (!order->count || count < 2)
        return;
    struct sort_value *values = xcalloc(count * order->count, sizeof(*values)), *next = values;
    struct sorted_line *lines = xcalloc(count, sizeof(*lines));
    for (size_t i = 0; i < count; i++) {
        struct totals_run run = expand(items + i * size);
        lines[i] = (struct sorted_line){order, next, i};
        ARRAY_EACH (key, *order)
            *next++ = value_of(key, &run);
    }
    qsort(lines, count, sizeof(*lines), compare_lines);
    char *unsorted = xmemdup(items, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(items + i * size, unsorted + lines[i].place * size, size);
    free(unsorted);
    free(lines);
    free(values);
}

static struct totals_run expand_row(const void *row)
{
    return totals_row_expand(row);
}

static struct totals_run expand_group(const void *item)
{
    struct totals_run run = totals_group_expand(item);
    run.name = run.tags.count ? NULL : run.group;
    return run;
}

void order_sort_rows(const struct order *order, struct totals_row *rows, size_t count)
{
    sort_items(order, (char *)rows, count, sizeof(*rows), expand_row);
}

void order_sort_groups(const struct order *order, struct totals_group *groups, size_t count)
{
    sort_items(order, (char *)groups, count, sizeof(*groups), expand_group);
}
