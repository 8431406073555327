#include "import/times.h"

#include "base/memory.h"
#include "base/text.h"
#include "import/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define DAY_SECONDS 86400.0
#define FINEST_FRACTION 1000000000000
/* From 1973 to 2286. Three more digits are milliseconds, and so on. */
#define EARLIEST_UNIX_TIME 1e8
#define LATEST_UNIX_TIME 1e10
/* At the start of a line only the years 2008 to 2049 count, since any other number may stand there. */
#define EARLIEST_UNIX_PREFIX 1.2e9
#define LATEST_UNIX_PREFIX 2.5e9
/* A spreadsheet's dates from 2009 to 2064. As seconds, their steps would be shorter than nvidia-smi's. */
#define EARLIEST_SPREADSHEET_DAY 40000
#define LATEST_SPREADSHEET_DAY 60000
#define LONGEST_STEP_IN_DAYS 0.005

struct reading {
    const char *rest;
    struct tm parts;
    double second, offset;
    enum time_kind kind;
    bool is_ambiguous;
    double resolution;
    const char *seconds, *after_seconds; /* Where they stand in the text, or NULL. */
};

/* Unlike isdigit this is no call, and every row passes through it. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool take(struct reading *in, const char *word)
{
    bool found = strncasecmp(in->rest, word, strlen(word)) == 0;
    in->rest += found ? strlen(word) : 0;
    return found;
}

static bool take_number(struct reading *in, int fewest_digits, int most_digits, int *number)
{
    int digits = 0;
    for (*number = 0; digits < most_digits && is_digit(*in->rest); digits++)
        *number = *number * 10 + (*in->rest++ - '0');
    return digits >= fewest_digits;
}

/* Takes `word` and the spaces before it, if it is a whole word. */
static bool take_word(struct reading *in, const char *word)
{
    const char *start = in->rest + strspn(in->rest, " ");
    bool found = strncasecmp(start, word, strlen(word)) == 0 && !isalpha((unsigned char)start[strlen(word)]);
    in->rest = found ? start + strlen(word) : in->rest;
    return found;
}

/* 13.06.2025, or 06/13/2025 once a day above 12 has shown the order. */
static bool take_date_with_year_last(struct reading *in, struct log_clock *clock, const char *mark)
{
    int first, second;
    if (!take_number(in, 1, 2, &first) || !take(in, mark) || !take_number(in, 1, 2, &second) || !take(in, mark) ||
        !take_number(in, 4, 4, &in->parts.tm_year))
        return false;
    if (!clock->day_comes_first && !clock->month_comes_first) {
        clock->day_comes_first = *mark == '.' || first > 12;
        clock->month_comes_first = !clock->day_comes_first && second > 12;
    }
    in->is_ambiguous = !clock->day_comes_first && !clock->month_comes_first && first != second;
    in->parts.tm_mday = clock->day_comes_first ? first : second;
    in->parts.tm_mon = clock->day_comes_first ? second : first;
    return true;
}

static bool take_date(struct reading *in, struct log_clock *clock)
{
    struct tm *date = &in->parts;
    size_t digits = strspn(in->rest, DIGITS);
    char mark[2] = {(char)(digits < 8 ? in->rest[digits] : '\0')};
    bool found = strchr("/-.", *mark) && (digits <= 2 ? take_date_with_year_last(in, clock, mark)
                                                      : take_number(in, 4, 4, &date->tm_year) && take(in, mark) &&
                                                            take_number(in, 1, 2, &date->tm_mon) && take(in, mark) &&
                                                            take_number(in, 1, 2, &date->tm_mday));
    date->tm_year -= 1900;
    date->tm_mon--;
    return found && date->tm_mon >= 0 && date->tm_mon < 12 && date->tm_mday >= 1 && date->tm_mday <= 31;
}

