#include "base/json.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#define LARGEST_EXACT_INTEGER 9e15
#define LONGEST_NUMBER 32

void json_setup(void)
{
    json_set_alloc_funcs(xmalloc, free);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    struct buffer clean = {0};
    text_append_utf8(&clean, text);
    string = json_string(buffer_text(&clean));
    buffer_free(&clean);
    return string;
}

json_t *json_textf(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof(text), format, args);
    va_end(args);
    return json_text(text);
}

json_t *json_exact(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < LARGEST_EXACT_INTEGER ? json_integer((json_int_t)value)
                                                                        : json_real(value);
}

json_t *json_figure(double value)
{
    return json_exact(round_for_storage(value));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value ? value : json_null());
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_text(text));
}

void json_put_number(json_t *object, const char *key, double value)
{
    json_put(object, key, json_figure(value));
}

json_t *json_child_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_put(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_child_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_put(object, key, json_array());
    return json_object_get(object, key);
}

json_t *json_at(const json_t *root, const char *path)
{
    json_t *value = (json_t *)root;
    for (path += *path == '/'; value && *path; path += *path == '/') {
        char key[128];
        size_t length = 0;
        /* Keys are so short that one loop beats a search and a copy. */
        for (; path[length] && path[length] != '/'; length++) {
            if (length + 1 == sizeof(key))
                return NULL;
            key[length] = path[length];
        }
        key[length] = '\0';
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10)) : json_object_get(value, key);
        path += length;
    }
    return value;
}

double json_number_at(const json_t *root, const char *path)
{
    const json_t *value = json_at(root, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int json_int_at(const json_t *root, const char *path, int fallback)
{
    double value = json_number_at(root, path);
    return fabs(value) < 2e9 ? (int)value : fallback;
}

const char *json_text_at(const json_t *root, const char *path, const char *fallback)
{
    const char *text = json_string_value(json_at(root, path));
    return text ? text : fallback;
}

/* Jansson escapes only the control characters below the space. Its pieces hold whole characters. */
static void append_escaped(struct buffer *out, const char *piece, size_t size)
{
    const char *end = piece + size;
    for (const char *c = piece; c < end; c++) {
        const unsigned char *byte = (const unsigned char *)c;
        size_t control = *byte >= 0x7F ? text_control_size(c) : 0;
        if (!control)
            continue;
        buffer_append(out, piece, (size_t)(c - piece));
        buffer_printf(out, "\\u%04X",
                      control < 3 ? byte[control - 1] : 0x2000 | (byte[1] & 0x3F) << 6 | (byte[2] & 0x3F));
        piece = c + control;
    }
    buffer_append(out, piece, (size_t)(end - piece));
}

/* Jansson gives every number the same precision. With all the digits that some need, 0.1 is 0.10000000000000001. */
static void append_shortest(struct buffer *out, const char *number, size_t size)
{
    char text[LONGEST_NUMBER] = "";
    double value = strtod(memcpy(text, number, size), NULL);
    json_t *real = json_real(value);
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        text[json_dumpb(real, text, sizeof(text) - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits))] = '\0';
        if (strtod(text, NULL) == value)
            break;
    }
    json_decref(real);
    buffer_add(out, text);
}

struct dump {
    struct buffer *out;
    bool is_in_string;
};

/* A number is one piece, and so is the quote at each end of a string. */
static int append_piece(const char *piece, size_t size, void *context)
{
    struct dump *dump = context;
    if (size == 1 && *piece == '"')
        dump->is_in_string = !dump->is_in_string;
    if (!dump->is_in_string && size > DBL_DIG && size < LONGEST_NUMBER && memchr(piece, '.', size))
        append_shortest(dump->out, piece, size);
    else
        append_escaped(dump->out, piece, size);
    return 0;
}

static void append_json(struct buffer *out, const json_t *value, size_t layout)
{
    json_dump_callback(value, append_piece, &(struct dump){out},
                       layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DECIMAL_DIG));
}

void json_append_compact(struct buffer *out, const json_t *value)
{
    append_json(out, value, JSON_COMPACT);
}

void json_append_indented(struct buffer *out, const json_t *value)
{
    append_json(out, value, JSON_INDENT(2));
    buffer_add(out, "\n");
}

/* A line break in JSON is never part of a string, so indenting its lines nests a value. */
void json_append_nested(struct buffer *out, const json_t *value, const char *indent)
{
    struct buffer text = {0};
    json_append_indented(&text, value);
    for (const char *line = text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        buffer_append(out, line, (size_t)(end - line) + (end[1] != '\0'));
        buffer_add(out, end[1] ? indent : "");
    }
    buffer_free(&text);
}

void json_print(const json_t *value)
{
    struct buffer text = {0};
    json_append_indented(&text, value);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
}
