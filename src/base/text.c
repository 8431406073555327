#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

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

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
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

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const char *text)
{
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0x80)
        return 1;
    if (byte[0] < 0xC2 || byte[0] > 0xF4)
        return 0;
    size_t length = byte[0] < 0xE0 ? 2 : byte[0] < 0xF0 ? 3 : 4;
    unsigned code = byte[0] & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((byte[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (byte[i] & 0x3FU);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return overlong || surrogate || code > 0x10FFFF ? 0 : length;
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

size_t text_control_size(const char *text)
{
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0x80)
        return byte[0] < 0x20 || byte[0] == 0x7F;
    if (byte[0] == 0xC2)
        return byte[1] >= 0x80 && byte[1] < 0xA0 ? 2 : 0;
    /* U+202A to U+202E and U+2066 to U+2069 can turn the rest of a line around, with its figures. */
    bool turns_line = byte[0] == 0xE2 && ((byte[1] == 0x80 && byte[2] >= 0xAA && byte[2] <= 0xAE) ||
                                          (byte[1] == 0x81 && byte[2] >= 0xA6 && byte[2] <= 0xA9));
    return turns_line ? 3 : 0;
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

static size_t columns_of(const char *text, size_t size)
{
    size_t columns = 0;
    for (size_t i = 0; i < size; i++)
        columns += (text[i] & 0xC0) != 0x80;
    return columns;
}

int text_columns(const char *text)
{
    return (int)columns_of(text, strlen(text));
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
        size_t size = size_of_word(word), columns = columns_of(word, size);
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
