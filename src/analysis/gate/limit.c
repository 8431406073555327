#include "analysis/gate/limit.h"

#include "analysis/gate/keys.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Whoever writes accuracy=99% hardly means that it may fall by 99%. */
#define DOUBTFUL_FALL_PERCENT 50

/* A number needs its unit wherever it has one, since it may otherwise be a percentage that lacks its sign. */
struct limit_unit {
    enum unit unit;
    const char *suffix; /* It is the only one that is read, or with `parse` an example. */
    bool (*parse)(const char *text, double *value);
    struct quantity (*format)(double value);
};

static const struct limit_unit *unit_of(const struct compared_figure *figure)
{
    static const struct limit_unit rate = {UNIT_NONE, "/s"}, plain = {UNIT_NONE, ""};
    static const struct limit_unit units[] = {
        {UNIT_SECONDS, "s", parse_duration, format_duration},
        {UNIT_BYTES, "GiB", parse_bytes, format_bytes},
        {UNIT_JOULES, "kWh", parse_energy, format_energy},
        {UNIT_GRAMS, "g", parse_mass, format_mass},
        {UNIT_CORES, "cores"},
        {UNIT_PERCENT, "points"},
    };
    const struct field *field = compared_field(figure);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].unit == field->unit)
            return &units[i];
    return field == FIELD_OF(summary_count, per_second) ? &rate : &plain;
}

struct quantity limit_quantity(const struct limit *limit, double value)
{
    const struct limit_unit *unit = unit_of(limit->figure);
    if (unit->format)
        return unit->format(value);
    struct quantity words;
    snprintf(words.text, sizeof(words.text), "%g%s%s", value, unit->unit == UNIT_NONE ? "" : " ", unit->suffix);
    return words;
}

static int parse_amount(struct limit *limit, struct error *err)
{
    const struct limit_unit *unit = unit_of(limit->figure);
    const char *key = limit->key, *amount = limit->amount;
    double number;
    if (*unit->suffix && parse_number(amount, &number) && number >= 0)
        return error_set(err, "'%s=%s' needs a unit: %s=%s%% limits the change from A, and %s=%s%s limits B's value",
                         key, amount, key, amount, key, amount, unit->suffix);
    bool is_floor = limit->direction == DIRECTION_BELOW;
    if (parse_number_with_suffix(amount, "%", &number) && (number >= 0 || is_floor)) {
        limit->percent = round_for_storage(fabs(number));
        bool may_be_percentage = limit->figure->place == PLACE_RESULT || unit->unit == UNIT_PERCENT;
        if (is_floor && may_be_percentage && number >= DOUBTFUL_FALL_PERCENT)
            return error_set(
                err,
                "'%s=%s' is ambiguous: %s=-%g%% lets it fall by that much from A, and %s=%g%s is a floor for B's value",
                key, amount, key, number, key, *unit->suffix ? number : number / 100, unit->suffix);
        return 0;
    }
    bool is_value =
        unit->parse ? unit->parse(amount, &number) : parse_number_with_suffix(amount, unit->suffix, &number);
    if (!is_value || !isfinite(number) || (number < 0 && limit->figure->place != PLACE_RESULT))
        return error_set(err,
                         "'%s' is no limit: give a percentage of 0 or more, as in %s=5%%, or a value, as in %s=2%s",
                         amount, key, key, unit->suffix);
    limit->value = number;
    return 0;
}

int limit_parse(struct limit *limit, enum check_direction direction, const char *typed, struct error *err)
{
    /* A mark's name may hold the sign too. */
    const char *sign = strrchr(typed, '=');
    *limit = (struct limit){.direction = direction, .percent = NAN, .value = NAN};
    if (!sign)
        return error_set(err, "give a figure and a limit, as in wall_seconds=5%% or peak_memory_bytes=2GiB, not '%s'",
                         typed);
    limit->key = xformat("%.*s", (int)(sign - typed), typed);
    limit->amount = sign + 1;
    if (!(limit->figure = key_find(limit->key, &limit->mark, err)))
        return -1;
    if (!limit->mark)
        text_set(&limit->key, limit->figure->key);
    return parse_amount(limit, err);
}

void limit_free(struct limit *limit)
{
    free(limit->key);
    free(limit->mark);
}
