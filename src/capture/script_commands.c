#include "capture/script_commands.h"

#include "base/buffer.h"
#include "base/shell.h"

#include <stdbool.h>
#include <string.h>

#define DEEPEST_SUBSTITUTION 16

/* Returns the end of the line that closes the here-document. Without such a line, the << was a shift. */
static const char *skip_here_document(const char *newline, const char *delimiter)
{
    for (const char *end = newline; *end;) {
        const char *line = end + 1 + strspn(end + 1, "\t");
        end = line + strcspn(line, "\n");
        if ((size_t)(end - line) == strlen(delimiter) && strncmp(line, delimiter, strlen(delimiter)) == 0)
            return end;
    }
    return newline;
}

/* Returns how much of the text is copied as one piece. */
static size_t piece_length(const char *text, bool is_quoted)
{
    const char *closing = *text == '\'' && !is_quoted ? strchr(text + 1, '\'') : NULL;
    if (closing)
        return (size_t)(closing - text) + 1;
    return *text == '\\' && text[1] ? 2 : 1;
}

/* Returns the text after `closer`. */
// NOLINTNEXTLINE(misc-no-recursion): substitutions nest, and the depth is bounded.
static const char *add_commands(struct buffer *commands, const char *c, char closer, int depth)
{
    struct buffer own = {0}, delimiter = {0};
    bool is_quoted = false;
    int subshells = 0;
    while (*c && (is_quoted || subshells > 0 || *c != closer)) {
        bool starts_word = !own.size || strchr(" \t\n;&|", own.data[own.size - 1]);
        if (c[0] == '\\' && c[1] == '\n') {
            c += 2;
        } else if ((*c == '`' || (c[0] == '$' && c[1] == '(')) && depth < DEEPEST_SUBSTITUTION) {
            c = add_commands(commands, c + (*c == '`' ? 1 : 2), *c == '`' ? '`' : ')', depth + 1);
            buffer_add(&own, "$");
        } else if (!is_quoted && *c == '#' && starts_word) {
            c += strcspn(c, "\n");
        } else if (!is_quoted && c[0] == '<' && c[1] == '<') {
            c += 2 + (c[2] == '-');
            buffer_truncate(&delimiter, 0);
            c = shell_read_word(c + strspn(c, " \t"), " \t\n;&|<>()", &delimiter, NULL);
        } else if (!is_quoted && *c == '\n' && delimiter.size) {
            c = skip_here_document(c, delimiter.data);
            buffer_truncate(&delimiter, 0);
        } else if (!is_quoted && (*c == '(' || *c == ')')) {
            subshells += *c++ == '(' ? 1 : -(subshells > 0);
            buffer_add(&own, "\n");
        } else {
            size_t length = piece_length(c, is_quoted);
            is_quoted ^= *c == '"';
            buffer_append(&own, c, length);
            c += length;
        }
    }
    buffer_add(commands, buffer_text(&own));
    buffer_add(commands, "\n");
    buffer_free(&own);
    buffer_free(&delimiter);
    return c + (*c != '\0');
}

char *script_commands(const char *script)
{
    struct buffer commands = {0};
    add_commands(&commands, script, '\0', 0);
    return buffer_take(&commands);
}
