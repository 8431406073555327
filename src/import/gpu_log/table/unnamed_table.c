/* Says what a user can do about a table of numbers whose columns are not known. */
#include "base/text.h"
#include "import/gpu_log/gpu_log.h"
#include "import/gpu_log/table/column_names.h"
#include "import/gpu_log/table/line.h"

#include <string.h>

/* So many rows of one shape make a table among other output. A short file needs only most of its lines. */
#define ROWS_OF_A_TABLE 20
#define MAX_CELLS 128

struct shape {
    long rows, first_line;
    char *first_row, *line_above;
};

static bool is_time(const char *cell)
{
    struct log_clock clock = {0};
    return log_read_time(&clock, cell, 0).status != CELL_BAD && clock.kind != TIME_BARE_NUMBER;
}

/* A time before the first cell counts as a cell. */
static size_t split(struct cells *cells, const char *line, bool *has_time)
{
    *has_time = log_skip_time(&line, NULL);
    size_t numbers = table_split_at_best(cells, line), count = cells_filled(cells);
    bool is_one_reading = !*has_time && count == 2 && log_unit_named(cells->items[1]);
    count -= is_one_reading;
    bool is_row =
        numbers && *line != '|' && (2 * numbers > count || ((numbers > 1 || *has_time) && strpbrk(line, ",;")));
    return is_row ? count + *has_time : 0;
}

static const char *likely_name(const char *cell)
{
    return is_time(cell)                    ? "timestamp"
           : text_starts_with(cell, "GPU-") ? "uuid"
           : text_ends_with(cell, "%")      ? "utilization.?"
           : text_ends_with(cell, "MiB")    ? "memory.?"
           : text_ends_with(cell, " W")     ? "power.?"
           : text_ends_with(cell, "MHz")    ? "clocks.?"
                                            : "?";
}

/* Returns whether any cell has a unit of nvidia-smi's. */
static bool suggest_columns(struct buffer *out, const char *row)
{
    struct cells cells = {0};
    bool has_time;
    size_t count = split(&cells, row, &has_time) - has_time;
    if (count == 1 && !has_time)
        cells_split(&cells, row, ',');
    buffer_add(out, has_time ? "timestamp" : "");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%s", out->size ? "," : "", likely_name(cells.items[i]));
    cells_free(&cells);
    return strchr(buffer_text(out), '.') != NULL;
}

static bool is_header_of(const char *line, size_t count)
{
    struct cells cells = {0};
    bool is_header = false;
    for (const char *separator = CELL_SEPARATORS; *separator && !is_header; separator++) {
        cells_split(&cells, line, *separator);
        is_header = count > 1 && cells_filled(&cells) == count && !cells_numeric(&cells);
    }
    cells_free(&cells);
    return is_header;
}

static bool may_be_of_a_gpu(const char *header)
{
    return strcasestr(header, "gpu") || strcasestr(header, "power") || strcasestr(header, "watt") ||
           strcasestr(header, "util");
}

static void explain(const struct import_file *file, const struct shape *shape, size_t count, struct error *err)
{
    if (file->options->columns) {
        struct log_layout given = {0};
        layout_from_list(&given, file->options->columns, err);
        if (given.columns.count == count)
            error_set(err, "%s, line %ld has words where --columns names readings", file->name, shape->first_line);
        else
            error_set(err, "%s, line %ld has %zu cells, but --columns names %zu", file->name, shape->first_line, count,
                      given.columns.count);
        layout_free(&given);
        return;
    }
    struct buffer names = {0};
    bool has_units = suggest_columns(&names, shape->first_row), has_header = is_header_of(shape->line_above, count);
    if (has_header)
        error_set(err, "%s is a table, but its header does not show samples of a GPU: %.*s", file->name,
                  TEXT_AT_MOST(200, shape->line_above));
    else
        error_set(err, "%s has no header that names its columns, so line %ld is ambiguous. It looks like %.*s",
                  file->name, shape->first_line, TEXT_AT_MOST(400, buffer_text(&names)));
    text_make_printable(err->message);
    buffer_free(&names);
    if (!has_header || has_units || may_be_of_a_gpu(shape->line_above))
        error_advise(
            err, 0,
            "If its rows are samples of GPUs, name the columns with --columns, as they were given to --query-gpu: "
            "for example --columns timestamp,utilization.gpu,memory.used,power.draw. A - leaves one out.");
}

bool gpu_log_explain_unnamed_table(const struct import_file *file, struct error *err)
{
    struct shape shapes[MAX_CELLS + 1] = {0}, *commonest = shapes;
    struct cells cells = {0};
    char *text = xstrdup(file->head), *rest = text, *above = "";
    long number = 0, filled = 0;
    for (char *line; (line = strsep(&rest, "\n")); above = *line ? line : above) {
        bool has_time;
        size_t count = split(&cells, line, &has_time);
        number++;
        filled += *line != '\0';
        if (!count || count > MAX_CELLS)
            continue;
        if (!shapes[count].rows++)
            shapes[count] = (struct shape){1, number, line, above};
        commonest = shapes[count].rows > commonest->rows ? &shapes[count] : commonest;
    }
    bool is_table = commonest->rows >= ROWS_OF_A_TABLE || (commonest->rows && 3 * commonest->rows >= filled);
    if (is_table)
        explain(file, commonest, (size_t)(commonest - shapes), err);
    cells_free(&cells);
    free(text);
    return is_table;
}
