#include "analysis/join.h"

#include "base/buffer.h"
#include "base/text_index.h"
#include "model/object_key.h"

#include <math.h>
#include <string.h>

/* Over parts, the result is itself the first input. Over rounds it is none of them. */
struct inputs {
    const struct join_input *items;
    size_t count;
    bool are_rounds;
};

static struct value value_in(const struct join_input *input, const struct field *field)
{
    return (struct value){field, (void *)input->object};
}

static struct figure joined_figure(const struct field *field, enum join rule, struct inputs inputs)
{
    struct figure joined = {0};
    double seconds = 0;
    ARRAY_EACH (input, inputs) {
        struct figure one = value_figure(value_in(input, field));
        if (rule == JOIN_MEAN && figure_known(one)) {
            one.value *= input->seconds;
            seconds += input->seconds;
        }
        joined = input == inputs.items ? one : (rule == JOIN_LARGEST ? figure_larger : figure_add)(joined, one);
    }
    return rule == JOIN_MEAN && figure_known(joined) ? figure_derive(joined, joined.value / seconds) : joined;
}

static void join_number(struct value whole, enum join rule, struct inputs inputs)
{
    struct figure joined = joined_figure(whole.field, rule, inputs);
    /* A plain number cannot be labelled partial, so a sum that lacks a term is unknown. */
    double plain = joined.quality == QUALITY_MEASURED || rule == JOIN_LARGEST ? joined.value : NAN;
    if (whole.field->kind == FIELD_FIGURE)
        *(struct figure *)value_address(whole) = joined;
    else if (whole.field->kind == FIELD_NUMBER)
        *(double *)value_address(whole) = plain;
    else
        *(int *)value_address(whole) = integer_of(plain);
}

/* An answer is ordered from unknown to yes, so "any" is its largest too. */
static void join_choice(struct value whole, struct inputs inputs)
{
    ARRAY_EACH (input, inputs) {
        struct value one = value_in(input, whole.field);
        bool is_larger = whole.field->kind == FIELD_FLAG ? *(bool *)value_address(one)
                                                         : *(int *)value_address(one) > *(int *)value_address(whole);
        if (input->object != whole.object && value_is_known(one) && (is_larger || !value_is_known(whole)))
            value_assign(whole, one);
    }
}

static void join_texts(struct value whole, struct inputs inputs)
{
    struct name_list *all = value_address(whole);
    struct text_index places = {0};
    ARRAY_EACH (text, *all)
        text_index_add(&places, *text, 0);
    ARRAY_EACH (input, inputs)
        ARRAY_EACH (text, *(struct name_list *)value_address(value_in(input, whole.field)))
            if (text_index_add(&places, *text, all->count + 1) > all->count)
                name_list_add(all, *text);
    text_index_free(&places);
}

/* These are the ranks of one node, which are few enough to search. */
static void join_integers(struct value whole, struct inputs inputs)
{
    struct integers *all = value_address(whole);
    ARRAY_EACH (input, inputs) {
        const struct integers *more = value_address(value_in(input, whole.field));
        for (size_t i = 0; i < more->count; i++) {
            size_t at = i < all->count && all->items[i] == more->items[i] ? i : 0;
            while (at < all->count && all->items[at] != more->items[i])
                at++;
            if (at == all->count)
                *ARRAY_PUSH(*all) = more->items[i];
        }
    }
}

static void append_identity(struct buffer *key, const struct object_type *type, const void *item)
{
    FIELD_EACH (field, type)
        if (field->over_rounds == JOIN_IDENTITY)
            value_append_key(key, (struct value){field, (void *)item});
}

/* Gives the place of each item of a list among all that `places` knows, to which it adds the new ones. Where a list has
 * several items of one identity, the second matches the second of another list, and so on. The caller frees it. */
static size_t *match_items(struct text_index *places, size_t known, const struct object_type *type,
                           const struct list *list)
{
    size_t *matches = xcalloc(list->count, sizeof(*matches)), *repeats = xcalloc(list->count, sizeof(*repeats));
    struct text_index firsts = {0};
    for (size_t i = 0; i < list->count; i++) {
        struct buffer key = {0};
        append_identity(&key, type, list_item(list, type, i));
        buffer_printf(&key, "#%zu", repeats[text_index_add(&firsts, buffer_text(&key), i)]++);
        matches[i] = text_index_add(places, buffer_text(&key), known);
        known += matches[i] == known;
        buffer_free(&key);
    }
    text_index_free(&firsts);
    free(repeats);
    return matches;
}

static double weight_of(const struct object_type *type, const void *item, double otherwise)
{
    FIELD_EACH (field, type)
        if (field->is_weight && value_is_known((struct value){field, (void *)item}))
            return value_figure((struct value){field, (void *)item}).value;
    return otherwise;
}

static void join_fields(const struct object_type *type, void *whole, struct inputs inputs);

