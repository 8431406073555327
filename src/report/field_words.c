#include "report/field_words.h"

#include "base/listing.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define MAX_LISTED 5

static struct quantity joined(struct quantity number, const char *space, const char *unit)
{
    struct quantity out;
    char *whole = xformat("%s%s%s", number.text, space, unit);
    text_copy(out.text, sizeof(out.text), whole);
    free(whole);
    return out;
}

static struct quantity format_balance(double balance)
{
    struct quantity out;
    snprintf(out.text, sizeof(out.text), "%.2f", balance);
    return out;
}

struct quantity unit_quantity_beside(enum unit unit, double value, double largest, const char *currency)
{
    if (!isfinite(value))
        return format_number(value);
    switch (unit) {
    case UNIT_SECONDS:
        return format_beside(SCALE_TIME, value, largest);
    case UNIT_BYTES:
        return format_beside(SCALE_BYTES, value, largest);
    case UNIT_BYTES_PER_SECOND:
        return joined(format_beside(SCALE_BYTES, value, largest), "/", "s");
    case UNIT_PERCENT:
        return format_percent(value);
    case UNIT_JOULES:
        return format_beside(SCALE_ENERGY, value, largest);
    case UNIT_WATTS:
        return format_beside(SCALE_POWER, value, largest);
    case UNIT_GRAMS:
        return format_beside(SCALE_MASS, value, largest);
    case UNIT_CELSIUS:
        return joined(format_number(value), " ", "°C");
    case UNIT_HERTZ:
        return joined(format_number(value / 1e6), " ", "MHz");
    case UNIT_CORES:
        return format_cores(value);
    case UNIT_BALANCE:
        return format_balance(value);
    case UNIT_RESULT:
        return format_result(value);
    case UNIT_MONEY:
        return currency ? joined(format_number(value), " ", currency) : format_number(value);
    default:
        return format_number(value);
    }
}

struct quantity unit_quantity(enum unit unit, double value, const char *currency)
{
    return unit == UNIT_SECONDS ? format_duration(value) : unit_quantity_beside(unit, value, 0, currency);
}

static void append_texts(struct buffer *out, const struct name_list *texts, enum unit unit)
{
    if (unit == UNIT_HOSTS)
        listing_append_names(out, texts, MAX_LISTED);
    else
        for (size_t i = 0; i < texts->count; i++)
            buffer_printf(out, "%s%s", i ? ", " : "", texts->items[i]);
}

static void append_integers(struct buffer *out, const struct integers *integers, enum unit unit)
{
    bool are_all_known = true;
    ARRAY_EACH (integer, *integers)
        are_all_known &= *integer != NO_INTEGER;
    if (unit == UNIT_RANKS && are_all_known)
        listing_append_numbers(out, integers, MAX_LISTED);
    else
        for (size_t i = 0; i < integers->count; i++)
            buffer_printf(out, "%s%s", i ? ", " : "", format_number(number_of(integers->items[i])).text);
}

bool value_has_words(struct value value)
{
    const void *at = value_address(value);
    switch (value.field->kind) {
    case FIELD_TEXTS:
        return ((const struct name_list *)at)->count > 0;
    case FIELD_INTEGERS:
        return ((const struct integers *)at)->count > 0;
    case FIELD_TAGS:
    case FIELD_OBJECT:
    case FIELD_LIST:
        return false;
    default:
        return value_is_known(value);
    }
}

void value_append_words(struct buffer *out, struct value value, const char *currency)
{
    const struct field *field = value.field;
    const void *at = value_address(value);
    if (!value_is_known(value)) {
        buffer_add(out, "unknown");
    } else if (field->kind == FIELD_TEXT) {
        buffer_add(out, *(char *const *)at);
    } else if (field->kind == FIELD_FLAG) {
        buffer_add(out, *(const bool *)at ? "yes" : "no");
    } else if (field->kind == FIELD_ANSWER) {
        buffer_add(out, *(const enum answer *)at == ANSWER_YES ? "yes" : "no");
    } else if (field->kind == FIELD_CHOICE) {
        const struct choice *choice = &field->choices()->items[*(const int *)at];
        buffer_add(out, text_or(choice->label, choice->name));
    } else if (field->kind == FIELD_TEXTS) {
        append_texts(out, at, field->unit);
    } else if (field->kind == FIELD_INTEGERS) {
        append_integers(out, at, field->unit);
    } else {
        buffer_add(out, unit_quantity(field->unit, value_figure(value).value, currency).text);
    }
}

bool run_state_is_failure(enum run_state state, int exit_code)
{
    /* A status above 128 stands for the signal that interrupted the run. */
    return integer_or(exit_code, 0) && (state == RUN_COMPLETE || (state == RUN_INTERRUPTED && exit_code <= 128));
}

struct quantity run_state_words(enum run_state state, int exit_code, bool timed_out)
{
    struct quantity words;
    text_copy(words.text, sizeof(words.text), timed_out ? "timed out" : text_or(run_state_name(state), "-"));
    if (!timed_out && run_state_is_failure(state, exit_code))
        snprintf(words.text, sizeof(words.text), "failed (%d)", exit_code);
    return words;
}
