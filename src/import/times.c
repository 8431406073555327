#include "import/times.h"

#include "base/text.h"
#include "base/units.h"
#include "import/log_level.h"
#include "import/numbers.h"
#include "import/written_time.h"

#include <math.h>
#include <string.h>

#define MARKS_AFTER_TIME " \t]:,;|"
/* These reach from 1973 to 2286. Three more digits are milliseconds, and so on. */
#define EARLIEST_UNIX_TIME 1e8
#define LATEST_UNIX_TIME 1e10
/* At the start of a line only the years 2008 to 2049 count, since any other number may stand there. */
#define EARLIEST_UNIX_PREFIX 1.2e9
#define LATEST_UNIX_PREFIX 2.5e9
/* As seconds, the steps between a spreadsheet's dates would be shorter than nvidia-smi's. */
#define LONGEST_STEP_IN_DAYS 0.005

struct reading {
    const char *rest;
    enum time_kind kind;
    struct written_time written;
};

static double read_number(struct reading *in, double unit_seconds)
{
    struct cell_number read = cell_read_number(in->rest, ',');
    double number = read.value * (unit_seconds > 0 ? unit_seconds : 1);
    if (!(number >= 0))
        return NAN;
    in->rest = read.rest;
    in->kind = number >= EARLIEST_UNIX_TIME ? TIME_UNIX : unit_seconds > 0 ? TIME_ELAPSED : TIME_BARE_NUMBER;
    /* The number is divided only once, since each division costs a fraction of a microsecond. */
    double per_second = 1;
    for (int i = 0; i < 3 && number >= 1000 * per_second * EARLIEST_UNIX_TIME; i++)
        per_second *= 1000;
    number /= per_second;
    in->written.resolution = per_second == 1 && number == floor(number);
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

/* Returns the start of a day of ts or syslog, which write no year. It is the one that is nearest to the row before. */
static double find_day(const struct log_clock *clock, const struct tm *parts)
{
    const struct known_day *last = &clock->day;
    bool is_leap_year = (parts->tm_mon == 1 && parts->tm_mday == 29) || (last->month == 1 && last->day == 29);
    int year = (is_leap_year ? 2000 : 2001) - 1900;
    double start = (double)timegm(&(struct tm){.tm_year = year, .tm_mon = parts->tm_mon, .tm_mday = parts->tm_mday});
    if (!last->day)
        return start;
    double before = (double)timegm(&(struct tm){.tm_year = year, .tm_mon = last->month, .tm_mday = last->day});
    return last->start + remainder(start - before, (365 + is_leap_year) * DAY_SECONDS);
}

static double seconds_of_day(const struct written_time *time)
{
    return time->parts.tm_hour * 3600.0 + time->parts.tm_min * 60.0 + time->second;
}

static enum date_order known_order(const struct log_clock *clock)
{
    return clock->day_comes_first ? ORDER_DAY_FIRST : clock->month_comes_first ? ORDER_MONTH_FIRST : ORDER_ANY;
}

static double read_date_or_time(struct reading *in, const struct log_clock *clock)
{
    struct written_time *written = &in->written;
    const char *rest = written_time_read(written, in->rest, known_order(clock));
    if (!rest) {
        *written = (struct written_time){0};
        return NAN;
    }
    in->rest = rest;
    if (written->has_year) {
        if (!time_zone_relate(&written->zone, &clock->first_zone))
            written->ambiguity = "is in another zone than the times before it, and a zone's name does not tell how "
                                 "far apart they are; save the times with an offset such as +08:00";
        in->kind = written->zone.has_offset ? TIME_UNIX : TIME_LOCAL;
        return (double)timegm(&written->parts) - written->zone.offset + written->second;
    }
    double time = seconds_of_day(written);
    in->kind = written->has_day ? TIME_WITHOUT_YEAR : TIME_OF_DAY;
    if (written->has_day)
        return find_day(clock, &written->parts) + time;
    /* The day that is nearest to the row before is taken, so that the log goes on past midnight. */
    return time + (clock->has_started ? DAY_SECONDS * round((clock->last - time) / DAY_SECONDS) : 0);
}

static void remember_minute(struct known_minute *minute, const char *text, const struct reading *in, double time)
{
    const struct written_time *written = &in->written;
    minute->before_size = 0;
    if (!written->seconds || (size_t)(written->seconds - text) > sizeof(minute->before) ||
        (size_t)(in->rest - written->after_seconds) > sizeof(minute->after))
        return;
    minute->before_size = (size_t)(written->seconds - text);
    minute->after_size = (size_t)(in->rest - written->after_seconds);
    memcpy(minute->before, text, minute->before_size);
    memcpy(minute->after, written->after_seconds, minute->after_size);
    minute->start = round(time - written->second);
}

const char *log_read_in_known_minute(const struct log_clock *clock, const char *text, char separator, double *time)
{
    const struct known_minute *minute = &clock->minute;
    if (!minute->before_size || strncmp(text, minute->before, minute->before_size) != 0)
        return NULL;
    const char *seconds = text + minute->before_size, *rest = written_time_read_seconds(seconds, separator, time);
    if (!rest || (minute->after_size && strncmp(rest, minute->after, minute->after_size) != 0))
        return NULL;
    *time += minute->start;
    return rest - seconds > 2 && clock->resolution > 0 ? NULL : rest + minute->after_size;
}

static void remember(struct log_clock *clock, const char *text, const struct reading *in, double time)
{
    const struct written_time *written = &in->written;
    clock->resolution = clock->has_started ? fmin(clock->resolution, written->resolution) : written->resolution;
    clock->first_zone = clock->has_started ? clock->first_zone : written->zone;
    clock->day_comes_first |= written->order == ORDER_DAY_FIRST;
    clock->month_comes_first |= written->order == ORDER_MONTH_FIRST;
    if (in->kind == TIME_WITHOUT_YEAR)
        clock->day =
            (struct known_day){written->parts.tm_mon, written->parts.tm_mday, round(time - seconds_of_day(written))};
    clock->has_started = true;
    clock->kind = in->kind;
    clock->last = time;
    remember_minute(&clock->minute, text, in, time);
}

static struct cell_value accept(struct log_clock *clock, const char *text, const struct reading *in, double time)
{
    if (isnan(time))
        return (struct cell_value){CELL_BAD, NAN, "is no time that jobmeter can read"};
    if (in->written.ambiguity)
        return (struct cell_value){CELL_AMBIGUOUS, NAN, in->written.ambiguity};
    if (clock->has_started && in->kind != clock->kind)
        return (struct cell_value){CELL_BAD, NAN, "is another kind of time than those before it"};
    if (may_count_days(clock, time))
        return (struct cell_value){
            CELL_AMBIGUOUS, NAN,
            "may be a spreadsheet's count of days; save the column as dates, or if these are seconds, name it time_s"};
    remember(clock, text, in, time);
    return (struct cell_value){CELL_READ, time};
}

struct cell_value log_read_time(struct log_clock *clock, const char *text, double unit_seconds)
{
    double time;
    const char *rest = log_read_in_known_minute(clock, text, 0, &time);
    if (rest && !*rest)
        return (struct cell_value){CELL_READ, clock->last = time};
    struct reading in = {.rest = text};
    /* A count of nanoseconds may pass through 20260613090000, and trying dates on each count is slow. */
    bool counts = (unit_seconds > 0 || (clock->has_started && clock->kind >= TIME_ELAPSED)) && !strchr(text, ':');
    time = counts ? NAN : read_date_or_time(&in, clock);
    time = isnan(time) ? read_number(&in, unit_seconds) : time;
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

static const char *after_time(const char *rest)
{
    rest += *rest == ']';
    const char *message = log_after_level(rest);
    if (message > rest)
        return message;
    rest += strspn(rest, " ");
    /* A dash is a cell without a value in dmon, so only these marks part a time from its line. */
    rest += *rest && strchr("\t:,;|", *rest);
    return rest + strspn(rest, " ");
}

static const char *find_start(const char *text)
{
    text = log_after_level(text);
    return text + strspn(text, " \t[");
}

static double read_start(struct reading *in, const struct log_clock *clock)
{
    double time = read_date_or_time(in, clock);
    if (isnan(time) && strspn(in->rest, DIGITS) >= strlen("1000000000"))
        time = take_unix_time(in);
    return strchr(MARKS_AFTER_TIME, *in->rest) ? time : NAN;
}

struct cell_value log_take_time(struct log_clock *clock, const char **text)
{
    const char *start = find_start(*text), *rest;
    double time = NAN;
    if ((rest = log_read_in_known_minute(clock, start, 0, &time)) && strchr(MARKS_AFTER_TIME, *rest)) {
        clock->last = time;
    } else {
        struct reading in = {.rest = start};
        time = read_start(&in, clock);
        struct cell_value read = accept(clock, start, &in, time);
        if (read.status != CELL_READ)
            return read;
        rest = in.rest;
    }
    *text = after_time(rest);
    return (struct cell_value){CELL_READ, time};
}

const char *log_skip_time(const char **text, size_t *size)
{
    const char *start = find_start(*text);
    struct reading in = {.rest = start};
    if (isnan(read_start(&in, &(struct log_clock){0})))
        return NULL;
    if (size)
        *size = (size_t)(in.rest - start);
    *text = after_time(in.rest);
    return start;
}

double log_unix_time(const struct log_clock *clock, double time)
{
    if (!clock->has_started || clock->kind > TIME_LOCAL || isnan(time))
        return NAN;
    if (clock->kind == TIME_UNIX)
        return time;
    time_t whole = (time_t)floor(time);
    struct tm parts;
    gmtime_r(&whole, &parts);
    parts.tm_isdst = -1;
    return (double)mktime(&parts) + (time - floor(time));
}
