#include "import/written_time.h"

#include "base/memory.h"
#include "base/text.h"
#include "import/date_words.h"
#include "import/numbers.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#define LONGEST_NAMED_DATE 32
/* A date that starts with an earlier year of two digits is taken to start with its day or month. */
#define EARLIEST_SHORT_YEAR 2013

/*
 * These are strptime's formats of dates. Weekdays and the time of day are read apart from them, and %b is a month in
 * any language.
 */
static const struct spelling {
    const char *format;
    enum date_order order;
} spellings[] = {
    {"%Y/%m/%d"},
    {"%Y-%m-%d"},
    {"%Y.%m.%d"},
    {"%Y_%m_%d"},
    {"%Y%m%d"},
    {"%Y年%m月%d日"},
    {"%Y년%m월%d일"},
    {"%d.%m.%Y"},
    {"%d.%m.%y"},
    {"%m/%d/%Y", ORDER_MONTH_FIRST},
    {"%d/%m/%Y", ORDER_DAY_FIRST},
    {"%m-%d-%Y", ORDER_MONTH_FIRST},
    {"%d-%m-%Y", ORDER_DAY_FIRST},
    {"%m/%d/%y", ORDER_MONTH_FIRST},
    {"%d/%m/%y", ORDER_DAY_FIRST},
    {"%y/%m/%d", ORDER_YEAR_FIRST},
    {"%m-%d-%y", ORDER_MONTH_FIRST},
    {"%d-%m-%y", ORDER_DAY_FIRST},
    {"%y-%m-%d", ORDER_YEAR_FIRST},
    {"%d %b %Y"},
    {"%d. %b %Y"},
    {"%d-%b-%Y"},
    {"%d/%b/%Y"},
    {"%Y-%b-%d"},
    {"%b %d %Y"},
    {"%b %d, %Y"},
    {"%d %b"},
    {"%d. %b"},
    {"%b %d"},
};

/* These marks follow the hour, the minute and the second. Only the first is a time without a date before it. */
static const char *const time_marks[][3] = {
    {":", ":", ""},     {"-", "-", ""},     {".", ".", ""},       {"_", "_", ""},
    {"時", "分", "秒"}, {"时", "分", "秒"}, {"시 ", "분 ", "초"}, {"", "", ""},
};

static bool take(const char **text, const char *mark)
{
    bool found = text_starts_with(*text, mark);
    *text += found ? strlen(mark) : 0;
    return found;
}

static bool take_number(const char **text, int fewest_digits, int most_digits, int *number)
{
    int digits = 0;
    for (*number = 0; digits < most_digits && text_is_digit(**text); digits++)
        *number = *number * 10 + (*(*text)++ - '0');
    return digits >= fewest_digits;
}

/* Takes `word` and the spaces before it, if it is a whole word. */
static bool take_word(const char **text, const char *word)
{
    const char *start = *text + strspn(*text, " ");
    bool found = strncasecmp(start, word, strlen(word)) == 0 && !isalpha((unsigned char)start[strlen(word)]);
    *text = found ? start + strlen(word) : *text;
    return found;
}

const char *written_time_read_seconds(const char *text, char separator, double *seconds)
{
    if (!text_is_digit(text[0]) || !text_is_digit(text[1]))
        return NULL;
    uint64_t digits = (uint64_t)(text[0] - '0') * 10 + (uint64_t)(text[1] - '0');
    const char *mark = text + 2;
    *seconds = (double)(int64_t)digits;
    if (digits > 60)
        return NULL;
    if ((*mark != '.' && (*mark != ',' || separator == ',')) || !text_is_digit(mark[1]))
        return mark;
    const char *end = number_append_digits(mark + 1, &digits);
    /* In 10:00:07,90,7000 and 10:00:07,90 %, the comma starts the next cell. */
    if (*mark == ',' && ((*end == ',' && end[1] != ' ') || end[*end == ' '] == '%'))
        return mark;
    if (end - text > NUMBER_EXACT_DIGITS)
        return NULL;
    *seconds = number_with_decimals(digits, end - mark - 1);
    return end;
}

static const char *read_time_of_day(struct written_time *time, const char *text, const char *const marks[3])
{
    struct tm *parts = &time->parts;
    if (!take_number(&text, 1, 2, &parts->tm_hour) || !take(&text, marks[0]) ||
        !take_number(&text, 2, 2, &parts->tm_min))
        return NULL;
    time->resolution = 60;
    time->second = 0;
    time->seconds = NULL;
    if (*marks[1] ? take(&text, marks[1]) : text_is_digit(*text)) {
        time->seconds = text;
        if (!(text = time->after_seconds = written_time_read_seconds(text, 0, &time->second)))
            return NULL;
        time->resolution = time->after_seconds - time->seconds == 2;
        take(&text, marks[2]);
    }
    bool is_afternoon = take_word(&text, "PM");
    if (is_afternoon || take_word(&text, "AM"))
        parts->tm_hour = parts->tm_hour % 12 + (is_afternoon ? 12 : 0);
    return parts->tm_hour < 24 && parts->tm_min < 60 ? text : NULL;
}

static const char *read_time_after_date(struct written_time *time, const char *after_date)
{
    const char *text = date_after_weekday(after_date + strspn(after_date, "._-,: "));
    text += *text == 'T';
    bool is_joined = text == after_date || !strchr(", ", text[-1]);
    for (size_t i = 0; i < COUNT_OF(time_marks); i++) {
        const char *rest = read_time_of_day(time, text, time_marks[i]);
        /* A reading such as 12.50 or 1500 may follow a date too. */
        if (rest && (i == 0 || is_joined || (time->seconds && text[-1] != ',')))
            return rest;
    }
    return NULL;
}

