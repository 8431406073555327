#include "import/gpu_log/named_cells/line.h"

#include "base/text.h"
#include "import/gpu_log/labels.h"
#include "import/numbers.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_UNIT 10
#define LONGEST_NAME 63

bool named_may_have_readings(const char *text)
{
    /* Searches for exact text are much faster than one that ignores case. */
    static const char *const parts[] = {"GPU", "gpu", "Gpu", "til", "TIL", "ower", "OWER",
                                        "wr",  "WR",  "mem", "Mem", "MEM", "vram", "VRAM"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

static const char *start_of_word(const char *text, const char *end)
{
    while (end > text && end[-1] != ' ')
        end--;
    return end;
}

/* Finds the : or = that ends a name. The colons of a time or a bus id are in a word that starts with a digit. */
static const char *find_mark(const char *text)
{
    for (const char *word = text; *(word += strspn(word, " ")); word += strcspn(word, " ")) {
        const char *mark = word + strcspn(word, " :=");
        if (*mark == '=' || (*mark == ':' && !isdigit((unsigned char)word[*word == '['])))
            return mark;
    }
    return NULL;
}

static enum log_field field_named(const char *name, const char *end)
{
    char text[LONGEST_NAME + 1];
    if (end - name > LONGEST_NAME)
        return LOG_UNKNOWN;
    text_copy(text, (size_t)(end - name) + 1, name);
    return log_column_named(text, false).field;
}

/* A line may name its GPU without a mark, as in "GPU 1: Util: 45%". Returns what follows, or NULL. */
static const char *after_gpu(const char *text)
{
    if (!text_starts_with(text, "GPU") && !text_starts_with(text, "gpu "))
        return NULL;
    const char *number = text + strlen("GPU") + (text[strlen("GPU")] == ' '), *end = number + strspn(number, DIGITS);
    const char *rest = end + strspn(end, " \t:,;|-"), *mark = find_mark(rest);
    /* In "GPU 0 Util: 45%, GPU 1 Util: 60%", the number is a part of each name. */
    bool is_alone = end > number && rest > end && (*end != ' ' || rest > end + 1 || !strstr(rest, "GPU"));
    return is_alone && isalpha((unsigned char)*rest) && mark && mark - rest <= LONGEST_NAME &&
                   strcspn(rest, ",;|\t") > (size_t)(mark - rest)
               ? rest
               : NULL;
}

/* "node7: " is a label, but "GPU: " is a name, and so is any word before a number. */
static void skip_label(const char **text)
{
    const char *rest = *text;
    struct log_label label = log_take_label(&rest);
    if (!*label.text || after_gpu(*text) || log_column_named(label.text, false).field != LOG_UNKNOWN)
        return;
    if (log_skip_time(&rest, NULL) || isalpha((unsigned char)rest[strspn(rest, " ")]))
        *text = rest;
}

const char *named_find_first(const char *line)
{
    log_skip_time(&line, NULL);
    skip_label(&line);
    line += strspn(line, " -");
    const char *mark = find_mark(line), *name = line;
    if (!mark)
        return NULL;
    for (const char *at = line; at < mark; at++) {
        if (at == name && after_gpu(at))
            return at;
        bool ends_other_text = strchr(",;|\t", *at) || (at > line && *at == '.' && at[-1] == '.') ||
                               (at > line && *at == ' ' && strchr(".]-", at[-1]) && isalpha((unsigned char)at[1]));
        if (ends_other_text || (at == name && !isalpha((unsigned char)*at)))
            name = at + 1;
    }
    /* A word such as INFO may stand before the GPU's number. Before a reading, it may say whose that is. */
    const char *word = start_of_word(name, mark);
    if (word > name && field_named(name, mark) == LOG_UNKNOWN && field_named(word, mark) == LOG_INDEX)
        return word;
    return name < mark ? name : NULL;
}

static void add_cell(struct named_line *line, const char *name, size_t name_size, const char *value, size_t value_size,
                     const char *unit)
{
    buffer_append(&line->names, name, name_size);
    buffer_add(&line->names, "\t");
    buffer_append(&line->header, name, name_size);
    buffer_add(&line->header, " ");
    buffer_add(&line->header, memchr(name, '(', name_size) ? "" : unit);
    buffer_add(&line->header, "\t");
    buffer_append(&line->values, value, value_size);
    buffer_add(&line->values, "\t");
    line->count++;
}

/* Gives the end of a number and its unit, or NULL if `value` is none, as a date is. */
static const char *end_of_quantity(const char *value, char separator, const char **unit_name)
{
    const char *unit = cell_read_number(value, separator).rest;
    size_t size = strcspn(unit, " /");
    if (unit <= value)
        return NULL;
    /* A time may also start with a day and go on with a word, as in "13 Jun 2025 10:00:00". */
    if (unit[-1] == ' ' && log_skip_time(&(const char *){value}, NULL))
        return NULL;
    /* A date, a time or a bus id has more digits and marks in its first word than a number and its limit have. */
    const char *word_end = value + strcspn(value, " ");
    if (unit < word_end &&
        (strchr("-:.", *unit) || (*unit == '/' && memchr(unit + 1, '/', (size_t)(word_end - unit - 1)))))
        return NULL;
    char text[LONGEST_UNIT + 1];
    text_copy(text, size < sizeof(text) ? size + 1 : sizeof(text), unit);
    const struct log_unit *known = log_unit_named(text);
    *unit_name = known ? known->name : "";
    return known || unit[-1] != ' ' ? unit + size : unit - 1;
}

/* What follows a slash is the most that is possible, as in 120W / 300W. */
static const char *after_limit(const char *text, char separator)
{
    text += strspn(text, " ");
    const char *unit, *end = *text == '/' ? end_of_quantity(text + 1 + strspn(text + 1, " "), separator, &unit) : NULL;
    return end ? end : text;
}

/* Blanks alone may part several cells. */
static void add_cells(struct named_line *line, const char *name, char separator)
{
    for (const char *mark; (mark = find_mark(name));) {
        const char *value = mark + 1 + strspn(mark + 1, " "), *unit = "";
        const char *end = end_of_quantity(value, separator, &unit), *next;
        if (end) {
            next = after_limit(end, separator);
        } else {
            const char *next_mark = find_mark(value + strcspn(value, " "));
            end = next = next_mark ? start_of_word(value, next_mark) : value + strlen(value);
        }
        while (mark > name && mark[-1] == ' ')
            mark--;
        while (name < mark && !isalpha((unsigned char)*name))
            name++;
        if (name < mark)
            add_cell(line, name, (size_t)(mark - name), value, (size_t)(end - value), unit);
        /* A remark may follow a value, as in "7000 MiB (peak: 85%)". */
        name = next + strspn(next, " ");
        name += *name == '(' ? strcspn(name, ")") : 0;
    }
}

void named_line_read(struct named_line *line, const char *text)
{
    buffer_truncate(&line->names, 0);
    buffer_truncate(&line->header, 0);
    buffer_truncate(&line->values, 0);
    line->count = 0;
    const char *rest = after_gpu(text);
    if (rest) {
        const char *number = text + strcspn(text, DIGITS);
        add_cell(line, text, strlen("GPU"), number, strspn(number, DIGITS), "");
        text = rest;
    }
    for (const char *separator = "|;\t,"; *separator; separator++) {
        if (*separator != ',' && !strchr(text, *separator))
            continue;
        cells_split(&line->parts, text, *separator);
        ARRAY_EACH (part, line->parts)
            add_cells(line, *part, *separator);
        return;
    }
}

void named_line_free(struct named_line *line)
{
    buffer_free(&line->names);
    buffer_free(&line->header);
    buffer_free(&line->values);
    cells_free(&line->parts);
}
