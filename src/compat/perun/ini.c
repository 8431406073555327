#include "compat/perun/ini.h"

#include "base/json.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\f\v"
#define NO_BREAK_SPACE "\xc2\xa0"
#define DEEPEST_REFERENCE 10
#define LARGEST_FILE_BYTES (4U << 20)

struct parser {
    json_t *document, *section;
    char *key; /* Whose value may go on. */
    bool has_value;
    struct buffer value;
    size_t indent;
};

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
        json_put_text(parser->section, parser->key, parser->has_value ? buffer_text(&parser->value) : NULL);
    free(parser->key);
    parser->key = NULL;
    buffer_free(&parser->value);
}

static int begin_section(struct parser *parser, const char *name, struct error *why)
{
    if (json_object_get(parser->document, name) && !text_equal(name, INI_DEFAULT_SECTION))
        return error_set(why, "the section [%.*s] is there twice", TEXT_AT_MOST(100, name));
    parser->section = json_child_object(parser->document, name);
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
    if (json_object_get(parser->section, key))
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

json_t *ini_read(const char *path, struct error *err)
{
    struct line_reader *lines = line_reader_open(path, err);
    if (!lines)
        return NULL;
    struct parser parser = {json_object()};
    char *line;
    int status;
    for (size_t size = 0; (status = line_reader_next(lines, &line, err)) > 0;) {
        struct error why;
        struct buffer valid = {0};
        text_append_utf8(&valid, line);
        size += valid.size + 1;
        char *text = xstrdup(buffer_text(&valid));
        if (size > LARGEST_FILE_BYTES)
            status = error_set(err, "%s is too large to be a configuration", path);
        else if (parse_line(&parser, text, &why) < 0)
            status = error_set(err, "%s, line %ld: %s", path, line_reader_number(lines), why.message);
        free(text);
        buffer_free(&valid);
        if (status < 0)
            break;
    }
    finish_value(&parser);
    line_reader_close(lines);
    if (status == 0)
        return parser.document;
    json_decref(parser.document);
    return NULL;
}

static void append_section(struct buffer *out, const char *name, json_t *section)
{
    const char *key;
    json_t *value;
    buffer_printf(out, "[%s]\n", name);
    json_object_foreach (section, key, value) {
        buffer_printf(out, "%s%s", key, json_is_string(value) ? " = " : "");
        for (const char *c = json_string_value(value); c && *c; c++)
            buffer_append(out, *c == '\n' ? "\n\t" : c, *c == '\n' ? 2 : 1);
        buffer_add(out, "\n");
    }
    buffer_add(out, "\n");
}

void ini_append(struct buffer *out, const json_t *document)
{
    const char *name;
    json_t *section = json_object_get(document, INI_DEFAULT_SECTION);
    if (json_object_size(section))
        append_section(out, INI_DEFAULT_SECTION, section);
    json_object_foreach ((json_t *)document, name, section)
        if (!text_equal(name, INI_DEFAULT_SECTION))
            append_section(out, name, section);
}

struct scope {
    const json_t *section, *defaults;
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
        const json_t *value = json_object_get(scope->section, key);
        const char *found = json_string_value(value ? value : json_object_get(scope->defaults, key));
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

int ini_interpolate(struct buffer *out, const json_t *document, const char *section, const char *written,
                    struct error *err)
{
    struct scope scope = {json_object_get(document, section), json_object_get(document, INI_DEFAULT_SECTION),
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
