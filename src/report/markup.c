#include "report/markup.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* Returns `text` with U+FFFD for broken UTF-8, and for each control character but tabs and line breaks. Any copy that
 * this takes lies in `room`. */
static const char *without_controls(struct buffer *room, const char *text)
{
    if (is_plain_ascii(text))
        return text;
    struct buffer valid = {0};
    text_append_utf8(&valid, text);
    for (const char *c = valid.data; *c;) {
        size_t control = strchr("\t\n\r", *c) ? 0 : text_control_size(c);
        buffer_append(room, control ? REPLACEMENT_CHARACTER : c, control ? strlen(REPLACEMENT_CHARACTER) : 1);
        c += control ? control : 1;
    }
    buffer_free(&valid);
    return room->data;
}

static const char *html_replacement(char c)
{
    switch (c) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

void html_append_text(struct buffer *out, const char *text)
{
    struct buffer valid = {0};
    const char *pending = without_controls(&valid, text);
    for (const char *c = pending; *c; c++) {
        const char *replacement = html_replacement(*c);
        if (replacement) {
            buffer_append(out, pending, (size_t)(c - pending));
            buffer_add(out, replacement);
            pending = c + 1;
        }
    }
    buffer_add(out, pending);
    buffer_free(&valid);
}

/* Escapes no more than it must, since people also read Markdown as it is. */
static bool is_markdown_syntax(const char *start, const char *c)
{
    if (*c == '_')
        return c == start || !isalnum((unsigned char)c[-1]) || !isalnum((unsigned char)c[1]);
    if (*c == ':')
        return c[1] == '/';
    if (*c == '.' || *c == ')')
        return c > start && c == start + strspn(start, "0123456789") && (!c[1] || isspace((unsigned char)c[1]));
    return strchr("\\`*[]<>|~&$#", *c) || (c == start && strchr("-+=", *c));
}

void markdown_append_text(struct buffer *out, const char *text)
{
    struct buffer valid = {0};
    text = without_controls(&valid, text);
    /* Leading spaces could start a code block. */
    const char *start = text + strspn(text, " \t\r\n");
    for (const char *c = start; *c; c++) {
        if (strchr("\t\r\n", *c)) {
            buffer_add(out, " ");
        } else {
            buffer_add(out, is_markdown_syntax(start, c) ? "\\" : "");
            buffer_append(out, c, 1);
        }
    }
    buffer_free(&valid);
}

static const char *latex_replacement(const char *c)
{
    switch (*c) {
    case '\\':
        return "\\textbackslash{}";
    case '~':
        return "$\\sim$";
    case '^':
        return "\\textasciicircum{}";
    case '<':
        return "\\textless{}";
    case '>':
        return "\\textgreater{}";
    case '|':
        return "\\textbar{}";
    case '"':
        return "\\texttt{\\char34}";
    case '`':
        return "\\`{}";
    case '-':
        return c[1] == '-' ? "-{}" : NULL;
    /* After the end of a table's row, these would be its arguments. */
    case '[':
        return "{[}";
    case '*':
        return "{*}";
    default:
        return NULL;
    }
}

/* Each of these signs has two bytes, and would need a font that a plain LaTeX lacks. */
static const char *latex_sign(const char *c)
{
    return text_starts_with(c, "±") ? "$\\pm$" : text_starts_with(c, "µ") ? "$\\mu$" : NULL;
}

void latex_append_text(struct buffer *out, const char *text)
{
    char *printable = xstrdup(text);
    text_make_printable(printable);
    for (const char *c = printable; *c; c++) {
        const char *sign = latex_sign(c), *replacement = sign ? sign : latex_replacement(c);
        c += sign != NULL;
        if (replacement)
            buffer_add(out, replacement);
        else
            buffer_printf(out, "%s%c", strchr("{}$&#_%", *c) ? "\\" : "", *c);
    }
    free(printable);
}

void csv_append_cell(struct buffer *out, const char *text)
{
    bool is_formula = *text && strchr("=+-@\t\r", *text), needs_quotes = strpbrk(text, ",\"\r\n;") != NULL;
    buffer_add(out, needs_quotes ? "\"" : "");
    buffer_add(out, is_formula ? "'" : "");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buffer_append(out, text, (size_t)(quote - text));
        buffer_add(out, "\"\"");
    }
    buffer_add(out, text);
    buffer_add(out, needs_quotes ? "\"," : ",");
}

void script_append_text(struct buffer *out, const char *before, const char *text)
{
    struct buffer valid = {0};
    buffer_add(out, before);
    if (!text) {
        buffer_add(out, "null");
        return;
    }
    text_append_utf8(&valid, text);
    buffer_add(out, "\"");
    for (const char *c = buffer_text(&valid); *c; c++) {
        if ((unsigned char)*c < 0x20 || strchr("\"\\<", *c))
            buffer_printf(out, "\\u%04x", (unsigned)*c);
        else
            buffer_append(out, c, 1);
    }
    buffer_add(out, "\"");
    buffer_free(&valid);
}
