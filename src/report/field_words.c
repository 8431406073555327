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
