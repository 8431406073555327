#include "import/codecarbon/row.h"

#include "base/text.h"
#include "base/units.h"
#include "import/numbers.h"

#include <math.h>
#include <string.h>

/* These are ten years, and a gigawatt for a year. Only a number whose decimal mark got lost is larger. */
#define LONGEST_SECONDS 3.2e8
#define LARGEST_FIGURE 1e10
#define MAX_GPUS 1024
/* A spreadsheet counts days from 1899. */
#define SPREADSHEET_DAY_OF_1970 25569

static int refuse_cell(const struct codecarbon_reader *reader, long line, enum codecarbon_column column,
                       const char *cell, const char *problem, struct error *err)
{
    return error_set(err, "%s, line %ld: CodeCarbon's %s '%.*s' %s", reader->file->name, line,
                     codecarbon_column_names[column], TEXT_AT_MOST(60, cell), problem);
}

/* Returns the mark that the row's fractions have, or 0 if none shows it. */
static char decimal_mark(const struct codecarbon_reader *reader)
{
    ARRAY_EACH (cell, reader->cells) {
        const char *mark = *cell + strspn(*cell, "0123456789");
        struct cell_number number = cell_read_number(*cell, ';');
        if ((*mark == '.' || *mark == ',') && !*number.rest && !number.may_be_thousands && number.value < 1000)
            return *mark;
    }
    return 0;
}

static double most_of(enum codecarbon_column column)
{
    return column == COLUMN_DURATION ? LONGEST_SECONDS : column == COLUMN_GPU_COUNT ? MAX_GPUS : LARGEST_FIGURE;
}

static int read_number(const struct codecarbon_reader *reader, const struct codecarbon_layout *layout,
                       enum codecarbon_column column, double *value, struct error *err)
{
    const char *cell = codecarbon_cell(layout, &reader->cells, column), *problem = NULL;
    struct cell_number number = cell_read_number(cell, reader->separator);
    *value = number.value;
    if (isnan(number.value) && cell_is_absent(cell))
        return 0;
    char mark = (char)(number.may_be_thousands || strchr(cell, '.') != strrchr(cell, '.') ? decimal_mark(reader) : 0);
    if (number.may_be_thousands && mark && !strchr(cell, mark))
        *value *= 1000;
    if (isnan(number.value) || *number.rest)
        problem = "is no number";
    else if (number.may_be_thousands && !mark)
        problem = "may have decimals or a thousands separator; save the file without such separators";
    else if (*value > most_of(column) || (mark == '.' && !number.may_be_thousands))
        problem = "is too large, as when a spreadsheet has taken a decimal point for a thousands separator";
    else if (*value < 0 && column == COLUMN_DURATION)
        problem = "is negative";
    return problem ? refuse_cell(reader, line_reader_number(reader->file->lines), column, cell, problem, err) : 0;
}

/* Rows are runs of their own, so each may have another kind of time. Only the order of day and month is kept. */
static struct cell_value read_time(struct codecarbon_reader *reader, const char *cell)
{
    struct log_clock clock = {.day_comes_first = reader->clock.day_comes_first,
                              .month_comes_first = reader->clock.month_comes_first};
    if (cell_is_absent(cell))
        return (struct cell_value){CELL_ABSENT, NAN};
    struct cell_value time = log_read_time(&clock, cell, 0);
    if (time.status == CELL_BAD) {
        char *midnight = xformat("%s 00:00:00", cell);
        time = log_read_time(&clock, midnight, 0);
        free(midnight);
    }
    if (clock.kind == TIME_BARE_NUMBER && time.value >= EARLIEST_SPREADSHEET_DAY &&
        time.value < LATEST_SPREADSHEET_DAY) {
        time.value = round((time.value - SPREADSHEET_DAY_OF_1970) * DAY_SECONDS);
        clock.kind = TIME_LOCAL;
    }
    reader->clock = clock;
    time.value = time.status == CELL_READ ? log_unix_time(&clock, time.value) : NAN;
    return time;
}

static int read_end(struct codecarbon_reader *reader, const char *cell, struct codecarbon_row *row, struct error *err)
{
    long line = line_reader_number(reader->file->lines);
    struct cell_value time = read_time(reader, cell);
    row->end = time.value;
    if (time.status == CELL_AMBIGUOUS) {
        struct codecarbon_waiting_time *waiting = ARRAY_PUSH(reader->waiting);
        *waiting = (struct codecarbon_waiting_time){reader->results->rows.count, line};
        text_copy(waiting->text, sizeof(waiting->text), cell);
    }
    return time.status == CELL_BAD ? refuse_cell(reader, line, COLUMN_TIMESTAMP, cell, time.problem, err) : 0;
}

int codecarbon_read_waiting_times(struct codecarbon_reader *reader, struct error *err)
{
    ARRAY_EACH (waiting, reader->waiting) {
        struct cell_value time = read_time(reader, waiting->text);
        if (time.status != CELL_READ)
            return refuse_cell(reader, waiting->line, COLUMN_TIMESTAMP, waiting->text, time.problem, err);
        reader->results->rows.items[waiting->row].end = time.value;
    }
    return 0;
}

static char *copy_cell(const struct codecarbon_reader *reader, const struct codecarbon_layout *layout,
                       enum codecarbon_column column)
{
    const char *cell = codecarbon_cell(layout, &reader->cells, column);
    return cell_is_absent(cell) ? NULL : xstrdup(cell);
}

