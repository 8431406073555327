#include "viewer/filter.h"

#include "base/json.h"
#include "base/text.h"

#include <regex.h>
#include <string.h>

struct term {
    char key[16];
    char test; /* It is '=', ':', '~', or '!' for "!=". */
    const char *value;
};

static bool parse_term(const char *text, struct term *term)
{
    size_t length = strcspn(text, "=!:~");
    if (!text[length] || length >= sizeof(term->key) || (text[length] == '!' && text[length + 1] != '='))
        return false;
    text_copy(term->key, length + 1, text);
    term->test = text[length];
    term->value = text + length + (term->test == '!' ? 2 : 1);
    /* gcloud has these two keys as well, with a richer language. */
    if (text_equal(term->key, "name") || text_equal(term->key, "zone"))
        return !strpbrk(term->value, term->test == '~' ? " \"'" : " \"'()*");
    return text_is_one_of(term->key, (const char *const[]){"log_path", "state", "url", NULL});
}

/* Returns -1 for a pattern that is wrong. */
static int search(const char *pattern, const char *text)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return -1;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

int filters_check(const struct name_list *terms, struct error *err)
{
    struct term term;
    ARRAY_EACH (text, *terms) {
        if (!**text)
            return error_set(err, "--filter needs a value, such as state=running");
        if (parse_term(*text, &term) && term.test == '~' && search(term.value, "") < 0)
            return error_set(err, "--filter %s: '%s' is no regular expression", *text, term.value);
    }
    return 0;
}

static bool equals_any(const struct name_list *terms, const char *key, const char *field)
{
    struct term term;
    ARRAY_EACH (text, *terms)
        if (parse_term(*text, &term) && term.test == '=' && text_equal(term.key, key) && text_equal(term.value, field))
            return true;
    return false;
}

bool filters_match(const struct name_list *terms, const struct viewer *viewer)
{
    json_t *fields = viewer_json(viewer);
    bool matches = true;
    struct term term;
    ARRAY_EACH (text, *terms) {
        if (!parse_term(*text, &term))
            continue;
        const char *field = json_text_at(fields, term.key, "");
        matches &= term.test == '='   ? equals_any(terms, term.key, field)
                   : term.test == '!' ? !text_equal(field, term.value)
                   : term.test == ':' ? strstr(field, term.value) != NULL
                                      : search(term.value, field) > 0;
    }
    json_decref(fields);
    return matches;
}

char *filters_expression(const struct name_list *terms)
{
    struct buffer expression = {0};
    struct term term;
    ARRAY_EACH (text, *terms)
        if (!parse_term(*text, &term))
            buffer_printf(&expression, "%s(%s)", expression.size ? " AND " : "", *text);
    return expression.data;
}
