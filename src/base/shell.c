#include "base/shell.h"

#include <string.h>

bool word_is_in(const char *word, const char *list)
{
    size_t length = strlen(word);
    if (!length || strchr(word, ' '))
        return false;
    for (const char *found = list; (found = strstr(found, word)); found++)
        if (found[-1] == ' ' && found[length] == ' ')
            return true;
    return false;
}

const char *shell_read_word(const char *script, const char *stops, struct buffer *word, size_t *sources)
{
    char quote = '\0';
    const char *c = script;
    for (; *c && (quote || !strchr(stops, *c)); c++) {
        if (*c == quote || (!quote && (*c == '\'' || *c == '"'))) {
            quote = (char)(quote ? '\0' : *c);
            continue;
        }
        c += *c == '\\' && quote != '\'' && c[1];
        buffer_append(word, c, 1);
        if (sources)
            *sources++ = (size_t)(c - script);
    }
    return c;
}
