#include "import/gpu_log/pmon/line.h"

#include "base/text.h"
#include "import/cells.h"

#include <ctype.h>
#include <string.h>

struct word {
    const char *start;
    size_t length; /* It is 0 at the end of the line. */
};

/* Logs are also saved with other marks in place of the blanks. */
static bool is_separator(char c)
{
    return c == ' ' || c == '\t' || c == ',' || c == ';';
}

static struct word word_after(struct word before)
{
    const char *start = before.start + before.length, *end;
    while (is_separator(*start))
        start++;
    for (end = start; *end && !is_separator(*end);)
        end++;
    return (struct word){start, (size_t)(end - start)};
}

static bool is(struct word word, const char *text)
{
    /* A job's unended line may stand before the header's mark. */
    const char *mark = memrchr(word.start, '#', word.length);
    if (mark)
        word = (struct word){mark + 1, (size_t)(word.start + word.length - mark - 1)};
    return word.length == strlen(text) && strncasecmp(word.start, text, word.length) == 0;
}

static bool is_dash(struct word word)
{
    return word.length == 1 && *word.start == '-';
}

/* Gives -1 for any other word. */
static long number_in(struct word word, size_t most_digits)
{
    long number = word.length && word.length <= most_digits ? 0 : -1;
    for (size_t i = 0; i < word.length && number >= 0; i++)
        number = isdigit((unsigned char)word.start[i]) ? number * 10 + (word.start[i] - '0') : -1;
    return number;
}

/* A type is compute, graphics, MPS or other, or several of them, as in C+G. */
static bool is_type(struct word word)
{
    for (size_t i = 0; i < word.length; i++)
        if (i % 2 ? word.start[i] != '+' : !isupper((unsigned char)word.start[i]) || !strchr("CGMO", word.start[i]))
            return false;
    return word.length % 2;
}

bool pmon_may_have_header(const char *text)
{
    return strstr(text, "pid") || strstr(text, "PID");
}

bool pmon_read_header(struct pmon_layout *layout, const char *line)
{
    if (!pmon_may_have_header(line))
        return false;
    struct word word = word_after((struct word){line, 0});
    int time_words = 0;
    for (; word.length && !is(word, "gpu"); word = word_after(word))
        time_words = is(word, "date") ? -1 : !is(word, "time") ? 0 : time_words < 0 ? 2 : 1;
    if (!is(word = word_after(word), "pid") || !is(word = word_after(word), "type"))
        return false;
    struct pmon_layout found = {time_words > 0 ? time_words : 0, time_words < 0};
    bool has_reading = false;
    for (word = word_after(word); word.length && found.count < PMON_MOST_COLUMNS; word = word_after(word)) {
        if (is(word, "command"))
            break;
        char name[sizeof(found.columns->name)];
        text_copy(name, word.length < sizeof(name) ? word.length + 1 : sizeof(name), word.start);
        found.columns[found.count] = log_column_named(name, true);
        has_reading = log_is_reading(found.columns[found.count++].field) || has_reading;
    }
    if (has_reading && is(word, "command"))
        *layout = found;
    return has_reading && is(word, "command");
}

static void read_cells(struct pmon_line *row, size_t wanted, struct word word)
{
    for (row->count = 0; row->count < wanted; row->count++, word = word_after(word)) {
        if (!word.length || word.length >= sizeof(*row->cells))
            break;
        char *cell = row->cells[row->count];
        memcpy(cell, word.start, word.length);
        cell[word.length] = '\0';
        row->has_number[row->count] = number_in(word, 10) >= 0;
        if (!row->has_number[row->count] && !is_dash(word) && !cell_is_absent(cell))
            break;
    }
    row->has_command = word.length > 0;
}

/* Without blanks before it, the GPU's number is the end of the job's last word. */
static bool ends_with_digit(struct word word)
{
    return word.length && isdigit((unsigned char)word.start[word.length - 1]);
}

bool pmon_read_line(struct pmon_line *row, const struct pmon_layout *layout, const char *line)
{
    struct word start = {line, 0}, date = start, time = start, gpu = start, pid = start;
    for (struct word type = word_after(start); type.length; type = word_after(type)) {
        if ((is_dash(type) ? is_dash(pid) : is_type(type) && number_in(pid, 10) >= 0) && ends_with_digit(gpu)) {
            row->gpu = (int)number_in(gpu, 3);
            row->pid = is_dash(pid) ? PMON_NO_PROCESS : number_in(pid, 10);
            row->type = *type.start;
            row->time = layout->time_words == 2 ? date.start : layout->time_words ? time.start : NULL;
            row->start_size = (size_t)((layout->has_day_alone ? time : gpu).start - line);
            read_cells(row, layout->count ? layout->count : PMON_MOST_COLUMNS, word_after(type));
            bool is_whole = row->count == layout->count;
            /* dmon's rows also have a number before two dashes. */
            if (is_dash(pid) ? is_whole && !strpbrk(type.start, "0123456789") : is_whole || row->gpu >= 0)
                return true;
        }
        date = time;
        time = gpu;
        gpu = pid;
        pid = type;
    }
    return false;
}
