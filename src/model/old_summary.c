#include "model/old_summary.h"

#include "base/json.h"
#include "base/text.h"
#include "model/stated_totals.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    const json_t *old = json_object_get(json_object_get(section.summary, "quality"), pointer);
    if (old && text_equal(json_text_at(old, "reason", ""), reason) &&
        text_equal(json_text_at(old, "label", ""), quality_name(quality)))
        return;
    /* A new one, since the old may be shared. */
    json_t *entry = json_object();
    json_put(json_child_object(section.summary, "quality"), pointer, entry);
    json_put_text(entry, "label", quality_name(quality));
    json_put_text(entry, "reason", reason);
}

void section_put(struct section section, const char *key, struct figure figure)
{
    json_put_number(section.object, key, figure.value);
    section_qualify(section, key, figure.quality, figure_reason(figure));
}

struct figure summary_labelled(double value, const json_t *entry)
{
    const char *label = json_string_value(json_object_get(entry, "label"));
    for (enum quality quality = QUALITY_ESTIMATED; label && quality <= QUALITY_UNAVAILABLE; quality++) {
        if (text_equal(label, quality_name(quality))) {
            return (struct figure){value, quality,
                                   .why = caveat_new(quality, json_text_at(entry, "reason", "")).reason};
        }
    }
    return figure_measured(value);
}

struct figure summary_figure_at(const json_t *summary, const char *pointer)
{
    return summary_labelled(json_number_at(summary, pointer),
                            json_object_get(json_object_get(summary, "quality"), pointer));
}

struct figure summary_figure(const json_t *summary, const char *pointer_format, ...)
{
    char pointer[192];
    va_list args;
    va_start(args, pointer_format);
    vsnprintf(pointer, sizeof(pointer), pointer_format, args);
    va_end(args);
    return summary_figure_at(summary, pointer);
}

bool summary_is_of_totals(const json_t *summary)
{
    return text_equal(json_text_at(summary, "run/mode", ""), RUN_MODE_TOTALS);
}

void summary_warn(json_t *summary, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof(text), format, args);
    va_end(args);
    json_array_append_new(json_child_array(summary, "warnings"), json_text(text));
}

/* A pointer into an item of one of the summary's lists: "/LIST/INDEX" and the rest. */
struct item_pointer {
    char list[32];
    size_t index;
    const char *rest; /* NULL if it is no such pointer. */
};

static struct item_pointer split_pointer(const char *pointer)
{
    struct item_pointer item = {0};
    const char *slash = strchr(pointer + 1, '/');
    if (!slash || slash[1] < '0' || slash[1] > '9')
        return item;
    char *rest;
    snprintf(item.list, sizeof(item.list), "%.*s", (int)(slash - pointer - 1), pointer + 1);
    item.index = strtoul(slash + 1, &rest, 10);
    item.rest = rest;
    return item;
}

static void set_quality_at(json_t *quality, struct item_pointer item, size_t index, json_t *entry)
{
    char pointer[192];
    snprintf(pointer, sizeof(pointer), "/%s/%zu%s", item.list, index, item.rest);
    json_object_set_nocheck(quality, pointer, entry);
}

void summary_append_lists(json_t *summary, const json_t *part)
{
    const char *key;
    json_t *value, *quality = json_child_object(summary, "quality"), *previous = NULL;
    json_object_foreach (json_object_get(part, "quality"), key, value) {
        struct item_pointer item = split_pointer(key);
        /* Thousands of GPUs lack the same readings for the same reasons. */
        previous = json_equal(previous, value) ? previous : value;
        if (item.rest)
            set_quality_at(quality, item, json_array_size(json_object_get(summary, item.list)) + item.index, previous);
        else
            json_object_set(quality, key, value);
    }
    json_object_foreach ((json_t *)part, key, value)
        if (json_is_array(value))
            json_array_extend(json_child_array(summary, key), value);
}

void summary_reorder(json_t *summary, const char *list, const size_t *new_indexes)
{
    const char *key;
    size_t index;
    json_t *items = json_object_get(summary, list), *moved = json_copy(items), *quality = json_object(), *value;
    json_array_foreach (items, index, value)
        json_array_set(moved, new_indexes[index], value);
    json_object_foreach (json_object_get(summary, "quality"), key, value) {
        struct item_pointer item = split_pointer(key);
        if (item.rest && text_equal(item.list, list))
            set_quality_at(quality, item, new_indexes[item.index], value);
        else
            json_object_set_nocheck(quality, key, value);
    }
    json_put(summary, list, moved);
    json_put(summary, "quality", quality);
}
