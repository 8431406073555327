#include "model/summary_json.h"

#include "base/json.h"
#include "model/object_json.h"

#include <string.h>

static json_t *summary_to_json(const struct summary *summary)
{
    json_t *quality = json_object(), *json = object_to_json(summary_type(), summary, quality);
    json_object_set_new(json, "quality", quality);
    return json;
}

void summary_append_json_line(struct buffer *out, const struct summary *summary)
{
    json_t *json = summary_to_json(summary);
    json_append_compact(out, json);
    buffer_add(out, "\n");
    json_decref(json);
}

struct summary *summary_from_json(const json_t *json)
{
    struct summary *summary = summary_new();
    object_from_json(summary_type(), summary, json, json_object_get(json, "quality"));
    return summary;
}

static void write_value(FILE *out, const json_t *json, const char *indent)
{
    struct buffer text = {0};
    json_append_nested(&text, json, indent);
    fwrite(text.data, 1, text.size, out);
    buffer_free(&text);
}

/* Writes the members of an object without its braces, and counts them in `written`. */
static void write_members(FILE *out, const json_t *object, size_t *written)
{
    if (!json_object_size(object))
        return;
    struct buffer text = {0};
    json_append_nested(&text, object, "  ");
    fputs(*written ? "," : "", out);
    fwrite(text.data + strlen("{"), 1, text.size - strlen("{\n  }"), out);
    *written += json_object_size(object);
    buffer_free(&text);
}

static const struct list *list_in(const struct summary *summary, const struct field *field)
{
    static const struct list none;
    return field->kind == FIELD_LIST ? value_address((struct value){field, (void *)summary}) : &none;
}

static void write_items(FILE *out, const struct field *field, const struct list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        json_t *item = object_to_json(field->type(), list_item(list, field->type(), i), NULL);
        fputs(i ? ",\n    " : "[\n    ", out);
        write_value(out, item, "    ");
        json_decref(item);
    }
    fputs("\n  ]", out);
}

static void write_quality_of_items(FILE *out, const struct field *field, const struct list *list, size_t *written)
{
    for (size_t i = 0; i < list->count; i++) {
        char *pointer = xformat("/%s/%zu", field->name, i);
        json_t *quality = json_object();
        json_decref(object_to_json_under(pointer, field->type(), list_item(list, field->type(), i), quality));
        write_members(out, quality, written);
        json_decref(quality);
        free(pointer);
    }
}

void summary_write_json(FILE *out, const struct summary *summary)
{
    struct summary without_items = *summary;
    FIELD_EACH (field, summary_type())
        if (field->kind == FIELD_LIST)
            ((struct list *)value_address((struct value){field, &without_items}))->count = 0;
    json_t *rest = summary_to_json(&without_items);
    fputs("{", out);
    FIELD_EACH (field, summary_type()) {
        const struct list *list = list_in(summary, field);
        const json_t *value = json_object_get(rest, field->name);
        if (!list->count && !value)
            continue;
        fprintf(out, "\n  \"%s\": ", field->name);
        if (list->count)
            write_items(out, field, list);
        else
            write_value(out, value, "  ");
        fputs(",", out);
    }
    size_t written = 0;
    fputs("\n  \"quality\": {", out);
    write_members(out, json_object_get(rest, "quality"), &written);
    FIELD_EACH (field, summary_type())
        write_quality_of_items(out, field, list_in(summary, field), &written);
    fputs(written ? "\n  }\n}\n" : "}\n}\n", out);
    json_decref(rest);
}
