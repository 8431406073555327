#include "import/gpu_log/table/line.h"

#include "base/text.h"
#include "import/gpu_log/labels.h"
#include "import/log_level.h"
#include "import/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define LARGEST_INDEX 9999
#define LONGEST_UNIT 10

int table_cell_index(const char *cell)
{
    if (isdigit((unsigned char)cell[0]) && !cell[1])
        return cell[0] - '0';
    const char *digits = cell + strspn(cell, "GPUgpucda:_- ");
    char *end;
    long index = strtol(digits, &end, 10);
    return isdigit((unsigned char)*digits) && !end[strspn(end, ".,0")] && index <= LARGEST_INDEX ? (int)index : -1;
}

bool table_cell_is_uuid(const char *cell)
{
    return *cell == 'G' && text_starts_with(cell, "GPU-") && strlen(cell) > strlen("GPU-9999");
}

static bool is_number(const char *cell, char separator)
{
    struct cell_number number = cell_read_number(cell, separator);
    const char *end = number.rest;
    while (*end && *end != ' ' && *end != ':' && *end != '/')
        end++;
    return !isnan(number.value) && !*end && end - number.rest <= LONGEST_UNIT;
}

static bool is_value(const char *cell, char separator)
{
    return is_number(cell, separator) || cell_is_absent(cell) || text_starts_with(cell, "0x") ||
           cell_is_one_of(cell, (const char *const[]){"active", "not active", "true", "false", "yes", "no", NULL});
}

static size_t split_and_count(struct cells *cells, const char *line, char separator)
{
    size_t numbers = 0;
    cells_split(cells, line, separator);
    ARRAY_EACH (cell, *cells)
        numbers += is_number(*cell, separator);
    return numbers;
}

size_t table_split_at_best(struct cells *cells, const char *line)
{
    char best = ' ';
    size_t most = 0;
    /* Blanks are the last resort, since cells hold them too. */
    for (const char *separator = CELL_SEPARATORS; *separator != ' '; separator++) {
        size_t numbers = strchr(line, *separator) ? split_and_count(cells, line, *separator) : 0;
        best = (char)(numbers > most ? *separator : best);
        most = numbers > most ? numbers : most;
    }
    return split_and_count(cells, line, best);
}

static enum line_kind refuse(struct table_line *read, enum line_kind kind, const char *cell, const char *problem)
{
    read->cell = cell;
    read->problem = problem;
    return kind;
}

/* A line of a job's output may have as many cells as a row, but most of them are words. */
static const char *find_words(const struct table_line *read, const struct log_layout *layout)
{
    const struct log_group *group = layout->groups.items;
    const char *words = NULL;
    size_t values = 0;
    for (size_t i = 0; i < group->readings.count && 2 * values < group->readings.count; i++) {
        const char *cell = read->cells.items[group->readings.items[i]];
        if (is_value(cell, layout->separator))
            values++;
        else if (!words)
            words = cell;
    }
    return 2 * values >= group->readings.count ? NULL : words;
}

static enum line_kind read_time(struct table_line *read, const struct log_layout *layout, struct log_clock *clock)
{
    int time = layout->groups.items->positions[LOG_TIME], date = layout->groups.items->positions[LOG_DATE];
    /* dmon -o D gives the day alone, which does not place a row. */
    if (time < 0 && (date < 0 || layout->is_dmon))
        return LINE_ROW;
    const char *text = read->cells.items[time < 0 ? date : time];
    if (time >= 0 && date >= 0 && log_is_time_of_day(text)) {
        char *end = stpncpy(read->joined_time, read->cells.items[date], sizeof(read->joined_time) / 2);
        *end++ = ' ';
        text_copy(end, sizeof(read->joined_time) / 2 - 1, text);
        text = read->joined_time;
    }
    const struct log_unit *unit = time < 0 ? NULL : layout->columns.items[time].unit;
    struct cell_value value = log_read_time(clock, text, unit ? unit->scale : 0);
    read->time = value.value;
    if (value.status == CELL_READ)
        return LINE_ROW;
    return refuse(read, value.status == CELL_AMBIGUOUS ? LINE_AMBIGUOUS_ROW : LINE_BROKEN_ROW, text, value.problem);
}

static enum line_kind check_cells(struct table_line *read, const struct log_layout *layout)
{
    size_t columns = layout->columns.count;
    read->has_enough_cells =
        read->cells.count == columns || (read->cells.count > columns && cells_filled(&read->cells) <= columns);
    if (!read->has_enough_cells)
        return LINE_OTHER;
    const char *words = find_words(read, layout);
    if (words)
        return refuse(read, LINE_OTHER, words, "is no number");
    int position = layout->groups.items->positions[LOG_INDEX];
    const char *index = position < 0 ? "0" : read->cells.items[position];
    if (table_cell_index(index) < 0 && !table_cell_is_uuid(index))
        return refuse(read, LINE_BROKEN_ROW, index, "is no index of a GPU");
    return LINE_ROW;
}

