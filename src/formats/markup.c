#include "formats/markup.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

static bool is_control(char c)
{
    return ((unsigned char)c < 0x20 && c != '\t' && c != '\n' && c != '\r') || c == 0x7F;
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
        return is_control(c) ? REPLACEMENT_CHARACTER : NULL;
    }
}

void html_append_text(struct buffer *out, const char *text)
{
    struct buffer valid = {0};
    text_append_utf8(&valid, text);
    const char *pending = buffer_text(&valid);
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
    text_append_utf8(&valid, text);
    /* Leading spaces could start a code block. */
    const char *start = buffer_text(&valid) + strspn(buffer_text(&valid), " \t\r\n");
    for (const char *c = start; *c; c++) {
        if (is_control(*c)) {
            buffer_add(out, REPLACEMENT_CHARACTER);
        } else if (strchr("\t\r\n", *c)) {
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

void latex_append_text(struct buffer *out, const char *text)
{
    char *printable = xstrdup(text);
    text_make_printable(printable);
    for (const char *c = printable; *c; c++) {
        const char *replacement = latex_replacement(c);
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
    for (const char *c = text; *c; c++)
        buffer_append(out, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    buffer_add(out, needs_quotes ? "\"," : ",");
}
