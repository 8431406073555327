#include "import/gpu_log/line_start.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MARKS CELL_SEPARATORS "\""
#define LONGEST_TIME 48

struct line_start {
    struct log_label label;
    struct cell_value time;
    const char *other_text; /* It is empty if there is none. */
};

static const char *after_marks(const char *text)
{
    return text + strspn(text, MARKS);
}

/* A dash may part a time from its row. */
static const char *after_marks_and_dashes(const char *text)
{
    return text + strspn(text, MARKS "-");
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

static struct line_start split_start(struct log_clock *clock, const char *text)
{
    struct line_start start = {.time = {CELL_BAD, NAN}};
    text = after_marks(text);
    if (*text)
        start.time = log_take_time(clock, &text);
    if (*text)
        start.label = log_take_label(&text);
    text = after_marks(text);
    if (*text && *start.label.text && start.time.status == CELL_BAD)
        start.time = log_take_time(clock, &text);
    if (*text && start.time.status == CELL_BAD)
        start.time = take_seconds(clock, &text);
    start.other_text = after_marks_and_dashes(text);
    return start;
}

bool log_line_start_is_of_a_script(const struct log_rows *rows, const char *start)
{
    struct log_clock clock = rows->clock;
    struct line_start parts = split_start(&clock, start);
    return !*parts.other_text || parts.time.status != CELL_BAD;
}

/* A script's time comes after the job's unended line. Only a time that is found moves the clock. */
static struct cell_value find_time_at_end(struct log_clock *clock, const char *text)
{
    size_t length = strlen(text);
    for (const char *at = text + (length > LONGEST_TIME ? length - LONGEST_TIME : 0); *at; at++) {
        if (!isdigit((unsigned char)*at) && !isupper((unsigned char)*at))
            continue;
        struct log_clock tried = *clock;
        const char *rest = at;
        struct cell_value time = log_take_time(&tried, &rest);
        /* A progress bar may end with the time that is left. */
        if (time.status == CELL_READ && !*after_marks_and_dashes(rest) &&
            (clock->has_started || tried.kind != TIME_OF_DAY)) {
            *clock = tried;
            return time;
        }
    }
    return (struct cell_value){CELL_BAD, NAN};
}

/* A progress bar or a job's figures have digits too, but among signs and words that no date has. */
static bool looks_like_a_time(const char *text)
{
    if (strlen(text) > LONGEST_TIME || strpbrk(text, "%=<>"))
        return false;
    size_t letters = 0, slashes = 0;
    for (const char *at = text; *at; at++) {
        if (isdigit((unsigned char)*at) && at[1] == ':' && strspn(at + 2, DIGITS) == 2)
            return true;
        letters += isalpha((unsigned char)*at) != 0;
        slashes += *at == '/';
    }
    return isdigit((unsigned char)text[*text == '[']) && letters <= strlen("Sept") && slashes != 1;
}

/* A job's unended line may look like a label, but a launcher puts one before every row. */
static int read_label(const struct log_rows *rows, struct log_line_starts *starts, const struct line_start *start,
                      struct log_identity *gpu, struct error *err)
{
    const char *label = start->label.text;
    if (!*label || *start->other_text) {
        *starts->label.text = '\0';
        starts->lacked_label = true;
        return 0;
    }
    if (!starts->lacked_label)
        snprintf(gpu->host, sizeof(gpu->host), "%s%.64s", label[strspn(label, DIGITS)] ? "" : "task ", label);
    return log_check_label(rows, &starts->label, &start->label, err);
}

int log_read_line_start(struct log_rows *rows, struct log_line_starts *starts, const char *start, struct log_row *row,
                        struct error *err)
{
    struct log_clock before = rows->clock;
    struct line_start parts = split_start(&rows->clock, start);
    if (*parts.other_text) {
        /* In a log whose rows have no times, any time here is the job's own. */
        bool has_no_times = starts->lacked_time && !before.has_started;
        struct cell_value last = has_no_times ? (struct cell_value){CELL_BAD, NAN} : find_time_at_end(&before, start);
        if (has_no_times || last.status == CELL_READ) {
            rows->clock = before;
            parts.time = last;
        }
    }
    if (parts.time.status == CELL_AMBIGUOUS)
        return log_rows_refuse_cell(rows, start, parts.time.problem, err);
    if (parts.time.status == CELL_READ)
        row->time = parts.time.value;
    else if (looks_like_a_time(parts.other_text))
        parse_error_note(&starts->unread, rows->line, "'%.*s'", TEXT_AT_MOST(60, parts.other_text));
    starts->count++;
    starts->lacked_time = starts->lacked_time || (parts.time.status != CELL_READ && !*parts.other_text);
    return read_label(rows, starts, &parts, &row->gpu, err);
}

int log_check_line_starts(const struct log_rows *rows, const struct log_line_starts *starts, struct error *err)
{
    if (2 * starts->unread.count <= starts->count || rows->file->options->interval > 0)
        return 0;
    error_set(err, "%s, line %ld: %s before the row is no time that jobmeter can read", rows->file->name,
              starts->unread.first_line, starts->unread.first);
    return error_advise(err, 0, "Give the time between samples with --interval.");
}
