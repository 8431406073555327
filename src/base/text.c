#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

bool text_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

char *text_duplicate(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void text_set(char **owner, const char *text)
{
    char *copy = text_duplicate(text);
    free(*owner);
    *owner = copy;
}

void text_setf(char **owner, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    free(*owner);
    *owner = memory_require(length < 0 ? NULL : text);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_after_prefix(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (text_equal(text, *words))
            return true;
    return false;
}

const char *text_look_up(const char *key, const char *const pairs[][2], size_t count, const char *fallback)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(key, pairs[i][0]))
            return pairs[i][1];
    return fallback;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int text_fitting_size(const char *text, size_t most)
{
    size_t size = strnlen(text, most), start = size;
    if (size < most)
        return (int)size;
    while (start > 0 && size - start < 3 && (text[start - 1] & 0xC0) == 0x80)
        start--;
    unsigned char lead = start ? (unsigned char)text[start - 1] : 0;
    size_t needed = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0xC0 ? 2 : 0;
    return (int)(size - start + 1 < needed ? start - 1 : size);
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = (size_t)text_fitting_size(from, size - 1);
    memmove(to, from, length);
    to[length] = '\0';
}

void text_vformat(char *to, size_t size, const char *format, va_list args)
{
    if (vsnprintf(to, size, format, args) >= (int)size)
        to[text_fitting_size(to, size - 1)] = '\0';
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

#define LONGEST_CHARACTER 4

/* Returns the size of the UTF-8 character at `text`, or 0 if the bytes there are not one. */
static size_t decode(const char *text, utf8proc_int32_t *code)
{
    *code = (unsigned char)*text;
    if (*code < 0x80)
        return 1;
    utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, LONGEST_CHARACTER), code);
    return size > 0 ? (size_t)size : 0;
}

static size_t character_length(const char *text)
{
    return decode(text, &(utf8proc_int32_t){0});
}

void text_append_utf8(struct buffer *out, const char *text)
{
    while (*text) {
        const char *start = text;
        for (size_t length; *text && (length = character_length(text));)
            text += length;
        buffer_append(out, start, (size_t)(text - start));
        if (*text) {
            buffer_add(out, "\xEF\xBF\xBD");
            text++;
        }
    }
}

char *text_as_utf8(const char *text)
{
    struct buffer clean = {0};
    text_append_utf8(&clean, text);
    return buffer_take(&clean);
}

size_t text_control_size(const char *text)
{
    utf8proc_int32_t code;
    size_t size = decode(text, &code);
    /* These can turn the rest of a line around, with its figures. */
    bool turns_line = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || turns_line ? size : 0;
}

void text_make_printable(char *text)
{
    while (*text) {
        size_t length = character_length(text);
        if (!length || text_control_size(text)) {
            *text = isspace((unsigned char)*text) ? ' ' : '?';
            length = 1;
        }
        text += length;
    }
}

struct extent {
    size_t size;
    int columns;
};

/* Measures the longest start of `text` within both limits. A byte that is not UTF-8 is shown as one '?'. */
static struct extent measure(const char *text, size_t most_bytes, int most_columns)
{
    struct extent extent = {0};
    while (extent.size < most_bytes && text[extent.size]) {
        utf8proc_int32_t code;
        size_t size = decode(text + extent.size, &code);
        int columns = size > 1 ? utf8proc_charwidth(code) : 1;
        if (columns > most_columns - extent.columns)
            break;
        extent.size += size ? size : 1;
        extent.columns += columns;
    }
    return extent;
}

int text_columns(const char *text)
{
    return measure(text, SIZE_MAX, INT_MAX).columns;
}

size_t text_size_within_columns(const char *text, int most_columns)
{
    return measure(text, SIZE_MAX, most_columns < 0 ? 0 : most_columns).size;
}

