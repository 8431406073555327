#include "compat/perun/ini.h"

#include "base/lines.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\f\v"
#define NO_BREAK_SPACE "\xc2\xa0"
#define DEEPEST_REFERENCE 10
#define LARGEST_FILE_BYTES (4U << 20)

struct parser {
    struct ini_document *document;
    struct ini_section *section;
    char *key; /* Its value may go on in the next line. */
    bool has_value;
    struct buffer value;
    size_t indent;
};

const struct ini_section *ini_find_section(const struct ini_document *document, const char *name)
{
    size_t place;
    return text_index_find(&document->places, name, &place) ? &document->sections.items[place] : NULL;
}

const struct tag *ini_find_entry(const struct ini_section *section, const char *key)
{
    size_t place;
    return section && text_index_find(&section->places, key, &place) ? &section->entries.items[place] : NULL;
}

struct ini_section *ini_edit_section(struct ini_document *document, const char *name)
{
    size_t place = text_index_add(&document->places, name, document->sections.count);
    if (place == document->sections.count)
        *ARRAY_PUSH(document->sections) = (struct ini_section){xstrdup(name)};
    return &document->sections.items[place];
}

void ini_set(struct ini_section *section, const char *key, const char *written)
{
    size_t place = text_index_add(&section->places, key, section->entries.count);
    if (place == section->entries.count)
        *ARRAY_PUSH(section->entries) = (struct tag){xstrdup(key)};
    text_set(&section->entries.items[place].value, written);
}

void ini_free(struct ini_document *document)
{
    ARRAY_EACH (section, document->sections) {
        free(section->name);
        tags_free(&section->entries);
        text_index_free(&section->places);
    }
    free(document->sections.items);
    text_index_free(&document->places);
}

