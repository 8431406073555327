#include "import/gpu_log/line_start.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define MARKS CELL_SEPARATORS "\""

static const char *after_marks(const char *text)
{
    return text + strspn(text, MARKS);
}

/* srun --label starts each line with the number of the task that wrote it, and pdsh with the host. */
static bool take_label(const char **text, struct log_identity *gpu)
{
    size_t length = strcspn(*text, ": ");
    if (!length || !text_starts_with(*text + length, ": "))
        return false;
    snprintf(gpu->host, sizeof(gpu->host), "%s%.*s", strspn(*text, DIGITS) == length ? "task " : "", (int)length,
             *text);
    *text = after_marks(*text + length + 1);
    return true;
}

/* A whole number alone may only count the lines, so seconds since the start need a fraction. */
static struct cell_value take_seconds(struct log_clock *clock, const char **text)
{
    char number[32];
    size_t length = strspn(*text, DIGITS ".");
    if (length >= sizeof(number) || !memchr(*text, '.', length) || *after_marks(*text + length))
        return (struct cell_value){CELL_BAD, NAN};
    text_copy(number, length + 1, *text);
    *text += length;
    return log_read_time(clock, number, 0);
}

int log_read_line_start(struct log_rows *rows, struct log_row *row, const char *start, struct flaw *unread,
                        struct error *err)
{
    const char *rest = after_marks(start);
    if (!*rest)
        return 1;
    struct cell_value time = log_take_time(&rows->clock, &rest);
    if (*rest && take_label(&rest, &row->gpu) && time.status == CELL_BAD)
        time = log_take_time(&rows->clock, &rest);
    bool starts_with_digit = isdigit((unsigned char)rest[*rest == '[']);
    if (time.status == CELL_BAD)
        time = take_seconds(&rows->clock, &rest);
    if (time.status == CELL_AMBIGUOUS)
        return log_rows_refuse_cell(rows, start, time.problem, err);
    if (time.status == CELL_READ)
        row->time = time.value;
    else if (strpbrk(rest, DIGITS) && (starts_with_digit || strchr(rest, ':')))
        flaw_note(unread, rows->line, "'%.*s'", TEXT_AT_MOST(60, rest));
    if (!*after_marks(rest))
        return 1;
    *row->gpu.host = '\0';
    return 0;
}

int log_check_line_starts(const struct log_rows *rows, const struct flaw *unread, struct error *err)
{
    if (2 * unread->count <= rows->count || rows->file->options->interval > 0)
        return 0;
    error_set(err, "%s, line %ld: %s before the row is no time that jobmeter can read", rows->file->name,
              unread->first_line, unread->first);
    return error_advise(err, 0, "Give the time between samples with --interval.");
}