static bool take_date_with_named_month(struct reading *in)
{
    static const char *const forms[] = {"%d %b %Y",    "%d-%b-%Y",     "%b %d, %Y",    "%b %d %Y",
                                        "%a %d %b %Y", "%a, %d %b %Y", "%a, %b %d, %Y"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *rest = strptime(in->rest, forms[i], &in->parts);
        /* %Y also takes a year of two digits, as one of the first century. */
        if (rest && in->parts.tm_year > 0) {
            in->rest = rest;
            return true;
        }
    }
    return false;
}

/* Reads the 07.250 of 10:00:07.250, and returns what follows it, or NULL. */
static const char *read_seconds(const char *text, char separator, double *seconds)
{
    if (!is_digit(text[0]) || !is_digit(text[1]))
        return NULL;
    int whole = (text[0] - '0') * 10 + (text[1] - '0');
    int64_t digits = whole, divisor = 1;
    text += 2;
    if ((*text == '.' || (*text == ',' && separator != ',')) && is_digit(text[1]))
        for (text++; is_digit(*text) && divisor < FINEST_FRACTION; text++, divisor *= 10)
            digits = digits * 10 + (*text - '0');
    *seconds = (double)digits / (double)divisor;
    return whole <= 60 ? text : NULL;
}

static bool take_time_of_day(struct reading *in)
{
    struct tm *time = &in->parts;
    if (!take_number(in, 1, 2, &time->tm_hour) || !take(in, ":") || !take_number(in, 2, 2, &time->tm_min))
        return false;
    in->resolution = 60;
    if (take(in, ":")) {
        in->seconds = in->rest;
        if (!(in->after_seconds = read_seconds(in->rest, 0, &in->second)))
            return false;
        in->rest = in->after_seconds;
        in->resolution = in->after_seconds - in->seconds == 2;
    }
    bool is_afternoon = take_word(in, "PM");
    if (is_afternoon || take_word(in, "AM"))
        time->tm_hour = time->tm_hour % 12 + (is_afternoon ? 12 : 0);
    return time->tm_hour < 24 && time->tm_min < 60;
}

/* Abbreviations such as IST are not unique, so they say nothing of the offset. */
static void skip_zone_name(struct reading *in)
{
    const char *name = in->rest + strspn(in->rest, " ");
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (length >= 3 && length <= 5 && name[length - 1] == 'T' && (!name[length] || strchr(" \t]:,;|", name[length])))
        in->rest = name + length;
    else
        (void)(take_word(in, "MSK") || take_word(in, "WIB") || take_word(in, "WITA") || take_word(in, "UTC"));
}

static void take_zone(struct reading *in)
{
    if (take_word(in, "Z") || take_word(in, "UTC") || take_word(in, "GMT"))
        in->kind = TIME_UNIX;
    const char *sign = in->rest + (*in->rest == ' ');
    if ((*sign == '+' || *sign == '-') && strspn(sign + 1, DIGITS) >= 2) {
        int hours, minutes;
        in->rest = sign + 1;
        take_number(in, 2, 2, &hours);
        in->rest += *in->rest == ':' && is_digit(in->rest[1]);
        take_number(in, 2, 2, &minutes);
        in->kind = TIME_UNIX;
        in->offset = (*sign == '+' ? 1 : -1) * (hours * 3600.0 + minutes * 60.0);
    }
    skip_zone_name(in);
}

/* date(1) writes "Fri Jun 13 00:27:52 UTC 2025", and in some locales puts the day before the month. */
static bool take_time_within_date(struct reading *in)
{
    const char *after_day = strptime(in->rest, "%a %b %d ", &in->parts);
    in->rest = after_day ? after_day : strptime(in->rest, "%a %d %b ", &in->parts);
    if (!in->rest || !take_time_of_day(in))
        return false;
    take_zone(in);
    in->rest += strspn(in->rest, " ");
    bool found = take_number(in, 4, 4, &in->parts.tm_year);
    in->parts.tm_year -= 1900;
    return found;
}