static bool starts_with_time(const struct log_layout *layout)
{
    return layout->columns.items->field == LOG_TIME || layout->columns.items->field == LOG_DATE;
}

bool table_is_blank(const char *line)
{
    return !line[strspn(line, CELL_SEPARATORS "\"`")];
}

bool table_is_comment(const char *line)
{
    return line[strspn(line, " \t")] == '#';
}

const char *table_after_label(const char *line)
{
    const char *message = log_after_level(line), *end = strstr(line, ": ");
    if (message > line)
        return message;
    return end && *log_label_before(line, end + strlen(": ")).text ? end + strlen(": ") : line;
}

static bool has_time_before(const char *cell)
{
    return strlen(cell) > strlen("0:00:00") && log_skip_time(&cell, NULL) && *cell;
}

/* Whatever stands before a row would otherwise pass for the start of its first cell. */
static bool has_clean_first_cell(const struct table_line *read, const struct log_layout *layout)
{
    const char *cell = read->cells.items[0];
    if (starts_with_time(layout))
        return true;
    if (log_is_reading(layout->columns.items->field))
        return is_value(cell, layout->separator) && !has_time_before(cell);
    return table_after_label(cell) == cell && !has_time_before(cell);
}

static enum line_kind read_cells(struct table_line *read, const char *line, const struct log_layout *layout,
                                 struct log_clock *clock, bool needs_clean_start)
{
    cells_split(&read->cells, line, layout->separator);
    enum line_kind kind = check_cells(read, layout);
    if (kind != LINE_ROW)
        return kind;
    return needs_clean_start && !has_clean_first_cell(read, layout) ? LINE_OTHER : read_time(read, layout, clock);
}

/* The first cell is then a copy of the second, and is not read. */
static bool read_after_first_column(struct table_line *read, const char *rest, const struct log_layout *layout)
{
    cells_split(&read->cells, rest, layout->separator);
    if (!read->cells.count)
        return false;
    (void)ARRAY_PUSH(read->cells);
    memmove((void *)(read->cells.items + 1), (void *)read->cells.items, (read->cells.count - 1) * sizeof(char *));
    return check_cells(read, layout) == LINE_ROW;
}

bool table_line_read_without_time(struct table_line *read, const char *line, const struct log_layout *layout)
{
    struct table_line tried = {0};
    bool fits = starts_with_time(layout) && read_after_first_column(&tried, line, layout) &&
                is_value(tried.cells.items[layout->groups.items->readings.items[0]], layout->separator);
    cells_free(&tried.cells);
    read->start_size = fits ? 0 : read->start_size;
    return fits && read_after_first_column(read, line, layout);
}

static enum line_kind read_after_time(struct table_line *read, const char *line, const struct log_layout *layout,
                                      struct log_clock *clock, bool is_column)
{
    if (is_column && !starts_with_time(layout))
        return LINE_OTHER;
    if (!is_column && (layout->groups.items->positions[LOG_TIME] >= 0 || starts_with_time(layout)))
        return log_skip_time(&line, NULL) && *line ? read_cells(read, line, layout, clock, true) : LINE_OTHER;
    struct log_clock tried = *clock;
    const char *start = line;
    struct cell_value time = log_take_time(&tried, &line);
    if (time.status == CELL_AMBIGUOUS)
        return refuse(read, LINE_AMBIGUOUS_ROW, start, time.problem);
    if (time.status != CELL_READ || !*line)
        return LINE_OTHER;
    /* Between blanks, a dash is a cell without a value. */
    line += layout->separator != ' ' && text_starts_with(line, "- ");
    if (is_column ? !read_after_first_column(read, line, layout)
                  : read_cells(read, line, layout, clock, true) != LINE_ROW)
        return LINE_OTHER;
    *clock = tried;
    read->time = time.value;
    return LINE_ROW;
}

/* Returns the last part of the line that has as many cells as the layout, with all of its first cell, or NULL. */
static const char *find_last_cells(const char *line, const struct log_layout *layout)
{
    const char *start = line + strlen(line);
    for (size_t left = layout->columns.count; left; left--) {
        while (layout->separator == ' ' && start > line && start[-1] == ' ')
            start--;
        if (start == line)
            return NULL;
        start -= layout->separator != ' ' && left < layout->columns.count;
        while (start > line && start[-1] != layout->separator)
            start--;
    }
    return start;
}

static const char *find_year(const char *text)
{
    for (; (text = strstr(text, "20")); text++)
        if (strspn(text, DIGITS) == strlen("2026") && (text[4] == '/' || text[4] == '-'))
            return text;
    return NULL;
}