static char *lowered(char *text)
{
    for (char *c = text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text;
}

/* Python also strips the no-break spaces that text from a web page can have. */
static char *stripped(char *text)
{
    while (text_starts_with(text = text_trim(text), NO_BREAK_SPACE))
        text += strlen(NO_BREAK_SPACE);
    while (text_ends_with(text_trim(text), NO_BREAK_SPACE))
        text[strlen(text) - strlen(NO_BREAK_SPACE)] = '\0';
    return text;
}

static void finish_value(struct parser *parser)
{
    while (parser->value.size && parser->value.data[parser->value.size - 1] == '\n')
        buffer_truncate(&parser->value, parser->value.size - 1);
    if (parser->key)
        ini_set(parser->section, parser->key, parser->has_value ? buffer_text(&parser->value) : NULL);
    free(parser->key);
    parser->key = NULL;
    buffer_free(&parser->value);
}

static int begin_section(struct parser *parser, const char *name, struct error *why)
{
    if (ini_find_section(parser->document, name) && !text_equal(name, INI_DEFAULT_SECTION))
        return error_set(why, "the section [%.*s] is there twice", TEXT_AT_MOST(100, name));
    parser->section = ini_edit_section(parser->document, name);
    return 0;
}

static int begin_value(struct parser *parser, char *line, struct error *why)
{
    char *separator = strpbrk(line, "=:");
    if (separator)
        *separator = '\0';
    const char *key = lowered(stripped(line));
    if (!parser->section)
        return error_set(why, "a section such as [output] must come first");
    if (!*key)
        return error_set(why, "the key is missing");
    if (ini_find_entry(parser->section, key))
        return error_set(why, "the key '%.*s' is in its section twice", TEXT_AT_MOST(100, key));
    parser->key = xstrdup(key);
    parser->has_value = separator != NULL;
    buffer_add(&parser->value, separator ? stripped(separator + 1) : "");
    return 0;
}

static int parse_line(struct parser *parser, char *line, struct error *why)
{
    size_t indent = strspn(line, BLANKS);
    line = text_trim(line);
    if (*line == '#' || *line == ';')
        return 0;
    if (!*line || (parser->key && indent > parser->indent)) {
        if (*line && !parser->has_value)
            return error_set(why, "it is indented, but the key before it has no value to go on with");
        buffer_printf(&parser->value, "\n%s", line);
        return 0;
    }
    finish_value(parser);
    parser->indent = indent;
    char *bracket = *line == '[' ? strrchr(line, ']') : NULL;
    if (!bracket || bracket == line + 1)
        return begin_value(parser, line, why);
    *bracket = '\0';
    return begin_section(parser, line + 1, why);
}

int ini_read(struct ini_document *document, const char *path, struct error *err)
{
    struct line_reader *lines = line_reader_open(path, err);
    if (!lines)
        return -1;
    struct parser parser = {document};
    char *line;
    int status;
    for (size_t size = 0; (status = line_reader_next(lines, &line, err)) > 0;) {
        struct error why;
        char *text = text_as_utf8(line);
        size += strlen(text) + 1;
        if (size > LARGEST_FILE_BYTES)
            status = error_set(err, "%s is too large to be a configuration", path);
        else if (parse_line(&parser, text, &why) < 0)
            status = error_set(err, "%s, line %ld: %s", path, line_reader_number(lines), why.message);
        free(text);
        if (status < 0)
            break;
    }
    finish_value(&parser);
    line_reader_close(lines);
    return status;
}

static void append_section(struct buffer *out, const struct ini_section *section)
{
    buffer_printf(out, "[%s]\n", section->name);
    ARRAY_EACH (entry, section->entries) {
        buffer_printf(out, "%s%s", entry->key, entry->value ? " = " : "");
        for (const char *c = entry->value; c && *c; c++)
            buffer_append(out, *c == '\n' ? "\n\t" : c, *c == '\n' ? 2 : 1);
        buffer_add(out, "\n");
    }
    buffer_add(out, "\n");
}

void ini_append(struct buffer *out, const struct ini_document *document)
{
    const struct ini_section *defaults = ini_find_section(document, INI_DEFAULT_SECTION);
    if (defaults && defaults->entries.count)
        append_section(out, defaults);
    ARRAY_EACH (section, document->sections)
        if (section != defaults)
            append_section(out, section);
}

struct scope {
    const struct ini_section *section, *defaults;
    size_t allowance; /* References can multiply, even empty ones. */
};

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_REFERENCE deep.
static int resolve(struct buffer *out, struct scope *scope, const char *text, int depth, struct error *err)
{
    if (depth > DEEPEST_REFERENCE && strchr(text, '%'))
        return error_set(err, "its references go in a circle");
    for (const char *c = text; *c; c++) {
        if (!scope->allowance--)
            return error_set(err, "its references make it too long");
        if (*c != '%' || *++c == '%') {
            buffer_append(out, c, 1);
            continue;
        }
        const char *end = *c == '(' ? strchr(c, ')') : NULL;
        if (!end || end == c + 1 || end[1] != 's')
            return error_set(err, "a %% must be doubled, or start a reference such as %%(key)s");
        char *key = lowered(xformat("%.*s", (int)(end - c - 1), c + 1));
        const struct tag *entry = ini_find_entry(scope->section, key);
        entry = entry ? entry : ini_find_entry(scope->defaults, key);
        const char *found = entry ? entry->value : NULL;
        int status =
            found ? resolve(out, scope, found, depth + 1, err)
                  : error_set(err, "it refers to '%.*s', which has no value in its section", TEXT_AT_MOST(100, key));
        free(key);
        if (status < 0)
            return -1;
        c = end + 1;
    }
    return 0;
}

int ini_interpolate(struct buffer *out, const struct ini_document *document, const char *section, const char *written,
                    struct error *err)
{
    struct scope scope = {ini_find_section(document, section), ini_find_section(document, INI_DEFAULT_SECTION),
                          LARGEST_FILE_BYTES};
    return resolve(out, &scope, written, 1, err);
}

char *ini_escape(const char *text)
{
    struct buffer out = {0};
    for (; *text; text++)
        buffer_append(&out, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
    char *escaped = xstrdup(buffer_text(&out));
    buffer_free(&out);
    return escaped;
}
