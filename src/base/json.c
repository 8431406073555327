#include "base/json.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define LARGEST_EXACT_INTEGER 9e15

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

json_t *json_figure(double value)
{
    double rounded = round_for_storage(value);
    if (isnan(rounded))
        return json_null();
    return rounded == floor(rounded) && fabs(rounded) < LARGEST_EXACT_INTEGER ? json_integer((json_int_t)rounded)
                                                                              : json_real(rounded);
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

bool json_true_at(const json_t *root, const char *path)
{
    return json_is_true(json_at(root, path));
}

size_t json_position_of(const json_t *array, const char *key, const char *text)
{
    size_t index = 0;
    while (index < json_array_size(array) && !text_equal(json_text_at(json_array_get(array, index), key, ""), text))
        index++;
    return index;
}

json_t *json_item_with(const json_t *array, const char *key, const char *text)
{
    return json_array_get(array, json_position_of(array, key, text));
}

/* Jansson escapes only the control characters below the space. Its pieces hold whole characters. */
static int append_piece(const char *piece, size_t size, void *out)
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
    return 0;
}

void json_append_compact(struct buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

void json_append_indented(struct buffer *out, const json_t *value)
{
    json_dump_callback(value, append_piece, out, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    buffer_add(out, "\n");
}

void json_print(const json_t *value)
{
    struct buffer text = {0};
    json_append_indented(&text, value);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
}

struct sorting {
    int (*compare)(const json_t *a, const json_t *b, const void *context);
    const void *context;
};

static int compare_items(const void *a, const void *b, void *context)
{
    const struct sorting *sorting = context;
    return sorting->compare(*(json_t *const *)a, *(json_t *const *)b, sorting->context);
}

void json_sort(json_t *array, int (*compare)(const json_t *a, const json_t *b, const void *context),
               const void *context)
{
    size_t count = json_array_size(array);
    json_t **items = (json_t **)xcalloc(count + 1, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = json_incref(json_array_get(array, i));
    qsort_r((void *)items, count, sizeof(*items), compare_items, &(struct sorting){compare, context});
    for (size_t i = 0; i < count; i++)
        json_array_set_new(array, i, items[i]);
    free((void *)items);
}
