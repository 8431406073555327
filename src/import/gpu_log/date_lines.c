#include "import/gpu_log/date_lines.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

#define DECORATION " \t#=-*_+<>[](){}|\"'"
#define LONGEST_LINE 160
#define LONGEST_DATE 64
#define MAX_LINES_COUNTED 64
/* A job script may write the date at its start and at its end. */
#define MIN_LINES_OF_A_LOOP 3
#define MAX_JOB_LINES_PER_DATE 4

/* Scripts label the time, as in "Timestamp: ..." or "=== GPU status at ... ===". */
static const char *after_label(const char *text)
{
    size_t length = strcspn(text, DIGITS);
    const char *colon = memrchr(text, ':', length), *at = strcasestr(text, " at ");
    return colon ? colon + 1 : at && at < text + length ? at + strlen(" at ") : text;
}

/* "Elapsed:" and "Time limit:" label a duration, which looks like a time of day. This cuts `label` into words. */
static bool names_the_clock(char *label)
{
    static const char *const words[] = {"time",    "timestamp", "date",   "now",    "clock", "current",
                                        "local",   "system",    "sample", "status", "stats", "usage",
                                        "gpu",     "nvidia",    "smi",    "info",   "root",  "zeit",
                                        "uhrzeit", "heure",     "hora",   "时间",   NULL};
    if (strcasestr(label, " at "))
        return true;
    for (char *word, *rest = label; (word = strtok_r(rest, DECORATION ":", &rest));)
        if (!cell_is_one_of(word, words))
            return false;
    return true;
}

static enum date_style find_style(const struct log_clock *clock, char *line, char *time)
{
    if (clock->kind == TIME_UNIX || clock->kind == TIME_LOCAL)
        return clock->kind == TIME_UNIX || *clock->first_zone.name ? DATE_WITH_ZONE : DATE_WITHOUT_ZONE;
    if (clock->kind == TIME_WITHOUT_YEAR)
        return DATE_WITHOUT_YEAR;
    /* Python writes a duration as 0:01:05. Windows writes that hour so too, but after a blank. */
    if (text_starts_with(time, "0:") && !(time == line + 1 && *line == ' '))
        return DATE_STYLE_UNKNOWN;
    *time = '\0';
    return !line[strspn(line, DECORATION)] ? DATE_TIME_OF_DAY
           : names_the_clock(line)         ? DATE_LABELLED_TIME_OF_DAY
                                           : DATE_STYLE_UNKNOWN;
}

/* Returns the line's style, and moves the clock if it has one. */
static enum date_style read_line(struct log_clock *clock, const char *line, size_t length)
{
    char text[LONGEST_LINE];
    while (length && strchr(DECORATION ":,;.", line[length - 1]))
        length--;
    if (length < strlen("0:00:00") || length >= sizeof(text))
        return DATE_STYLE_UNKNOWN;
    *(char *)mempcpy(text, line, length) = '\0';
    char *time = text + (after_label(text) - text);
    time += strspn(time, DECORATION);
    /* Most of a job's own lines are too long to be a date. */
    if (text + length - time > LONGEST_DATE)
        return DATE_STYLE_UNKNOWN;
    const char *rest = time;
    if (log_take_time(clock, &rest).status != CELL_READ)
        return DATE_STYLE_UNKNOWN;
    bool is_title = strncasecmp(rest, "GPU", strlen("GPU")) == 0 && !strpbrk(rest, DIGITS);
    return *rest && !is_title ? DATE_STYLE_UNKNOWN : find_style(clock, text, time);
}

static enum date_style commonest_style(const char *head)
{
    int counts[DATE_STYLE_COUNT] = {0}, all = 0;
    struct log_clock order = {0};
    for (const char *end; all < MAX_LINES_COUNTED && (end = strchr(head, '\n')); head = end + 1) {
        struct log_clock clock = {.day_comes_first = order.day_comes_first,
                                  .month_comes_first = order.month_comes_first};
        enum date_style style = read_line(&clock, head, (size_t)(end - head));
        if (!style)
            continue;
        order = clock;
        counts[style]++;
        all++;
    }
    enum date_style best = DATE_STYLE_UNKNOWN;
    for (enum date_style style = DATE_WITH_ZONE; style < DATE_STYLE_COUNT; style++)
        if (counts[style] > counts[best] * (counts[best] < MIN_LINES_OF_A_LOOP ? 1 : MAX_JOB_LINES_PER_DATE))
            best = style;
    return best;
}

double date_line_read(struct log_clock *clock, enum date_style *style, const struct import_file *file, const char *line)
{
    struct log_clock tried = *clock;
    enum date_style found = read_line(&tried, line, strlen(line));
    if (found && !*style)
        *style = commonest_style(file->head);
    *style = *style ? *style : found;
    if (!found || found != *style)
        return NAN;
    *clock = tried;
    return clock->last;
}
