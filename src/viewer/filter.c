#include "viewer/filter.h"

#include "base/text.h"

#include <regex.h>
#include <string.h>

struct term {
    const struct field *field; /* It is one of a viewer_listing. */
    char test;                 /* It is '=', ':', '~', or '!' for "!=". */
    const char *value;
};

static bool parse_term(const char *text, struct term *term)
{
    char key[16];
    size_t length = strcspn(text, "=!:~");
    if (!text[length] || length >= sizeof(key) || (text[length] == '!' && text[length + 1] != '='))
        return false;
    text_copy(key, length + 1, text);
    term->field = field_find(viewer_listing_type(), key);
    term->test = text[length];
    term->value = text + length + (term->test == '!' ? 2 : 1);
    /* gcloud has these two keys as well, with a richer language. */
    if (term->field == FIELD_OF(viewer_listing, name) || term->field == FIELD_OF(viewer_listing, zone))
        return !strpbrk(term->value, term->test == '~' ? " \"'" : " \"'()*");
    return term->field != NULL;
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

static bool equals_any(const struct name_list *terms, const struct field *field, const char *actual)
{
    struct term term;
    ARRAY_EACH (text, *terms)
        if (parse_term(*text, &term) && term.test == '=' && term.field == field && text_equal(term.value, actual))
            return true;
    return false;
}

bool filters_match(const struct name_list *terms, const struct viewer *viewer)
{
    struct viewer_listing listing = viewer_listing_of(viewer);
    bool matches = true;
    struct term term;
    ARRAY_EACH (text, *terms) {
        if (!parse_term(*text, &term))
            continue;
        const char *actual = text_or(*(char **)value_address((struct value){term.field, &listing}), "");
        matches &= term.test == '='   ? equals_any(terms, term.field, actual)
                   : term.test == '!' ? !text_equal(actual, term.value)
                   : term.test == ':' ? strstr(actual, term.value) != NULL
                                      : search(term.value, actual) > 0;
    }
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
