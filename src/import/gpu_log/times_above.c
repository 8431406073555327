#include "import/gpu_log/times_above.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define PACE_TOLERANCE 0.1
#define MIN_SHARE_OF_SAMPLES 0.8
#define MAX_STEPS_BACK_SHARE 0.1

static int number_at(const char *text)
{
    return isdigit((unsigned char)text[0]) && isdigit((unsigned char)text[1]) ? (text[0] - '0') * 10 + text[1] - '0'
                                                                              : -1;
}

static double find_time_of_day(const char *line)
{
    for (const char *colon = line; *colon && (colon = strchr(colon + 1, ':'));) {
        int minute = number_at(colon + 1), second = minute >= 0 && colon[3] == ':' ? number_at(colon + 4) : -1;
        if (second < 0 || !isdigit((unsigned char)colon[-1]))
            continue;
        int hour = colon - line > 1 ? number_at(colon - 2) : -1;
        return (hour < 0 ? colon[-1] - '0' : hour) * HOUR_SECONDS + minute * 60 + second;
    }
    return NAN;
}

void times_above_note_line(struct times_above *times, const char *line, long number)
{
    double time = find_time_of_day(line);
    if (isnan(time))
        return;
    times->awaits_row = true;
    times->latest = time;
    /* The first may be a title. */
    if (times->count < 2) {
        times->example_line = number;
        text_copy(times->example, sizeof(times->example), line);
    }
}

void times_above_note_row(struct times_above *times)
{
    if (!times->awaits_row)
        return;
    double step = times->count++ ? times->latest - times->before : 0;
    step += step < -HOUR_SECONDS ? DAY_SECONDS : 0;
    times->steps_back += step < 0;
    times->seconds += step;
    times->before = times->latest;
    times->awaits_row = false;
}

int times_above_check(const struct times_above *times, size_t samples, double interval, const char *name,
                      struct error *err)
{
    double count = (double)times->count, expected = interval * ((double)samples - 1);
    /* A job's limit stands still, and its estimate of the time left goes back. */
    bool is_clock = times->seconds > 0 && (double)times->steps_back <= MAX_STEPS_BACK_SHARE * count;
    if (!is_clock || count < MIN_SHARE_OF_SAMPLES * (double)samples || samples < 2 ||
        fabs(times->seconds * ((double)samples - 1) / (count - 1) - expected) <= 1 + PACE_TOLERANCE * expected)
        return 0;
    error_set(err, "%s, line %ld: '%s' stands above a sample, but jobmeter cannot read it as the sample's time", name,
              times->example_line, times->example);
    text_make_printable(err->message);
    return error_advise(err, 0, "Give the time between samples with --interval, or write the dates with date -Is.");
}