void text_make_ascii(char *text)
{
    char *to = text;
    while (*text) {
        size_t size = character_length(text);
        size_t columns = (size_t)measure(text, 1, INT_MAX).columns;
        memset(to, *text & 0x80 ? '?' : *text, columns);
        to += columns;
        text += size ? size : 1;
    }
    *to = '\0';
}

/* A number and its unit count as one word, as does "10m 00s". */
static size_t size_of_word(const char *word)
{
    static const char *const units[] = {"ms", "s",  "B",   "KiB", "MiB", "GiB", "TiB", "PiB", "µJ", "mJ",
                                        "J",  "Wh", "kWh", "W",   "kW",  "mg",  "g",   "kg",  "°C"};
    size_t size = strcspn(word, " ");
    if (!word[size])
        return size;
    const char *next = word + size + 1;
    bool starts_duration = size > 1 && isdigit((unsigned char)word[size - 2]) && strchr("dhm", word[size - 1]);
    if (starts_duration && isdigit((unsigned char)*next))
        return size + 1 + strcspn(next, " ");
    if (!isdigit((unsigned char)word[size - 1]))
        return size;
    size_t length = strcspn(next, " .,;:/)]");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i]) == length && text_starts_with(next, units[i]))
            return size + 1 + strcspn(next, " ");
    return size;
}

void text_append_wrapped(struct buffer *out, const char *start, const char *text)
{
    enum {
        WIDTH = 80
    };
    char *printable = xstrdup(text);
    text_make_printable(printable);
    size_t indent = (size_t)text_columns(start), column = indent;
    buffer_add(out, start);
    for (const char *word = printable;;) {
        size_t gap = strspn(word, " ");
        if (!*(word += gap))
            break;
        size_t size = size_of_word(word), columns = (size_t)measure(word, size, INT_MAX).columns;
        if (column > indent && column + gap + columns > WIDTH) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            buffer_append(out, word - gap, gap);
            column += gap;
        }
        buffer_append(out, word, size);
        column += columns;
        word += size;
    }
    buffer_add(out, "\n");
    free(printable);
}

void text_append_quoted(struct buffer *out, const char *word)
{
    bool plain = *word != '\0';
    for (const char *c = word; *c; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("_-+=.,:/@%", *c));
    if (plain) {
        buffer_add(out, word);
        return;
    }
    buffer_add(out, "'");
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            buffer_add(out, "'\\''");
        else
            buffer_append(out, c, 1);
    }
    buffer_add(out, "'");
}

static int folded(char c)
{
    return c == '-' ? '_' : tolower((unsigned char)c);
}

static bool within_edits(const char *a, const char *b, int edits)
{
    while (*a && folded(*a) == folded(*b)) {
        a++;
        b++;
    }
    if (!*a && !*b)
        return true;
    if (edits == 0)
        return false;
    bool swapped = *a && *b && a[1] && b[1] && folded(a[0]) == folded(b[1]) && folded(a[1]) == folded(b[0]);
    return (*a && within_edits(a + 1, b, edits - 1)) || (*b && within_edits(a, b + 1, edits - 1)) ||
           (*a && *b && within_edits(a + 1, b + 1, edits - 1)) || (swapped && within_edits(a + 2, b + 2, edits - 1));
}

bool text_resembles(const char *typed, const char *known)
{
    return within_edits(typed, known, strlen(known) > 5 ? 2 : 1);
}

bool text_add_clauses(char **owner, const char *clauses)
{
    bool has_added = false;
    for (const char *end; clauses && *clauses; clauses = *end ? end + strlen("; ") : end) {
        end = text_or(strstr(clauses, "; "), strchr(clauses, '\0'));
        int size = (int)(end - clauses);
        char *known = xformat("; %s; ", text_or(*owner, "")), *clause = xformat("; %.*s; ", size, clauses);
        if (!strstr(known, clause)) {
            char *earlier = *owner;
            *owner = xformat("%s%s%.*s", text_or(earlier, ""), earlier ? "; " : "", size, clauses);
            free(earlier);
            has_added = true;
        }
        free(known);
        free(clause);
    }
    return has_added;
}