static int read_setup(struct codecarbon_reader *reader, const struct codecarbon_layout *layout, const char *parent,
                      struct codecarbon_row *row, struct error *err)
{
    struct buffer *key = &reader->setup_key;
    buffer_truncate(key, 0);
    buffer_printf(key, "%s\n%s", reader->file->path, parent);
    for (enum codecarbon_column column = COLUMN_CPU_COUNT; column < COLUMN_COUNT; column++) {
        buffer_add(key, "\n");
        buffer_add(key, codecarbon_cell(layout, &reader->cells, column));
    }
    struct codecarbon_results *results = reader->results;
    size_t place = text_index_add(&reader->setup_places, key->data, results->setups.count);
    if (place < results->setups.count) {
        row->setup = results->setups.items[place];
        return 0;
    }
    const char *project = codecarbon_cell(layout, &reader->cells, COLUMN_PROJECT);
    struct codecarbon_setup *setup = xmalloc(sizeof(*setup));
    *setup = (struct codecarbon_setup){
        .path = text_as_utf8(reader->file->path),
        .parent = xstrdup(parent),
        .project_name = *project ? xstrdup(project) : NULL,
        .experiment_id = copy_cell(reader, layout, COLUMN_EXPERIMENT),
        .country_iso_code = copy_cell(reader, layout, COLUMN_COUNTRY),
        .cpu_model = copy_cell(reader, layout, COLUMN_CPU_MODEL),
        .gpu_model = copy_cell(reader, layout, COLUMN_GPU_MODEL),
        .tracking_mode = copy_cell(reader, layout, COLUMN_MODE),
        .codecarbon_version = copy_cell(reader, layout, COLUMN_VERSION),
    };
    row->setup = *ARRAY_PUSH(results->setups) = setup;
    if (read_number(reader, layout, COLUMN_CPU_COUNT, &setup->cpu_count, err) < 0 ||
        read_number(reader, layout, COLUMN_GPU_COUNT, &setup->gpu_count, err) < 0 ||
        read_number(reader, layout, COLUMN_PUE, &setup->pue, err) < 0)
        return -1;
    setup->pue = round_for_storage(setup->pue);
    return 0;
}

bool codecarbon_is_of_a_run(const struct codecarbon_reader *reader, const struct codecarbon_layout *layout)
{
    const char *time = codecarbon_cell(layout, &reader->cells, COLUMN_TIMESTAMP);
    const char *id = codecarbon_cell(layout, &reader->cells, COLUMN_RUN_ID);
    if (cell_is_absent(codecarbon_cell(layout, &reader->cells, COLUMN_DURATION)) &&
        cell_is_absent(codecarbon_cell(layout, &reader->cells, COLUMN_ENERGY)))
        return false;
    if (strpbrk(time, "123456789") || codecarbon_is_uuid(id))
        return true;
    ARRAY_EACH (cell, reader->cells)
        if (cell_is_one_of(*cell, (const char *const[]){"total", "totals", "total:", "grand total", "sum", "mean",
                                                        "average", NULL}))
            return false;
    /* The rule under the header of a Markdown table has no digit. */
    return cells_numeric(&reader->cells) &&
           (*id || *codecarbon_cell(layout, &reader->cells, COLUMN_PROJECT) ||
            !(layout->places[COLUMN_TIMESTAMP] || layout->places[COLUMN_RUN_ID] || layout->places[COLUMN_PROJECT]));
}

int codecarbon_add_row(struct codecarbon_reader *reader, const struct codecarbon_layout *layout, struct error *err)
{
    struct codecarbon_row row = {.number = ++reader->rows};
    const struct {
        enum codecarbon_column column;
        double *value;
    } numbers[] = {
        {COLUMN_DURATION, &row.seconds},
        {COLUMN_EMISSIONS, &row.kilograms},
        {COLUMN_RAM_POWER, &row.ram_watts},
        {COLUMN_CPU_ENERGY, &row.kwh[CODECARBON_CPU]},
        {COLUMN_GPU_ENERGY, &row.kwh[CODECARBON_GPU]},
        {COLUMN_RAM_ENERGY, &row.kwh[CODECARBON_RAM]},
        {COLUMN_ENERGY, &row.kwh[CODECARBON_ALL]},
        {COLUMN_GPU_PERCENT, &row.gpu_percent},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (read_number(reader, layout, numbers[i].column, numbers[i].value, err) < 0)
            return -1;
    if (isnan(row.seconds))
        return refuse_cell(reader, line_reader_number(reader->file->lines), COLUMN_DURATION,
                           codecarbon_cell(layout, &reader->cells, COLUMN_DURATION), "is no number", err);
    if (isnan(row.kwh[CODECARBON_ALL]))
        row.kwh[CODECARBON_ALL] = row.kwh[CODECARBON_CPU] + row.kwh[CODECARBON_GPU] + row.kwh[CODECARBON_RAM];
    const char *id = codecarbon_cell(layout, &reader->cells, COLUMN_RUN_ID);
    const char *task = codecarbon_cell(layout, &reader->cells, COLUMN_TASK);
    if (read_end(reader, codecarbon_cell(layout, &reader->cells, COLUMN_TIMESTAMP), &row, err) < 0 ||
        read_setup(reader, layout, *task ? id : "", &row, err) < 0)
        return -1;
    row.id = *task ? xstrdup(task) : cell_is_absent(id) ? NULL : xstrdup(id);
    row.lost_its_id = !row.id && layout->places[COLUMN_RUN_ID];
    *ARRAY_PUSH(reader->results->rows) = row;
    reader->last = *layout;
    reader->last.filled_width = layout->width ? layout->filled_width : reader->cells.count;
    return 0;
}
