#include "import/gpu_log/pace.h"

#include "base/text.h"
#include "import/gpu_log/periods.h"

/* Times in milliseconds repeat in a log that is as fast as this. */
#define SHORTEST_STEP_SECONDS 0.002

bool log_names_a_gpu(const struct log_identity *gpu)
{
    return gpu->index >= 0 || *gpu->uuid || *gpu->bus_id;
}

bool log_is_same_gpu(const struct log_identity *a, const struct log_identity *b)
{
    if (*a->uuid && *b->uuid)
        return text_equal(a->uuid, b->uuid);
    return *a->bus_id && *b->bus_id ? text_equal(a->bus_id, b->bus_id) : a->index >= 0 && a->index == b->index;
}

bool log_has_date_for_each_sample(const struct log_row *rows, size_t count)
{
    size_t dates = 0, regular = 0, length = 0, length_before = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = i - length; earlier < i; earlier++)
            if (log_is_same_gpu(&rows[i].gpu, &rows[earlier].gpu) && rows[i].fields & rows[earlier].fields)
                return false;
        if (++length > MAX_GPUS_IN_A_TURN && !log_names_a_gpu(&rows[i].gpu))
            return false;
        if (i + 1 < count && rows[i + 1].date_line == rows[i].date_line)
            continue;
        dates += rows[i].date_line > 0;
        regular += length == length_before || log_names_a_gpu(&rows[i].gpu);
        length_before = length;
        length = 0;
    }
    /* The first group has none before it, and the last may be cut. */
    return dates > 1 && regular && 5 * (regular + 2) >= 4 * dates;
}

static int refuse_shared_times(const struct log_row *second, size_t rows, const struct log_rows *source,
                               struct error *err)
{
    error_set(
        err, "%s, line %ld: %zu rows have the same time and name the same GPU, so they may be of several GPUs or hosts",
        source->file->name, second->line, rows);
    return error_advise(
        err, 0,
        source->has_second_index
            ? "Two columns could be the GPU's index. Name the right one with --columns, and the other -."
            : "Give each GPU an index of its own, and each host a file of its own.");
}

static bool repeats_equal_rows(const struct log_row *rows, size_t count)
{
    for (size_t i = 1; i < count; i++)
        for (size_t field = LOG_FIRST_READING; rows[i].time == rows[i - 1].time && field < LOG_FIELD_COUNT; field++)
            if (fabs(log_row_value(&rows[i], field) - log_row_value(&rows[i - 1], field)) > 0)
                return false;
    return true;
}

/* The rows are one GPU's. */
static int find_pace(struct log_pace *pace, const struct log_row *rows, size_t count, const struct log_rows *source,
                     double resolution, struct error *err)
{
    double *steps = xcalloc(count, sizeof(*steps));
    size_t moves = 0, repeats = 0, first_move = 0, last_move = 0;
    const struct log_row *first_repeat = NULL;
    for (size_t i = 1; i < count; i++) {
        if (rows[i].time > rows[i - 1].time) {
            first_move = moves ? first_move : i;
            last_move = i;
            steps[moves++] = rows[i].time - rows[i - 1].time;
        } else if (rows[i].time == rows[i - 1].time && !repeats++) {
            first_repeat = &rows[i];
        }
    }
    *pace = (struct log_pace){log_quantile(steps, moves, 0.5), 1};
    free(steps);
    /* The log starts and ends within its first and last time, which so have fewer rows. */
    double rows_per_time = moves > 1 ? (double)(last_move - first_move) / (double)(moves - 1)
                                     : (double)(moves + repeats + 1) / (double)(moves + 1);
    size_t period = (size_t)lround(rows_per_time);
    size_t sources = first_repeat || source->file->options->gpus ? 1 : (size_t)log_find_uneven_period(rows, count);
    if (sources > 1) {
        error_set(
            err, "%s, line %ld: the readings of one GPU repeat every %zu rows, so they may be of several GPUs or hosts",
            source->file->name, rows[1].line, sources);
        return error_advise(err, 0, "Give each host a file of its own, or say how many GPUs there are with --gpus.");
    }
    if (!first_repeat || period < 2 || pace->interval <= SHORTEST_STEP_SECONDS)
        return 0;
    bool outpaces_times = resolution > 0 && !(pace->interval > resolution);
    bool may_be_several =
        outpaces_times ? log_compare_at_period(rows, count, period) == ROWS_REPEAT : !repeats_equal_rows(rows, count);
    if ((may_be_several || source->has_second_index) && source->file->options->gpus != 1 &&
        !(outpaces_times && source->form->is_of_one_chip))
        return refuse_shared_times(first_repeat, period, source, err);
    if (outpaces_times)
        *pace = (struct log_pace){resolution / rows_per_time, rows_per_time,
                                  moves && first_move < period ? period - first_move : 0};
    return 0;
}

int log_find_pace(struct log_pace *pace, const struct log_row *rows, size_t count, const struct log_rows *source,
                  double resolution, struct error *err)
{
    ARRAY(struct log_row) own = {0};
    /* A script may ask for some readings in one query, and for others in the next. */
    for (const struct log_row *row = rows; row < rows + count; row++)
        if (log_is_same_gpu(&row->gpu, &rows->gpu) && (row->fields & rows->fields || !rows->fields))
            *ARRAY_PUSH(own) = *row;
    *pace = (struct log_pace){NAN, 1};
    int status = own.count ? find_pace(pace, own.items, own.count, source, resolution, err) : 0;
    free(own.items);
    return status;
}