/* The number that ends `cell` is the row's own only where a mark such as ] or ... shows the end of the other output. */
static const char *find_last_number(const char *cell, char separator)
{
    const char *start = strchrnul(cell, separator);
    while (start > cell && !isdigit((unsigned char)start[-1]))
        start--;
    while (start > cell && (isdigit((unsigned char)start[-1]) ||
                            (start[-1] == '.' && start - 1 > cell && isdigit((unsigned char)start[-2]))))
        start--;
    const char *before = start;
    while (before > cell && before[-1] == ' ')
        before--;
    return before > cell && strchr("]).>!|", before[-1]) ? start : NULL;
}

static enum line_kind read_after_other_output(struct table_line *read, const char *line,
                                              const struct log_layout *layout, struct log_clock *clock)
{
    const char *start = NULL;
    if (starts_with_time(layout) && !layout->is_dmon) {
        for (const char *year = line; (year = find_year(year + 1));)
            start = year;
    } else if ((start = find_last_cells(line, layout)) && layout->separator != ' ') {
        start = find_last_number(start, layout->separator);
    } else if (start && (!layout->is_dmon || strchr(start, '.') || start - line < 2)) {
        start = NULL;
    }
    /* A line of more numbers than the layout has columns is a row of other columns. */
    if (!start || strspn(line, DIGITS " -:") >= (size_t)(start - line))
        return LINE_OTHER;
    read->start_size = (size_t)(start - line);
    if (read_cells(read, start, layout, clock, true) != LINE_ROW)
        return LINE_OTHER;
    int position = layout->groups.items->positions[LOG_INDEX];
    bool is_known_gpu = position < 0 || table_cell_index(read->cells.items[position]) <= read->highest_index + 1;
    return is_known_gpu || !isnan(read->time) ? LINE_ROW : LINE_OTHER;
}

static enum line_kind read_as(struct table_line *read, const char *line, const struct log_layout *layout,
                              struct log_clock *clock, enum row_start start)
{
    read->time = NAN;
    read->cell = NULL;
    read->start_size = start == START_LABEL ? (size_t)(table_after_label(line) - line) : 0;
    if (start == START_NOTHING || read->start_size)
        return read_cells(read, line + read->start_size, layout, clock, true);
    if (start == START_LABEL || !*line)
        return LINE_OTHER;
    return start == START_OTHER_OUTPUT ? read_after_other_output(read, line, layout, clock)
                                       : read_after_time(read, line, layout, clock, start == START_TIME_COLUMN);
}

/* It is a row of other columns, or one that lost some, if it is mostly numbers and has a row's start or units. */
static bool resembles_a_row(const char *line, const struct log_layout *layout)
{
    bool has_time =
        log_skip_time(&line, NULL) || (*line == '"' && isdigit((unsigned char)line[1]) && strchr(line, ':'));
    if (!has_time && starts_with_time(layout) && !layout->is_dmon && !strstr(line, " %, ") && !strstr(line, " MiB, "))
        return false;
    struct cells cells = {0};
    size_t numbers = table_split_at_best(&cells, line), count = cells_filled(&cells);
    cells_free(&cells);
    bool has_every_reading =
        numbers > 1 && numbers >= layout->groups.items->readings.count && (strstr(line, "%,") || strstr(line, "MiB,"));
    return count + has_time > 1 && (2 * numbers > count || (has_every_reading && count <= 2 * layout->columns.count));
}

static enum line_kind accept(struct table_line *read, const struct log_layout *layout, enum row_start start)
{
    int position = layout->groups.items->positions[LOG_INDEX];
    int index = position < 0 ? 0 : table_cell_index(read->cells.items[position]);
    read->highest_index = index > read->highest_index ? index : read->highest_index;
    /* Other output is rare, and the search for a row after it must not go before the plain reading. */
    read->start = start == START_OTHER_OUTPUT ? START_NOTHING : start;
    return LINE_ROW;
}

enum line_kind table_line_read(struct table_line *read, const char *line, const struct log_layout *layout,
                               struct log_clock *clock)
{
    if (read_as(read, line, layout, clock, read->start) == LINE_ROW)
        return accept(read, layout, read->start);
    for (enum row_start start = 0; start < START_COUNT; start++) {
        enum line_kind kind = read_as(read, line, layout, clock, start);
        if (kind == LINE_ROW)
            return accept(read, layout, start);
        /* A job's own lines may start with an ambiguous date too, but then they are mostly words. */
        if (kind == LINE_AMBIGUOUS_ROW && (!start || resembles_a_row(line, layout)))
            return kind;
    }
    /* With nothing found before it, an odd first cell is only a broken cell. */
    read->time = NAN;
    read->cell = NULL;
    read->start_size = 0;
    enum line_kind kind = read_cells(read, line, layout, clock, false);
    return !read->has_enough_cells && resembles_a_row(line, layout) ? LINE_BROKEN_ROW : kind;
}