/* Most lines are no dates, and this spares them the calls of strptime. `digits` is how many the text starts with. */
static bool may_match(const char *format, const char *text, size_t digits)
{
    if (format[1] == 'b')
        return !digits;
    if (format[2] == '%')
        return text_starts_with(text, "20") &&
               (digits == strlen("20260613") || digits == strlen("202606130900") || digits == strlen("20260613090000"));
    return text[digits] == format[2] && (format[1] == 'Y' ? digits == 4 : digits == 1 || digits == 2);
}

/* Returns what follows the date, or NULL. */
static const char *read_spelling(struct tm *date, const char *text, const struct spelling *spelling)
{
    *date = (struct tm){.tm_year = 1};
    const char *rest = strptime(text, spelling->format, date);
    /* %Y takes two digits as a year of the first century. */
    if (!rest || date->tm_year <= 0)
        return NULL;
    /* strptime stops within a number that is too large. But a script may have taken the blank before the hour out. */
    bool hour_follows = strchr(spelling->format, 'Y') && strspn(rest, DIGITS) == 2 && rest[2] == ':';
    if (text_is_digit(*rest) && spelling->format[2] != '%' && !hour_follows)
        return NULL;
    return spelling->order == ORDER_YEAR_FIRST && date->tm_year + 1900 < EARLIEST_SHORT_YEAR ? NULL : rest;
}

static void note_other_reading(struct written_time *time, const struct tm *date, enum date_order order)
{
    time->order = ORDER_ANY;
    if (date->tm_year != time->parts.tm_year || date->tm_mon != time->parts.tm_mon ||
        date->tm_mday != time->parts.tm_mday)
        time->ambiguity = order == ORDER_YEAR_FIRST
                              ? "may start with the day or the year; save the dates with all four digits of the year"
                              : "may start with the day or the month; save the dates with the year first";
}

/* Returns the size of the date that `text` starts with, or 0. */
static size_t read_date(struct written_time *time, const char *text, bool names_month, enum date_order order)
{
    size_t digits = strspn(text, DIGITS), size = 0;
    for (const struct spelling *spelling = spellings; spelling < spellings + COUNT_OF(spellings); spelling++) {
        struct tm date;
        if (!may_match(spelling->format, text, digits) || names_month != (strchr(spelling->format, 'b') != NULL) ||
            (order && spelling->order && order != spelling->order))
            continue;
        const char *rest = read_spelling(&date, text, spelling);
        if (rest && size) {
            note_other_reading(time, &date, spelling->order);
        } else if (rest) {
            *time = (struct written_time){date, .has_day = true, .has_year = strpbrk(spelling->format, "Yy"),
                                          .order = spelling->order};
            size = (size_t)(rest - text);
        }
        if (size && !spelling->order)
            break;
    }
    return size;
}

/* strptime knows only English months, so it gets a copy with such a one. */
static const char *read_date_in_any_language(struct written_time *time, const char *text, enum date_order order)
{
    size_t before = strspn(text, DIGITS);
    before += before ? strspn(text + before, ".-/ ") : 0;
    const char *after = text + before, *month = before < strlen("2026-  ") ? date_take_month(&after) : NULL;
    if (!month) {
        size_t size = before ? read_date(time, text, false, order) : 0;
        return size ? text + size : NULL;
    }
    char copy[LONGEST_NAMED_DATE];
    char *end = stpcpy(mempcpy(copy, text, before), month);
    size_t translated = (size_t)(end - copy);
    *stpncpy(end, after, sizeof(copy) - translated - 1) = '\0';
    size_t size = read_date(time, copy, true, order);
    return size >= translated ? after + (size - translated) : NULL;
}

static const char *read_date_and_time(struct written_time *time, const char *text, bool has_weekday,
                                      enum date_order order)
{
    if (!(text = read_date_in_any_language(time, text, order)) || !(text = read_time_after_date(time, text)))
        return NULL;
    if (time->has_year)
        return time_zone_read(&time->zone, text);
    /* date(1) writes "Fri Jun 13 00:27:52 UTC 2025". Without the weekday it is ts's, and a row's cells follow. */
    struct time_zone zone;
    const char *year = time_zone_read(&zone, text);
    year += strspn(year, " ");
    if (!has_weekday || !take_number(&year, 4, 4, &time->parts.tm_year))
        return text;
    time->parts.tm_year -= 1900;
    time->has_year = true;
    time->zone = zone;
    return year;
}

const char *written_time_read(struct written_time *time, const char *text, enum date_order order)
{
    *time = (struct written_time){0};
    size_t digits = strspn(text, DIGITS);
    if (digits && text[digits] == ':')
        return read_time_of_day(time, text, time_marks[0]);
    /* Looking words up is slow, and each date that starts with a Latin word has a colon. */
    if (!digits && (unsigned char)*text <= 127 && !strchr(text, ':'))
        return NULL;
    /* This is the era in Taiwan. */
    take(&text, "西元");
    /* "mar" is a weekday and a month. */
    const char *after_weekday = digits ? text : date_after_weekday(text);
    const char *rest = after_weekday > text ? read_date_and_time(time, after_weekday, true, order) : NULL;
    return rest ? rest : read_date_and_time(time, text, false, order);
}
