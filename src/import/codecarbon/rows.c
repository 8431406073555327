/* Reads the rows of one of CodeCarbon's files. */
#include "base/json.h"
#include "base/text.h"
#include "import/codecarbon/codecarbon.h"
#include "import/codecarbon/columns.h"
#include "import/numbers.h"
#include "import/times.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Ten years, and a gigawatt for a year. Only a number whose decimal mark got lost is larger. */
#define LONGEST_SECONDS 3.2e8
#define LARGEST_FIGURE 1e10
#define MOST_GPUS 1024
#define MOST_TITLE_LINES 100
#define MOST_LINES_OF_A_ROW 20
#define SEPARATORS ",;\t|"
/* A spreadsheet counts days from 1899. Those from 2009 to 2064 are taken. */
#define SPREADSHEET_DAY_OF_1970 25569
#define EARLIEST_SPREADSHEET_DAY 40000
#define LATEST_SPREADSHEET_DAY 60000
#define DAY_SECONDS 86400

/* A later row may show whether the day or the month comes first. */
struct waiting_time {
    size_t row;
    long line;
    char text[48];
};

struct reader {
    struct codecarbon_results *results;
    const struct import_file *file;
    struct cells cells;
    struct codecarbon_layout header; /* Its width is 0 until there is one. */
    char separator;
    struct log_clock clock;
    ARRAY(struct waiting_time) waiting;
    struct buffer setup_key, joined_lines;
    unsigned rows;
    long last_loss; /* Its line, or 0. */
};

static bool may_be_header(const char *line)
{
    return strcasestr(line, "energy") != NULL;
}

/* Returns the separator with which the line is a header, or 0. */
static char read_header(struct codecarbon_layout *layout, struct cells *cells, const char *line)
{
    for (const char *separator = CELL_SEPARATORS; *separator && may_be_header(line); separator++) {
        if (!strchr(line, *separator))
            continue;
        cells_split(cells, line, *separator);
        /* A sentence or a line of code can hold the same words, but no figures stand among a header's. */
        if (cells_numeric(cells) <= 1 && !strpbrk(line, "={") && codecarbon_layout_of_header(layout, cells) &&
            (*separator != ' ' || layout->places[COLUMN_DURATION]))
            return *separator;
    }
    return 0;
}

/* Rows that grep or tail has picked have no header. */
static char separator_of_row(struct cells *cells, const char *line)
{
    struct codecarbon_layout layout;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (!strchr(line, *separator))
            continue;
        cells_split(cells, line, *separator);
        if (codecarbon_layout_of_row(&layout, cells, *separator))
            return *separator;
    }
    return 0;
}

bool codecarbon_owns(const struct import_file *file)
{
    struct codecarbon_layout layout;
    struct cells cells = {0};
    char *head = xstrdup(file->head), *rest = head, *line;
    bool is_own = false;
    for (int i = 0; i < MOST_TITLE_LINES && !is_own && (line = strsep(&rest, "\n")); i++)
        is_own = read_header(&layout, &cells, line) || separator_of_row(&cells, line);
    cells_free(&cells);
    free(head);
    return is_own;
}

static int refuse_cell(const struct reader *reader, long line, enum codecarbon_column column, const char *cell,
                       const char *problem, struct error *err)
{
    return error_set(err, "%s, line %ld: CodeCarbon's %s '%.*s' %s", reader->file->name, line,
                     codecarbon_column_names[column], TEXT_AT_MOST(60, cell), problem);
}

/* Returns the mark that the row's fractions have, or 0 if none shows it. */
static char decimal_mark(const struct reader *reader)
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
    return column == COLUMN_DURATION ? LONGEST_SECONDS : column == COLUMN_GPU_COUNT ? MOST_GPUS : LARGEST_FIGURE;
}

