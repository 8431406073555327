#include "base/json.h"
#include "base/text.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/pickle.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define DATA "perun.data_model.data"
#define MEASUREMENT "perun.data_model.measurement_type"
#define CLASS_KEY "is_class"
#define INSTANCE_KEY "instance_of"

const struct pickle_name pickle_names[CLASS_COUNT] = {
    [CLASS_NODE] = {DATA, "DataNode"},
    [CLASS_METRIC] = {DATA, "Metric"},
    [CLASS_STATS] = {DATA, "Stats"},
    [CLASS_RAW_DATA] = {DATA, "RawData"},
    [CLASS_REGION] = {DATA, "Region"},
    [CLASS_SCALE] = {MEASUREMENT, "MetricMetaData"},
    [CLASS_NODE_TYPE] = {DATA, "NodeType"},
    [CLASS_METRIC_TYPE] = {DATA, "MetricType"},
    [CLASS_RULE] = {DATA, "AggregateType"},
    [CLASS_DEVICE] = {"perun.data_model.sensor", "DeviceType"},
    [CLASS_UNIT] = {MEASUREMENT, "Unit"},
    [CLASS_MAGNITUDE] = {MEASUREMENT, "Magnitude"},
    [CLASS_DTYPE] = {"numpy", "dtype"},
    [CLASS_ARRAY] = {"numpy", "ndarray"},
    /* NumPy 2 writes _core for core, and reads both. */
    [CLASS_EMPTY_ARRAY] = {"numpy.core.multiarray", "_reconstruct"},
    [CLASS_ARRAY_FROM_BYTES] = {"numpy.core.numeric", "_frombuffer"},
    [CLASS_SCALAR] = {"numpy.core.multiarray", "scalar"},
    [CLASS_MEMBER] = {"builtins", "getattr"},
};

int pickle_find_class(const char *module, const char *name)
{
    for (int class = 0; class < CLASS_COUNT; class++) {
        const char *known = pickle_names[class].module;
        bool is_numpy_2 = text_starts_with(known, "numpy.core") && text_starts_with(module, "numpy._") &&
                          text_equal(known + strlen("numpy."), module + strlen("numpy._"));
        if ((is_numpy_2 || text_equal(known, module)) && text_equal(pickle_names[class].name, name))
            return class;
    }
    return -1;
}

json_t *pickle_class_object(enum pickle_class class)
{
    return json_pack("{si}", CLASS_KEY, (int)class);
}

static json_t *instance_of(int class)
{
    return json_pack("{si}", INSTANCE_KEY, class);
}

static bool is_a_record(int class)
{
    return class >= CLASS_NODE && class <= CLASS_SCALE;
}

json_t *pickle_new_object(const json_t *class)
{
    int id = json_int_at(class, CLASS_KEY, -1);
    return is_a_record(id) ? instance_of(id) : NULL;
}

static int position_of(const char *name, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (text_equal(name, names[i]))
            return i;
    return -1;
}

static json_t *member_named(int class, const char *name)
{
    static const char *const levels[] = {"APP", "MULTI_RUN", "RUN", "NODE", "DEVICE_GROUP", "SENSOR", NULL};
    static const char *const magnitudes[] = {"PICO", "NANO", "MICRO", "MILLI", "ONE",
                                             "KILO", "MEGA", "GIGA",  "TERA",  NULL};
    static const double factors[] = {1e-12, 1e-9, 1e-6, 1e-3, 1, 1e3, 1e6, 1e9, 1e12};
    static const char *const units[] = {"JOULE",  "WATT", "BYTE", "BYTES_PER_SECOND", "SECOND", "PERCENT",
                                        "SCALAR", "GRAM", "HZ",   "CELSIUS",          "VOLT",   "AMPERE",
                                        NULL};
    static const char *const symbols[] = {"J", "W", "B", "B/s", "s", "%", "", "g", "Hz", "°C", "V", "A"};
    int at;
    if (class == CLASS_NODE_TYPE)
        return (at = position_of(name, levels)) < 0 ? NULL : json_integer(PERUN_APP + at);
    if (class == CLASS_MAGNITUDE)
        return (at = position_of(name, magnitudes)) < 0 ? NULL : json_real(factors[at]);
    if (class == CLASS_UNIT)
        return (at = position_of(name, units)) < 0 ? NULL : json_string(symbols[at]);
    struct perun_name value;
    text_copy(value.text, sizeof(value.text), text_equal(name, "OTHER_MEM") ? "OTHER_MEMORY" : name);
    if (class < CLASS_METRIC_TYPE || class > CLASS_DEVICE || !isupper((unsigned char)*name))
        return NULL;
    for (char *letter = value.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return json_string(value.text);
}

/* Makes a type from a code such as "f4". Booleans are "b1". */
static json_t *new_dtype(const char *code)
{
    if (strnlen(code, 3) != 2)
        return NULL;
    const struct perun_type *type = perun_type_of((char)(*code == 'b' ? 'u' : *code), (size_t)(code[1] - '0'));
    json_t *dtype = type ? instance_of(CLASS_DTYPE) : NULL;
    if (dtype)
        json_put_text(dtype, PACKED_TYPE, type->name);
    return dtype;
}

static json_t *new_scalar(const json_t *dtype, const json_t *bytes)
{
    const struct perun_type *type = perun_type_named(json_text_at(dtype, PACKED_TYPE, NULL));
    if (!type || json_string_length(bytes) != type->size)
        return NULL;
    double value = perun_unpack_number(type, json_string_value(bytes));
    return isfinite(value) ? json_real(value) : json_null();
}

static bool fill_array(json_t *array, const json_t *dtype, json_t *bytes)
{
    const struct perun_type *type = perun_type_named(json_text_at(dtype, PACKED_TYPE, NULL));
    if (!type || !json_is_string(bytes))
        return false;
    json_put_text(array, PACKED_TYPE, type->name);
    json_put(array, PACKED_BYTES, json_incref(bytes));
    return true;
}

json_t *pickle_call(const json_t *class, const json_t *arguments)
{
    int id = json_int_at(class, CLASS_KEY, -1);
    json_t *first = json_array_get(arguments, 0), *second = json_array_get(arguments, 1);
    if (id >= CLASS_NODE_TYPE && id <= CLASS_MAGNITUDE)
        return json_is_string(first) || json_is_number(first) ? json_incref(first) : NULL;
    if (id == CLASS_MEMBER)
        return member_named(json_int_at(first, CLASS_KEY, -1), json_text_at(second, "", ""));
    if (id == CLASS_DTYPE)
        return new_dtype(json_text_at(first, "", ""));
    if (id == CLASS_SCALAR)
        return new_scalar(first, second);
    json_t *array = instance_of(CLASS_ARRAY);
    if (id == CLASS_EMPTY_ARRAY || (id == CLASS_ARRAY_FROM_BYTES && fill_array(array, second, first)))
        return array;
    json_decref(array);
    return NULL;
}

int pickle_set_state(json_t *object, json_t *state)
{
    int class = json_int_at(object, INSTANCE_KEY, -1);
    if (class == CLASS_DTYPE)
        return text_equal(json_text_at(state, "1", ">"), ">") ? -1 : 0;
    if (class == CLASS_ARRAY)
        return fill_array(object, json_array_get(state, 2), json_array_get(state, 4)) ? 0 : -1;
    /* An object takes a state only once, so that a large one cannot be handed on for ever. */
    if (!is_a_record(class) || !json_is_object(state) || json_object_get(state, INSTANCE_KEY))
        return -1;
    json_object_update(object, state);
    json_object_clear(state);
    return 0;
}
