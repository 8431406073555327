#include "compat/perun/files/python_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct number_text python_float(double value)
{
    struct number_text number = {""};
    if (!isfinite(value))
        return number;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof(number.text), "%.*g", digits, value);
        if (strtod(number.text, NULL) == value)
            break;
    }
    if (!strpbrk(number.text, ".e"))
        memcpy(number.text + strlen(number.text), ".0", sizeof(".0"));
    return number;
}

struct number_text python_number(const struct perun_type *type, double value)
{
    struct number_text number = {""};
    value = perun_type_round(type, value);
    if (isnan(value) || (type->kind == 'f' && type->size == sizeof(double)))
        return python_float(value);
    if (type->kind == 'u')
        snprintf(number.text, sizeof(number.text), "%" PRIu64, perun_as_unsigned(value));
    if (type->kind == 'i')
        snprintf(number.text, sizeof(number.text), "%" PRId64, perun_as_signed(value));
    if (type->kind != 'f')
        return number;
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof(number.text), "%.*g", digits, value);
        if (strtof(number.text, NULL) == (float)value)
            break;
    }
    return python_float(strtod(number.text, NULL));
}

void python_append_text(struct buffer *out, const json_t *value)
{
    if (json_is_string(value))
        buffer_add(out, json_string_value(value));
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        buffer_add(out, python_float(json_real_value(value)).text);
    else if (json_is_boolean(value))
        buffer_add(out, json_is_true(value) ? "True" : "False");
    if (!json_is_array(value))
        return;
    size_t index;
    json_t *item;
    buffer_add(out, "[");
    json_array_foreach (value, index, item) {
        const char *quote = json_is_string(item) ? "'" : "";
        buffer_printf(out, "%s%s", index ? ", " : "", quote);
        python_append_text(out, item);
        buffer_add(out, quote);
    }
    buffer_add(out, "]");
}