static int read_number(const struct reader *reader, const struct codecarbon_layout *layout,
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
static struct cell_value read_time(struct reader *reader, const char *cell)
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

static int read_end(struct reader *reader, const char *cell, struct codecarbon_row *row, struct error *err)
{
    long line = line_reader_number(reader->file->lines);
    struct cell_value time = read_time(reader, cell);
    row->end = time.value;
    if (time.status == CELL_AMBIGUOUS) {
        struct waiting_time *waiting = ARRAY_PUSH(reader->waiting);
        *waiting = (struct waiting_time){reader->results->rows.count, line};
        text_copy(waiting->text, sizeof(waiting->text), cell);
    }
    return time.status == CELL_BAD ? refuse_cell(reader, line, COLUMN_TIMESTAMP, cell, time.problem, err) : 0;
}

static int read_waiting_times(struct reader *reader, struct error *err)
{
    ARRAY_EACH (waiting, reader->waiting) {
        struct cell_value time = read_time(reader, waiting->text);
        if (time.status != CELL_READ)
            return refuse_cell(reader, waiting->line, COLUMN_TIMESTAMP, waiting->text, time.problem, err);
        reader->results->rows.items[waiting->row].end = time.value;
    }
    return 0;
}

static int read_setup(struct reader *reader, const struct codecarbon_layout *layout, const char *parent,
                      struct codecarbon_row *row, struct error *err)
{
    struct buffer *key = &reader->setup_key;
    buffer_truncate(key, 0);
    buffer_printf(key, "%s\n%s", reader->file->path, parent);
    for (enum codecarbon_column column = COLUMN_CPU_COUNT; column < COLUMN_COUNT; column++) {
        buffer_add(key, "\n");
        buffer_add(key, codecarbon_cell(layout, &reader->cells, column));
    }
    if ((row->setup = json_object_get(reader->results->setups, key->data)))
        return 0;
    json_t *setup = json_pack("{soso}", "path", json_text(reader->file->path), "parent", json_text(parent));
    json_object_set_new_nocheck(reader->results->setups, key->data, setup);
    row->setup = setup;
    for (enum codecarbon_column column = COLUMN_CPU_COUNT; column < COLUMN_COUNT; column++) {
        const char *cell = codecarbon_cell(layout, &reader->cells, column), *name = codecarbon_column_names[column];
        double number;
        if (column < COLUMN_PROJECT && read_number(reader, layout, column, &number, err) < 0)
            return -1;
        if (column < COLUMN_PROJECT)
            json_put_number(setup, name, number);
        else if (column == COLUMN_PROJECT ? *cell : !cell_is_absent(cell))
            json_put_text(setup, name, cell);
    }
    return 0;
}

/* A spreadsheet's row of sums or means has figures, but no time or id. */
static bool is_of_a_run(const struct reader *reader, const struct codecarbon_layout *layout)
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

static int add_row(struct reader *reader, const struct codecarbon_layout *layout, struct error *err)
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
    row.parent = json_text_at(row.setup, "parent", "");
    row.id = *task ? xstrdup(task) : cell_is_absent(id) ? NULL : xstrdup(id);
    row.lost_its_id = !row.id && layout->places[COLUMN_RUN_ID];
    *ARRAY_PUSH(reader->results->rows) = row;
    return 0;
}

/* Damage that goes on in the next line counts once. */
static void note_loss(struct reader *reader, const char *what)
{
    long line = line_reader_number(reader->file->lines);
    if (!reader->last_loss || line > reader->last_loss + 1)
        json_array_append_new(reader->results->losses, json_textf("%s %s at line %ld", reader->file->name, what, line));
    reader->last_loss = line;
}

/* Whether a line that is no row as a whole has a row's time or id. Any other is a note, or the job's own output. */
static bool looks_like_a_row(const struct reader *reader)
{
    struct log_clock clock = {0};
    const char *time = codecarbon_cell(&reader->header, &reader->cells, COLUMN_TIMESTAMP);
    ARRAY_EACH (cell, reader->cells)
        if (codecarbon_is_uuid(*cell))
            return true;
    bool has_time = strchr(time, ':') && log_read_time(&clock, time, 0).status != CELL_BAD;
    return has_time || cells_numeric(&reader->cells) > 2;
}

/* Whether the cells that a short row lacks are none that are read. */
static bool lacks_only_its_end(const struct reader *reader)
{
    for (enum codecarbon_column column = 0; column < COLUMN_COUNT; column++)
        if (reader->header.places[column] > reader->cells.count)
            return false;
    return cells_filled(&reader->cells) <= reader->header.width;
}

static int read_cells(struct reader *reader, struct error *err)
{
    const struct codecarbon_layout *header = &reader->header;
    struct codecarbon_layout own;
    bool may_be_cut = !line_reader_line_was_ended(reader->file->lines);
    if (!header->width || !codecarbon_layout_fits(header, &reader->cells)) {
        if (codecarbon_layout_of_row(&own, &reader->cells, reader->separator) &&
            !(may_be_cut && reader->cells.count < header->filled_width && !own.places[COLUMN_PUE]))
            return add_row(reader, &own, err);
        if (!header->width || !lacks_only_its_end(reader)) {
            if (!looks_like_a_row(reader))
                return 0;
            if (may_be_cut && reader->cells.count < header->filled_width) {
                note_loss(reader, "is cut off");
                return 0;
            }
            return error_set(err,
                             "%s, line %ld: the row has %zu cells, which fit neither %s nor any version of "
                             "CodeCarbon",
                             reader->file->name, line_reader_number(reader->file->lines), reader->cells.count,
                             header->width ? "the header" : "the rows above it");
        }
    }
    return is_of_a_run(reader, header) ? add_row(reader, header, err) : 0;
}

