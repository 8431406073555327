#include "import/gpu_log/turns.h"

#include "import/gpu_log/periods.h"

/* With the most GPUs, one step in 16 is a pause. */
#define PAUSE_QUANTILE 0.95
#define LONGEST_STEP_IN_A_TURN 0.25
#define MIN_REGULAR_SHARE 0.8

static bool follows_pause(double pause_seconds, const struct log_row *row, double time_before)
{
    return isnan(pause_seconds) ? row->follows_header : row->time - time_before > pause_seconds;
}

bool log_starts_turn(const struct log_turns *turns, const struct log_row *row, double time_before)
{
    return turns->sign == TURNS_BY_PAUSES && follows_pause(turns->pause_seconds, row, time_before);
}

static double shortest_pause(const struct log_row *rows, size_t count)
{
    double *steps = xcalloc(count, sizeof(*steps));
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = rows[i].time - rows[i - 1].time;
    double pause = fmin(log_quantile(steps, count - 1, PAUSE_QUANTILE) / 3, LONGEST_STEP_IN_A_TURN);
    free(steps);
    return pause;
}

static int rows_between_pauses(const struct log_row *rows, size_t count, double pause_seconds)
{
    size_t rows_in_turns_of[MAX_GPUS_IN_A_TURN + 1] = {0}, length = 1;
    for (size_t i = 1; i <= count; i++, length++) {
        if (i < count && !follows_pause(pause_seconds, &rows[i], rows[i - 1].time))
            continue;
        if (length <= MAX_GPUS_IN_A_TURN)
            rows_in_turns_of[length] += length;
        length = 0;
    }
    /* The first and last turns may be cut short, so up to one turn's rows need not fit. */
    for (int gpus = MAX_GPUS_IN_A_TURN; gpus > 1; gpus--)
        if (rows_in_turns_of[gpus] >= 2 * (size_t)gpus &&
            (double)rows_in_turns_of[gpus] >= MIN_REGULAR_SHARE * ((double)count - gpus))
            return gpus;
    return 1;
}

/* One GPU that is read ten times a second, with times in whole seconds, also gives rows in groups of ten. */
static bool may_outpace_times(const struct log_row *rows, size_t count, double resolution)
{
    size_t repeats = 0, skips = 0, steps = 0;
    for (size_t i = 1; i < count; i++) {
        double step = rows[i].time - rows[i - 1].time;
        repeats += step == 0;
        steps += step > 0;
        skips += step > resolution;
    }
    return resolution > 0 && 2 * repeats >= steps && repeats && 50 * skips <= steps;
}

static bool each_has_a_header(const struct log_row *rows, size_t count)
{
    size_t headers = 0;
    for (size_t i = 0; i < count; i++)
        headers += rows[i].follows_header;
    return (double)headers >= MIN_REGULAR_SHARE * (double)count;
}

static int refuse(const struct import_file *file, const char *sign, int rows, struct error *err)
{
    error_set(err, "%s does not name its GPUs, and %s %d rows, so they may be of one GPU or of %d", file->name, sign,
              rows, rows);
    return error_advise(err, 0, "Say how many GPUs it covers with --gpus.");
}

static int settle_by_readings(struct log_turns *turns, const struct log_row *rows, size_t count,
                              const struct import_file *file, struct error *err)
{
    int period = log_find_period(rows, count, PERIOD_IN_LEVELS);
    if (period > 1 && turns->gpus % period != 0) {
        *turns = (struct log_turns){period, TURNS_BY_READINGS};
        return log_period_is_sure(rows, count, (size_t)period) ? 0
                                                               : refuse(file, "its readings repeat every", period, err);
    }
    if (period > 1)
        return 0;
    if (turns->gpus == 1) {
        period = log_find_period(rows, count, PERIOD_IN_WORK);
        return period == 1 ? 0 : refuse(file, "its readings repeat every", period, err);
    }
    enum row_likeness likeness = log_compare_at_period(rows, count, (size_t)turns->gpus);
    if (likeness == ROWS_GO_ON)
        turns->gpus = 1;
    return likeness == ROWS_UNCLEAR ? refuse(file, "each time stands on", turns->gpus, err) : 0;
}

int log_find_turns(struct log_turns *turns, const struct log_row *rows, size_t count, double resolution,
                   const struct import_file *file, struct error *err)
{
    bool has_times = !isnan(rows[0].time);
    double pause = has_times ? shortest_pause(rows, count) : NAN;
    int by_headers = rows_between_pauses(rows, count, NAN), given = file->options->gpus;
    *turns = (struct log_turns){rows_between_pauses(rows, count, pause), TURNS_BY_PAUSES, pause};
    if (given && given != turns->gpus)
        *turns = (struct log_turns){given, TURNS_GIVEN};
    if (given || (by_headers > 1 && by_headers == turns->gpus) || (turns->gpus == 1 && each_has_a_header(rows, count)))
        return 0;
    if (!has_times || may_outpace_times(rows, count, resolution))
        return settle_by_readings(turns, rows, count, file, err);
    if (turns->gpus > 1)
        return 0;
    /* A script that asks for one GPU after the other leaves no pause between its turns. */
    int by_ratings = log_find_period(rows, count, PERIOD_IN_RATINGS);
    *turns = (struct log_turns){by_ratings > 1 ? by_ratings : log_find_uneven_period(rows, count), TURNS_BY_READINGS};
    return 0;
}

int log_check_later_rows(const struct log_row *rows, size_t count, const struct import_file *file, struct error *err)
{
    int period = each_has_a_header(rows, count) ? 1 : log_find_period(rows, count, PERIOD_IN_WORK);
    return period == 1 ? 0 : refuse(file, "its later readings repeat every", period, err);
}
