#include "import/log_level.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define MAX_NAMES 2

struct field {
    const char *name;
    size_t length;
    char mark; /* This is the mark after the field, or ']' for brackets alone, or a blank. */
    const char *rest;
};

static char take_mark(const char **text)
{
    const char *mark = *text + strspn(*text, " ");
    bool found = *mark == ':' || *mark == '|' || (*mark == '-' && mark[1] == ' ');
    *text = mark + found + strspn(mark + found, " ");
    return (char)(found ? *mark : ' ');
}

static bool read_field(struct field *field, const char *text)
{
    bool is_bracketed = *text == '[';
    const char *end = field->name = text + is_bracketed;
    if (!isalpha((unsigned char)*end) && *end != '_')
        return false;
    /* A name may end in a place in the source, as in train.py:12 or __main__:loop:12, but INFO:root:0 does not. */
    while (isalnum((unsigned char)*end) || (*end && strchr("_.-/", *end)))
        end++;
    size_t place = *end == ':' ? strcspn(end, " ],") : 0;
    if (place && (is_bracketed || text_starts_with(end + place, " - ")) && !isupper((unsigned char)*field->name))
        end += place;
    field->length = (size_t)(end - field->name);
    end += is_bracketed ? strspn(end, " ") : 0;
    if (is_bracketed && *end++ != ']')
        return false;
    field->mark = take_mark(&end);
    field->mark = (char)(is_bracketed ? ']' : field->mark);
    field->rest = end;
    return true;
}

static bool is_one_of(const struct field *field, const char *const *names)
{
    for (; *names; names++)
        if (strlen(*names) == field->length && strncasecmp(field->name, *names, field->length) == 0)
            return true;
    return false;
}

static bool is_level(const struct field *field)
{
    return is_one_of(field, (const char *const[]){"INFO", "DEBUG", "TRACE", "NOTICE", "WARN", "WARNING", NULL});
}

/* A message may start with a word too, so a name must be marked off as the level is. */
static bool is_logger(const struct field *field, const struct field *level)
{
    if (strspn(field->name, "GPUgpu_0123456789") >= field->length)
        return false;
    if (field->mark == ':')
        return (level->mark == ':' && field->name[-1] == ':') ||
               is_one_of(field, (const char *const[]){"root", "__main__", NULL});
    return field->mark == ']' || field->mark == '-' || (field->mark == '|' && level->mark == '|');
}

const char *log_after_level(const char *text)
{
    struct field level = {.rest = text}, name;
    /* Every row with a time before it comes here, and most go on with a number. */
    while (*level.rest == ' ')
        level.rest++;
    if (*level.rest >= '0' && *level.rest <= '9')
        return text;
    take_mark(&level.rest);
    for (int names = 0;; names++) {
        if (names > MAX_NAMES || !read_field(&level, level.rest))
            return text;
        if (is_level(&level))
            break;
    }
    return read_field(&name, level.rest) && is_logger(&name, &level) ? name.rest : level.rest;
}