static bool take_date_and_time(struct reading *in, struct log_clock *clock)
{
    in->kind = TIME_LOCAL;
    const struct reading start = *in;
    if (isalpha((unsigned char)*in->rest) && take_time_within_date(in))
        return true;
    *in = start;
    /* Windows' %DATE% starts with the day of the week. */
    const char *after_weekday = isalpha((unsigned char)*in->rest) ? strptime(in->rest, "%a ", &in->parts) : NULL;
    in->rest = after_weekday ? after_weekday : in->rest;
    if (!take_date(in, clock)) {
        *in = start;
        if (!take_date_with_named_month(in))
            return false;
    }
    in->rest += strspn(in->rest, "T_-, ");
    if (!take_time_of_day(in))
        return false;
    take_zone(in);
    return true;
}

static double read_number(struct reading *in, double unit_seconds)
{
    struct cell_number read = cell_read_number(in->rest, ',');
    double number = read.value * (unit_seconds > 0 ? unit_seconds : 1);
    if (!(number >= 0))
        return NAN;
    in->rest = read.rest;
    in->kind = number >= EARLIEST_UNIX_TIME ? TIME_UNIX : unit_seconds > 0 ? TIME_ELAPSED : TIME_BARE_NUMBER;
    /* In one division, since each costs a fraction of a microsecond. */
    double per_second = 1;
    for (int i = 0; i < 3 && number >= 1000 * per_second * EARLIEST_UNIX_TIME; i++)
        per_second *= 1000;
    number /= per_second;
    in->resolution = per_second == 1 && number == floor(number);
    return number < LATEST_UNIX_TIME ? number : NAN;
}

bool log_is_time_of_day(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    return digits >= 1 && digits <= 2 && text[digits] == ':';
}

static bool may_count_days(const struct log_clock *clock, double time)
{
    return clock->has_started && clock->kind == TIME_BARE_NUMBER && time >= EARLIEST_SPREADSHEET_DAY &&
           time < LATEST_SPREADSHEET_DAY && time > clock->last && time - clock->last < LONGEST_STEP_IN_DAYS;
}

static double read_date_or_time(struct reading *in, struct log_clock *clock)
{
    /* ts and syslog write "Mar 17 09:00:00", and a day without its year tells no more than midnight does. */
    const char *after_day = isalpha((unsigned char)*in->rest) ? strptime(in->rest, "%b %d ", &in->parts) : NULL;
    in->rest = after_day && log_is_time_of_day(after_day) ? after_day : in->rest;
    if (!log_is_time_of_day(in->rest))
        return take_date_and_time(in, clock) ? (double)timegm(&in->parts) - in->offset + in->second : NAN;
    if (!take_time_of_day(in))
        return NAN;
    double time = in->parts.tm_hour * 3600.0 + in->parts.tm_min * 60.0 + in->second;
    /* The day that is nearest to the row before, so that the log goes on past midnight. */
    return time + (clock->has_started ? DAY_SECONDS * round((clock->last - time) / DAY_SECONDS) : 0);
}

static void remember_minute(struct known_minute *minute, const char *text, const struct reading *in, double time)
{
    minute->before_size = 0;
    if (!in->seconds || (size_t)(in->seconds - text) > sizeof(minute->before) ||
        (size_t)(in->rest - in->after_seconds) > sizeof(minute->after))
        return;
    minute->before_size = (size_t)(in->seconds - text);
    minute->after_size = (size_t)(in->rest - in->after_seconds);
    memcpy(minute->before, text, minute->before_size);
    memcpy(minute->after, in->after_seconds, minute->after_size);
    minute->start = round(time - in->second);
}

const char *log_read_in_known_minute(const struct log_clock *clock, const char *text, char separator, double *time)
{
    const struct known_minute *minute = &clock->minute;
    if (!minute->before_size || strncmp(text, minute->before, minute->before_size) != 0)
        return NULL;
    const char *seconds = text + minute->before_size, *rest = read_seconds(seconds, separator, time);
    if (!rest || (minute->after_size && strncmp(rest, minute->after, minute->after_size) != 0))
        return NULL;
    *time += minute->start;
    return rest - seconds > 2 && clock->resolution > 0 ? NULL : rest + minute->after_size;
}