/* Each item that any round has is joined with its matches in the others. */
static void join_items(struct value whole, struct inputs inputs)
{
    const struct object_type *type = whole.field->type();
    struct list *all = value_address(whole);
    ARRAY(ARRAY(struct join_input)) groups = {0};
    struct text_index places = {0};
    free(match_items(&places, 0, type, all));
    ARRAY_EACH (input, inputs) {
        const struct list *more = value_address(value_in(input, whole.field));
        size_t *matches = match_items(&places, all->count, type, more);
        all->exists |= more->exists;
        for (size_t i = 0; i < more->count; i++) {
            const void *item = list_item(more, type, i);
            if (matches[i] == all->count)
                object_copy(type, list_add(all, type), item);
            ARRAY_RESERVE(groups, all->count);
            groups.count = all->count;
            *ARRAY_PUSH(groups.items[matches[i]]) = (struct join_input){item, weight_of(type, item, input->seconds)};
        }
        free(matches);
    }
    text_index_free(&places);
    for (size_t i = 0; i < groups.count; i++) {
        if (groups.items[i].count)
            join_fields(type, list_item(all, type, i),
                        (struct inputs){groups.items[i].items, groups.items[i].count, true});
        free(groups.items[i].items);
    }
    free(groups.items);
}

static void append_items(struct value whole, const struct join_input *input)
{
    const struct object_type *type = whole.field->type();
    const struct list *more = value_address(value_in(input, whole.field));
    for (size_t i = 0; i < more->count; i++)
        object_copy(type, list_add(value_address(whole), type), list_item(more, type, i));
}

static void join_object(struct value whole, struct inputs inputs)
{
    struct join_input *nested = xmemdup(inputs.items, inputs.count * sizeof(*nested));
    for (size_t i = 0; i < inputs.count; i++)
        nested[i].object = value_address(value_in(&inputs.items[i], whole.field));
    join_fields(whole.field->type(), value_address(whole), (struct inputs){nested, inputs.count, inputs.are_rounds});
    free(nested);
}

/* Over rounds, a value that was unknown takes the caveat of a round that knows it. Over parts, any caveat holds. */
static void join_caveat(struct value whole, struct inputs inputs)
{
    const struct field *field = whole.field + 1;
    if (field->kind != FIELD_CAVEAT || (inputs.are_rounds && value_is_known(whole)))
        return;
    ARRAY_EACH (input, inputs) {
        const struct caveat *caveat = value_address(value_in(input, field));
        if (inputs.are_rounds ? value_is_known(value_in(input, whole.field)) : caveat->quality != QUALITY_MEASURED)
            *(struct caveat *)value_address((struct value){field, whole.object}) = *caveat;
    }
}

static void join_value(struct value whole, enum join rule, struct inputs inputs)
{
    join_caveat(whole, inputs);
    switch (whole.field->kind) {
    case FIELD_FIGURE:
    case FIELD_NUMBER:
    case FIELD_INTEGER:
        join_number(whole, rule, inputs);
        break;
    case FIELD_FLAG:
    case FIELD_ANSWER:
    case FIELD_CHOICE:
        join_choice(whole, inputs);
        break;
    case FIELD_TEXTS:
        join_texts(whole, inputs);
        break;
    case FIELD_INTEGERS:
        join_integers(whole, inputs);
        break;
    case FIELD_OBJECT:
        join_object(whole, inputs);
        break;
    case FIELD_LIST:
        if (inputs.are_rounds)
            join_items(whole, inputs);
        else
            append_items(whole, &inputs.items[inputs.count - 1]);
        break;
    case FIELD_TEXT:
    case FIELD_TAGS:
    case FIELD_CAVEAT:
        break;
    }
}

static void join_fields(const struct object_type *type, void *whole, struct inputs inputs)
{
    FIELD_EACH (field, type) {
        enum join rule = inputs.are_rounds ? field->over_rounds : field->over_parts;
        if (rule != JOIN_KEEP && rule != JOIN_IDENTITY)
            join_value((struct value){field, whole}, rule, inputs);
    }
}

void join_rounds(const struct object_type *type, void *whole, const struct join_input *rounds, size_t count)
{
    join_fields(type, whole, (struct inputs){rounds, count, true});
}

void join_part(const struct object_type *type, void *whole, struct joined_parts *joined, struct join_input part)
{
    const struct join_input both[] = {{whole, joined->seconds}, part};
    join_fields(type, whole, joined->count ? (struct inputs){both, 2} : (struct inputs){&part, 1});
    joined->count++;
    joined->seconds += part.seconds;
}

void join_set_figures(const struct object_type *type, void *object, struct figure figure)
{
    FIELD_EACH (field, type)
        if (field->kind == FIELD_FIGURE && field->over_parts != JOIN_KEEP)
            *(struct figure *)value_address((struct value){field, object}) = figure;
}

void join_limit_quality(const struct object_type *type, void *object, struct figure limit)
{
    FIELD_EACH (field, type) {
        void *at = value_address((struct value){field, object});
        if (field->kind == FIELD_FIGURE)
            *(struct figure *)at = figure_no_better_than(*(struct figure *)at, limit);
        else if (field->kind == FIELD_OBJECT)
            join_limit_quality(field->type(), at, limit);
    }
}
