#include "manual/field_tables.h"

#include "manual/markdown.h"
#include "model/summary.h"

#include <string.h>

/* A type has one table, headed by the first path at which the summary holds it. */
struct table {
    const struct object_type *type;
    char *path;
};

struct tables {
    struct table *items;
    size_t count, capacity;
};

static const struct table *table_of(const struct tables *tables, const struct object_type *type)
{
    ARRAY_EACH (table, *tables)
        if (table->type == type)
            return table;
    return NULL;
}

/* The settings have a page of their own, so they get no table here. */
static void collect_tables(struct tables *tables, const struct object_type *type, const char *path)
{
    if (type == recorded_settings_type() || table_of(tables, type))
        return;
    *ARRAY_PUSH(*tables) = (struct table){type, xstrdup(path)};
    FIELD_EACH (field, type) {
        if (!field->type)
            continue;
        const char *item = field->kind != FIELD_LIST ? "" : field->is_keyed ? ".NAME" : "[]";
        char *child = xformat("%s%s%s%s", path, *path ? "." : "", field->name, item);
        collect_tables(tables, field->type(), child);
        free(child);
    }
}

static const char *kind_words(const struct field *field)
{
    switch (field->kind) {
    case FIELD_FIGURE:
    case FIELD_NUMBER:
        return "number";
    case FIELD_INTEGER:
        return "integer";
    case FIELD_TEXT:
    case FIELD_CHOICE:
        return "string";
    case FIELD_FLAG:
    case FIELD_ANSWER:
        return "boolean";
    case FIELD_TEXTS:
        return "strings";
    case FIELD_INTEGERS:
        return "integers";
    case FIELD_LIST:
        return field->is_keyed ? "objects by name" : "objects";
    case FIELD_TAGS:
    case FIELD_OBJECT:
    case FIELD_CAVEAT:
        break;
    }
    return "object";
}

static const char *unit_words(const struct field *field)
{
    static const char *const words[] = {
        [UNIT_SECONDS] = "s",   [UNIT_BYTES] = "B",    [UNIT_BYTES_PER_SECOND] = "B/s",
        [UNIT_PERCENT] = "%",   [UNIT_JOULES] = "J",   [UNIT_WATTS] = "W",
        [UNIT_GRAMS] = "g",     [UNIT_CELSIUS] = "°C", [UNIT_HERTZ] = "Hz",
        [UNIT_MONEY] = "money",
    };
    return field->unit < COUNT_OF(words) && words[field->unit] ? words[field->unit] : "";
}

static const char *join_words(const struct field *field)
{
    switch (field->over_rounds) {
    case JOIN_SUM:
        return "sum";
    case JOIN_LARGEST:
        return "largest";
    case JOIN_MEAN:
        return "mean";
    case JOIN_ANY:
        return "any";
    case JOIN_EACH:
        return "each";
    case JOIN_IDENTITY:
        return "key";
    case JOIN_KEEP:
        break;
    }
    return "";
}

static bool has_column(const struct object_type *type, const char *(*words)(const struct field *))
{
    FIELD_EACH (field, type)
        if (*words(field))
            return true;
    return false;
}

static void add_meaning(struct buffer *page, const struct field *field)
{
    markdown_add_cell_text(page, field->help);
    const struct choices *choices = field->choices ? field->choices() : NULL;
    const char *separator = ". One of";
    for (size_t i = 0; choices && i < choices->count; i++)
        if (choices->items[i].name) {
            buffer_printf(page, "%s `%s`", separator, choices->items[i].name);
            separator = ",";
        }
    buffer_add(page, " |\n");
}

static void add_table(struct buffer *page, const struct tables *tables, const struct object_type *type)
{
    bool has_units = has_column(type, unit_words), has_joins = has_column(type, join_words);
    buffer_printf(page, "| Field | Type |%s%s Meaning |\n|---|---|%s%s---|\n", has_units ? " Unit |" : "",
                  has_joins ? " Over rounds |" : "", has_units ? "---|" : "", has_joins ? "---|" : "");
    FIELD_EACH (field, type) {
        /* A record's id has no row of help, since the summary does not repeat it. */
        if (!field->help)
            continue;
        const struct table *inner = field->type ? table_of(tables, field->type()) : NULL;
        buffer_printf(page, "| `%s` | ", field->name);
        if (inner)
            markdown_add_heading_link(page, kind_words(field), inner->path);
        else
            buffer_add(page, kind_words(field));
        if (has_units)
            buffer_printf(page, " | %s", unit_words(field));
        if (has_joins)
            buffer_printf(page, " | %s", join_words(field));
        buffer_add(page, " | ");
        add_meaning(page, field);
    }
}

void field_tables_add(struct buffer *page)
{
    struct tables tables = {0};
    collect_tables(&tables, summary_type(), "");
    ARRAY_EACH (table, tables) {
        if (*table->path)
            buffer_printf(page, "\n%s `%s`\n\n", strchr(table->path, '.') ? "###" : "##", table->path);
        add_table(page, &tables, table->type);
    }
    ARRAY_EACH (table, tables)
        free(table->path);
    free(tables.items);
}
