#include "model/summary.h"

#include "base/json.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

struct section section_root(json_t *summary)
{
    return (struct section){.summary = summary, .object = summary};
}

struct section section_child(struct section parent, const char *key)
{
    struct section child = {.summary = parent.summary, .object = json_child_object(parent.object, key)};
    snprintf(child.pointer, sizeof(child.pointer), "%.60s/%.30s", parent.pointer, key);
    return child;
}

struct section section_at(struct section parent, const char *key, size_t index)
{
    struct section item = {parent.summary, json_array_get(json_object_get(parent.object, key), index)};
    snprintf(item.pointer, sizeof(item.pointer), "%.40s/%.30s/%zu", parent.pointer, key, index);
    return item;
}

struct section section_append(struct section parent, const char *key)
{
    json_t *array = json_child_array(parent.object, key);
    json_array_append_new(array, json_object());
    return section_at(parent, key, json_array_size(array) - 1);
}

void section_qualify(struct section section, const char *key, enum quality quality, const char *reason)
{
    char pointer[192];
    snprintf(pointer, sizeof(pointer), "%s/%s", section.pointer, key);
    if (quality == QUALITY_MEASURED) {
        json_object_del(json_object_get(section.summary, "quality"), pointer);
        return;
    }
    json_t *entry = json_child_object(json_child_object(section.summary, "quality"), pointer);
    json_put_text(entry, "label", quality_name(quality));
    json_put_text(entry, "reason", reason);
}

void section_put(struct section section, const char *key, struct figure figure)
{
    json_put_number(section.object, key, figure.value);
    section_qualify(section, key, figure.quality, figure.reason);
}

struct figure summary_figure(const json_t *summary, const char *pointer_format, ...)
{
    char pointer[192];
    va_list args;
    va_start(args, pointer_format);
    vsnprintf(pointer, sizeof(pointer), pointer_format, args);
    va_end(args);

    struct figure figure = figure_measured(json_number_at(summary, pointer));
    const json_t *entry = json_object_get(json_object_get(summary, "quality"), pointer);
    for (enum quality quality = QUALITY_ESTIMATED; entry && quality <= QUALITY_UNAVAILABLE; quality++) {
        if (text_equal(json_text_at(entry, "label", NULL), quality_name(quality))) {
            figure.quality = quality;
            text_copy(figure.reason, sizeof(figure.reason), json_text_at(entry, "reason", ""));
        }
    }
    return figure;
}

void summary_warn(json_t *summary, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    json_array_append_new(json_child_array(summary, "warnings"), json_text(text));
}