static struct cell_value accept(struct log_clock *clock, const char *text, const struct reading *in, double time)
{
    if (isnan(time))
        return (struct cell_value){CELL_BAD, NAN, "is no time that jobmeter can read"};
    if (in->is_ambiguous)
        return (struct cell_value){CELL_AMBIGUOUS, NAN,
                                   "may start with the day or the month; save the dates with the year first"};
    if (clock->has_started && in->kind != clock->kind)
        return (struct cell_value){CELL_BAD, NAN, "is another kind of time than those before it"};
    if (may_count_days(clock, time))
        return (struct cell_value){
            CELL_AMBIGUOUS, NAN,
            "may be a spreadsheet's count of days; save the column as dates, or if these are seconds, name it time_s"};
    clock->resolution = clock->has_started ? fmin(clock->resolution, in->resolution) : in->resolution;
    clock->has_started = true;
    clock->kind = in->kind;
    clock->last = time;
    remember_minute(&clock->minute, text, in, time);
    return (struct cell_value){CELL_READ, time};
}

struct cell_value log_read_time(struct log_clock *clock, const char *text, double unit_seconds)
{
    double time;
    const char *rest = log_read_in_known_minute(clock, text, 0, &time);
    if (rest && !*rest)
        return (struct cell_value){CELL_READ, clock->last = time};
    struct reading in = {.rest = text, .kind = TIME_OF_DAY};
    time = strchr(text, ':') ? read_date_or_time(&in, clock) : read_number(&in, unit_seconds);
    return accept(clock, text, &in, isnan(time) || *in.rest ? NAN : time);
}

static double take_unix_time(struct reading *in)
{
    char number[32];
    const char *start = in->rest;
    size_t length = strspn(start, DIGITS ".");
    if (length >= sizeof(number))
        return NAN;
    text_copy(number, length + 1, start);
    in->rest = number;
    double time = read_number(in, 0);
    in->rest = start + length;
    return time >= EARLIEST_UNIX_PREFIX && time < LATEST_UNIX_PREFIX ? time : NAN;
}

struct cell_value log_take_time(struct log_clock *clock, const char **text)
{
    static const char marks[] = " \t]:,;|";
    const char *start = *text + strspn(*text, " \t["), *rest;
    double time = NAN;
    if ((rest = log_read_in_known_minute(clock, start, 0, &time)) && strchr(marks, *rest)) {
        clock->last = time;
    } else {
        struct reading in = {.rest = start, .kind = TIME_OF_DAY};
        bool is_number = strspn(start, DIGITS) >= strlen("1000000000");
        time = is_number ? take_unix_time(&in) : strchr(start, ':') ? read_date_or_time(&in, clock) : NAN;
        struct cell_value read = accept(clock, start, &in, isnan(time) || !strchr(marks, *in.rest) ? NAN : time);
        if (read.status != CELL_READ)
            return read;
        rest = in.rest;
    }
    rest += *rest == ']';
    rest += strspn(rest, " ");
    /* A dash is a cell without a value in dmon, so only these marks part a time from its line. */
    rest += *rest && strchr("\t:,;|", *rest);
    *text = rest + strspn(rest, " ");
    return (struct cell_value){CELL_READ, time};
}

double log_unix_time(const struct log_clock *clock, double time)
{
    if (!clock->has_started || clock->kind > TIME_LOCAL)
        return NAN;
    if (clock->kind == TIME_UNIX)
        return time;
    time_t whole = (time_t)floor(time);
    struct tm parts;
    gmtime_r(&whole, &parts);
    parts.tm_isdst = -1;
    return (double)mktime(&parts) + (time - floor(time));
}
