#include "report/field_words.h"

#include "analysis/balance.h"
#include "base/json.h"
#include "base/listing.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_LISTED 5

static struct quantity joined(struct quantity number, const char *space, const char *unit)
{
    struct quantity out;
    char *whole = xformat("%s%s%s", number.text, space, unit);
    text_copy(out.text, sizeof(out.text), whole);
    free(whole);
    return out;
}

struct quantity unit_quantity(enum unit unit, double value, const char *currency)
{
    if (!isfinite(value))
        return format_number(value);
    switch (unit) {
    case UNIT_SECONDS:
        return format_duration(value);
    case UNIT_BYTES:
        return format_bytes(value);
    case UNIT_BYTES_PER_SECOND:
        return joined(format_bytes(value), "/", "s");
    case UNIT_PERCENT:
        return format_percent(value);
    case UNIT_JOULES:
        return format_energy(value);
    case UNIT_WATTS:
        return format_power(value);
    case UNIT_GRAMS:
        return format_mass(value);
    case UNIT_CELSIUS:
        return joined(format_number(value), " ", "°C");
    case UNIT_HERTZ:
        return joined(format_number(value / 1e6), " ", "MHz");
    case UNIT_MONEY:
        return currency ? joined(format_number(value), " ", currency) : format_number(value);
    default:
        return format_number(value);
    }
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
    if (unit == UNIT_RANKS)
        listing_append_numbers(out, integers, MAX_LISTED);
    else
        for (size_t i = 0; i < integers->count; i++)
            buffer_printf(out, "%s%s", i ? ", " : "", format_number(number_of(integers->items[i])).text);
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

/* OLD */
static struct quantity format_byte_rate(double bytes)
{
    return joined(format_bytes(bytes), "/", "s");
}

static struct quantity format_celsius(double degrees)
{
    return joined(format_number(degrees), " ", "°C");
}

static struct quantity format_clock(double hertz)
{
    return joined(format_number(hertz / 1e6), " ", "MHz");
}

static const struct key_unit {
    const char *suffix;
    const char *noun; /* Stands for the suffix in a label that would say too little without it. */
    struct quantity (*format)(double value);
} units[] = {
    {"bytes_per_second", "rate", format_byte_rate},
    {"bytes", "", format_bytes},
    {"seconds", "time", format_duration},
    {"percent", "", format_percent},
    {"joules", "energy", format_energy},
    {"joules_per_unit", "energy", format_energy},
    {"watts", "power", format_power},
    {"grams", "", format_mass},
    {"celsius", "temperature", format_celsius},
    {"hertz", "clock", format_clock},
};

/* As in "seconds_until_limit". */
#define LEADING_SECONDS "seconds_"

static const struct key_unit *unit_of(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_ends_with(key, units[i].suffix))
            return &units[i];
    return NULL;
}

static void append_word(struct buffer *out, const char *word, size_t length)
{
    static const char *const spellings[] = {"CPU",  "CPUs",       "GPU", "GPUs", "DRAM",   "CO2",  "OOM", "SM",
                                            "UUID", "PCI",        "ID",  "OS",   "PUE",    "CUDA", "PID", "NVIDIA",
                                            "NFS",  "InfiniBand", "AMD", "PCIe", "NVLink", "XID"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strlen(spellings[i]) == length && strncasecmp(word, spellings[i], length) == 0)
            word = spellings[i];
    if (length == 2 && text_starts_with(word, "io"))
        buffer_add(out, "I/O");
    else if (length == 6 && text_starts_with(word, "iowait"))
        buffer_add(out, "I/O wait");
    else
        buffer_append(out, word, length);
}

void field_append_label(struct buffer *out, const char *key)
{
    const struct key_unit *unit = unit_of(key);
    const char *end = key + strlen(key) - (unit ? strlen(unit->suffix) : 0);
    size_t start = out->size;
    if (text_starts_with(key, LEADING_SECONDS)) {
        buffer_add(out, "time");
        key += strlen(LEADING_SECONDS);
    }
    for (const char *word = key; (word += strspn(word, "_")) < end; word += strcspn(word, "_")) {
        buffer_add(out, out->size > start ? " " : "");
        append_word(out, word, strcspn(word, "_"));
    }
    if (unit && !strstr(key, unit->noun))
        buffer_printf(out, "%s%s", out->size > start ? " " : "", unit->noun);
    if (text_equal(key, "cpu_percent") || text_equal(key, "peak_memory_percent"))
        buffer_add(out, " use");
    /* The means that follow it in a finding's evidence differ from those of the whole run. */
    if (text_equal(key, "affected_seconds"))
        buffer_add(out, " (the span of these figures)");
    if (out->size == start)
        buffer_add(out, key);
    if (out->size > start)
        out->data[start] = (char)toupper((unsigned char)out->data[start]);
}

struct quantity field_quantity(const json_t *summary, const char *key, double value)
{
    const struct key_unit *unit = unit_of(key);
    const char *currency = json_text_at(summary, "run/factors/price_unit", NULL);
    if (!isfinite(value))
        return format_number(value);
    if (text_starts_with(key, LEADING_SECONDS))
        return format_duration(value);
    if (currency && text_ends_with(key, "cost"))
        return joined(format_number(value), " ", currency);
    return unit ? unit->format(value) : format_number(value);
}

void field_append_value(struct buffer *out, const json_t *summary, const char *key, const json_t *value)
{
    if (json_is_string(value)) {
        const char *text = json_string_value(value);
        buffer_add(out, text_ends_with(key, "basis") ? basis_words(text) : text);
    } else if (json_is_boolean(value)) {
        buffer_add(out, json_is_true(value) ? "yes" : "no");
    } else if (json_is_array(value) && text_equal(key, "hosts")) {
        old_listing_append_names(out, value, MAX_LISTED);
    } else if (json_is_array(value) && text_equal(key, "ranks")) {
        old_listing_append_numbers(out, value, MAX_LISTED);
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            buffer_add(out, i ? ", " : "");
            field_append_value(out, summary, key, json_array_get(value, i));
        }
    } else if (json_is_object(value)) {
        json_append_compact(out, value);
    } else {
        buffer_add(out, field_quantity(summary, key, json_is_number(value) ? json_number_value(value) : NAN).text);
    }
}

bool field_run_failed(const json_t *run)
{
    const char *state = json_text_at(run, "state", "");
    int status = json_int_at(run, "exit_code", 0);
    /* A status above 128 stands for the signal that interrupted it. */
    return status && (text_equal(state, "complete") || (text_equal(state, "interrupted") && status <= 128));
}

struct quantity field_run_state(const json_t *run)
{
    struct quantity words;
    bool timed_out = json_true_at(run, "timed_out");
    text_copy(words.text, sizeof(words.text), timed_out ? "timed out" : json_text_at(run, "state", "-"));
    if (!timed_out && field_run_failed(run))
        snprintf(words.text, sizeof(words.text), "failed (%d)", json_int_at(run, "exit_code", 0));
    return words;
}

void field_append_command(struct buffer *out, const json_t *summary)
{
    size_t index;
    json_t *word;
    json_array_foreach (json_at(summary, "run/command"), index, word) {
        buffer_add(out, index ? " " : "");
        text_append_quoted(out, json_text_at(word, "", ""));
    }
}