static int use_header(struct reader *reader, const struct codecarbon_layout *header, char separator, struct error *err)
{
    long line = line_reader_number(reader->file->lines);
    reader->header = *header;
    reader->separator = separator;
    if (header->odd_heading)
        return error_set(err,
                         "%s, line %ld: the column '%.*s' is not in CodeCarbon's units, which are s, W, kWh and kg",
                         reader->file->name, line, TEXT_AT_MOST(60, header->odd_heading));
    if (!header->places[COLUMN_DURATION])
        return error_set(err, "%s, line %ld: CodeCarbon's column 'duration' is missing", reader->file->name, line);
    return 0;
}

static int read_line(struct reader *reader, const char *line, struct error *err)
{
    if (line_reader_line_follows_zeros(reader->file->lines)) {
        note_loss(reader, "has zero bytes in place of text");
        if (!separator_of_row(&reader->cells, line))
            return 0;
    }
    /* Files that were joined have a header each. */
    struct codecarbon_layout header;
    char separator = read_header(&header, &reader->cells, line);
    if (separator)
        return use_header(reader, &header, separator, err);
    if (!reader->separator && !(reader->separator = separator_of_row(&reader->cells, line)))
        return 0;
    cells_split(&reader->cells, line, reader->separator);
    return line[strspn(line, " \t")] == '#' ? 0 : read_cells(reader, err);
}

/* Only a quote at a cell's start opens it. */
static bool ends_within_quotes(const char *line, char separator)
{
    bool is_open = false;
    for (const char *quote = line; (quote = strchr(quote, '"')); quote++) {
        if (is_open && quote[1] == '"')
            quote++;
        else
            is_open = !is_open && (quote == line || quote[-1] == separator);
    }
    return is_open;
}

/* A quoted cell may hold line breaks, which become spaces. */
static int next_line(struct reader *reader, char **line, struct error *err)
{
    struct buffer *joined = &reader->joined_lines;
    int status = line_reader_next(reader->file->lines, line, err);
    if (status <= 0 || !reader->separator || !ends_within_quotes(*line, reader->separator))
        return status;
    long first = line_reader_number(reader->file->lines);
    buffer_truncate(joined, 0);
    buffer_add(joined, *line);
    for (int i = 0; i < MOST_LINES_OF_A_ROW && ends_within_quotes(joined->data, reader->separator); i++) {
        if ((status = line_reader_next(reader->file->lines, line, err)) <= 0)
            break;
        buffer_printf(joined, " %s", *line);
    }
    *line = joined->data;
    if (status >= 0 && line_reader_number(reader->file->lines) > first && ends_within_quotes(*line, reader->separator))
        return error_set(err, "%s, line %ld: a quote is never closed", reader->file->name, first);
    return status < 0 ? -1 : 1;
}

int codecarbon_read(struct codecarbon_results *results, struct import_file *file, struct error *err)
{
    struct reader reader = {results, file};
    results->setups = results->setups ? results->setups : json_object();
    results->losses = results->losses ? results->losses : json_array();
    char *line;
    int status;
    while ((status = next_line(&reader, &line, err)) > 0 && (status = read_line(&reader, line, err)) == 0)
        continue;
    if (status == 0)
        status = read_waiting_times(&reader, err);
    if (status == 0 && !reader.rows)
        status = error_set(err, "%s has CodeCarbon's header, but no whole row", file->name);
    if (line_reader_was_truncated(file->lines))
        note_loss(&reader, "is cut off");
    cells_free(&reader.cells);
    free(reader.waiting.items);
    buffer_free(&reader.setup_key);
    buffer_free(&reader.joined_lines);
    return status;
}

void codecarbon_take_over(struct codecarbon_results *results, struct codecarbon_results *more)
{
    if (!results->setups) {
        *results = *more;
        *more = (struct codecarbon_results){0};
        return;
    }
    ARRAY_EACH (row, more->rows)
        *ARRAY_PUSH(results->rows) = *row;
    more->rows.count = more->runs.count = 0;
    /* The rows point to their setups, so those are kept as they are, under a key that no setup has. */
    json_array_append(json_child_array(results->setups, ""), more->setups);
    json_array_extend(results->losses, more->losses);
}

void codecarbon_free(struct codecarbon_results *results)
{
    ARRAY_EACH (row, results->rows)
        free(row->id);
    free(results->rows.items);
    free(results->runs.items);
    json_decref(results->setups);
    json_decref(results->losses);
    *results = (struct codecarbon_results){0};
}
