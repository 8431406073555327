#include "import/gpu_log/table/fast_path.h"

#include "import/gpu_log/values.h"
#include "import/numbers.h"

#include <stddef.h>
#include <string.h>

#define LONGEST_CELL 48

enum action {
    READ_NUMBER,
    READ_WORD, /* It is a switch or a mask, or a number's column has N/A. */
    READ_INDEX,
    READ_TIME,
    READ_DATE,
    COPY_TEXT,
    PASS_OVER,
};

struct plain_column {
    enum action action;
    const struct log_column *column;
    enum log_field field;
    bool has_substitute; /* Another column counts where this one has no value. */
    struct log_scale scale;
    size_t offset, size;     /* They place a text in `struct log_identity`. */
    char word[LONGEST_CELL]; /* The last cell that was no plain number is kept, since it mostly comes again. */
    size_t word_size;
    struct cell_value word_value;
};

#define TEXT_IN(member) offsetof(struct log_identity, member), sizeof(((struct log_identity *)0)->member)

static void plan_placing_columns(struct plain_column *columns, const struct log_group *group)
{
    static const struct {
        enum action action;
        size_t offset, size;
    } plans[LOG_FIRST_READING] = {
        [LOG_TIME] = {READ_TIME},
        [LOG_DATE] = {READ_DATE},
        [LOG_INDEX] = {READ_INDEX},
        [LOG_UUID] = {COPY_TEXT, TEXT_IN(uuid)},
        [LOG_BUS_ID] = {COPY_TEXT, TEXT_IN(bus_id)},
        [LOG_NAME] = {COPY_TEXT, TEXT_IN(name)},
        [LOG_HOST] = {COPY_TEXT, TEXT_IN(host)},
    };
    for (size_t field = 0; field < LOG_FIRST_READING; field++)
        if (group->positions[field] >= 0)
            columns[group->positions[field]] =
                (struct plain_column){plans[field].action, .offset = plans[field].offset, .size = plans[field].size};
}

static void plan_readings(struct plain_column *columns, const struct log_layout *layout)
{
    struct plain_column *chosen[LOG_FIELD_COUNT] = {0};
    ARRAY_EACH (position, layout->groups.items->readings) {
        const struct log_column *column = &layout->columns.items[*position];
        bool is_number = column->dimension != DIMENSION_SWITCH && column->dimension != DIMENSION_MASK;
        bool has_substitute = is_number && chosen[column->field];
        if (has_substitute)
            chosen[column->field]->action = PASS_OVER;
        chosen[column->field] = &columns[*position];
        columns[*position] = (struct plain_column){is_number ? READ_NUMBER : READ_WORD, column, column->field,
                                                   has_substitute, .word_value.status = CELL_ABSENT};
        if (is_number)
            columns[*position].scale = log_scale_of(column);
    }
}

void plain_table_plan(struct plain_table *table, const struct log_layout *layout)
{
    plain_table_free(table);
    const struct log_group *group = layout->groups.items;
    int time = group->positions[LOG_TIME], date = group->positions[LOG_DATE];
    /* With semicolons, a point may separate thousands. */
    if (layout->groups.count > 1 || layout->separator == ';' || (date >= 0 && time < date))
        return;
    ARRAY_EACH (column, layout->columns)
        if (column->is_repeated)
            return;
    const struct log_unit *unit = time < 0 ? NULL : layout->columns.items[time].unit;
    *table = (struct plain_table){xcalloc(layout->columns.count, sizeof(*table->columns)), layout->columns.count,
                                  layout->separator, group->index, unit ? unit->scale : 0};
    for (size_t i = 0; i < table->count; i++)
        table->columns[i].action = PASS_OVER;
    plan_placing_columns(table->columns, group);
    plan_readings(table->columns, layout);
}

/* Returns the end of a cell that has no quotes and no blank at its end, or else NULL. */
static const char *end_of_text(const char *cell, char separator)
{
    const char *end = strchrnul(cell, separator);
    return *cell == '"' || *cell == '#' || (end > cell && (unsigned char)end[-1] <= ' ') ? NULL : end;
}

static const char *read_word(struct plain_column *column, const char *cell, char separator, struct log_row *row)
{
    const char *end = end_of_text(cell, separator);
    size_t size = end ? (size_t)(end - cell) : LONGEST_CELL;
    if (size >= LONGEST_CELL)
        return NULL;
    if (size != column->word_size || memcmp(cell, column->word, size) != 0) {
        *(char *)mempcpy(column->word, cell, size) = '\0';
        column->word_size = size;
        column->word_value = log_read_value(column->word, column->column, separator);
    }
    if (column->word_value.status != CELL_READ)
        return column->word_value.status == CELL_ABSENT && !column->has_substitute ? end : NULL;
    /* Either of two reasons sets a switch. */
    log_row_set(row, column->field, fmax(log_row_value(row, column->field), column->word_value.value));
    return end;
}

static const char *read_number(struct plain_column *column, const char *cell, char separator, struct log_row *row)
{
    double number;
    const char *end = number_read_digits(cell, &number);
    if (end > cell && *end != separator && *end)
        end = log_after_unit(end + (*end == ' '), column->scale.unit);
    if (!end || end == cell || (*end != separator && *end))
        return read_word(column, cell, separator, row);
    double value = number * column->scale.factor + column->scale.offset;
    log_row_set(row, column->field, value);
    return value >= column->scale.least && value <= column->scale.most ? end : NULL;
}

static const char *read_index(const char *cell, struct log_row *row)
{
    const char *end = cell;
    for (row->gpu.index = 0; *end >= '0' && *end <= '9' && end - cell < 3; end++)
        row->gpu.index = row->gpu.index * 10 + (*end - '0');
    return end > cell ? end : NULL;
}

static const char *copy_text(const struct plain_column *column, const char *cell, char separator, struct log_row *row)
{
    const char *end = end_of_text(cell, separator);
    char *text = (char *)&row->gpu + column->offset;
    if (!end || (size_t)(end - cell) >= column->size)
        return NULL;
    *(char *)mempcpy(text, cell, (size_t)(end - cell)) = '\0';
    /* These bytes start a terminal's codes, and the spaces that do not break. */
    return cell_is_absent(text) || strpbrk(text, "\x1B\xC2\xE2") ? NULL : end;
}

/* This is the text of a time that is not in the clock's known minute, after its date if that has a column. */
struct time_text {
    char text[2 * LONGEST_CELL];
    size_t size;
};

static const char *add_to_time(struct time_text *time, const char *cell, char separator)
{
    const char *end = end_of_text(cell, separator);
    if (!end || end - cell >= LONGEST_CELL || end <= cell)
        return NULL;
    if (time->size)
        time->text[time->size++] = ' ';
    *(char *)mempcpy(time->text + time->size, cell, (size_t)(end - cell)) = '\0';
    time->size += (size_t)(end - cell);
    return end;
}

static const char *read_time(struct time_text *time, const char *cell, char separator, const struct log_clock *clock,
                             struct log_row *row)
{
    const char *end = time->size ? NULL : log_read_in_known_minute(clock, cell, separator, &row->time);
    return end && (*end == separator || !*end) ? end : add_to_time(time, cell, separator);
}

const char *plain_table_read(struct plain_table *table, const char *line, struct log_clock *clock, struct log_row *row)
{
    struct time_text time;
    time.size = 0;
    const char *cell = NULL, separator = table->separator;
    row->gpu.index = table->index;
    for (struct plain_column *column = table->columns, *end = column + table->count; column < end; column++) {
        if (cell && *line++ != separator)
            return NULL;
        for (cell = line; *cell == ' '; cell++)
            continue;
        line = column->action == READ_NUMBER  ? read_number(column, cell, separator, row)
               : column->action == READ_TIME  ? read_time(&time, cell, separator, clock, row)
               : column->action == READ_INDEX ? read_index(cell, row)
               : column->action == READ_WORD  ? read_word(column, cell, separator, row)
               : column->action == READ_DATE  ? add_to_time(&time, cell, separator)
               : column->action == COPY_TEXT  ? copy_text(column, cell, separator, row)
                                              : end_of_text(cell, separator);
        if (!line || (separator == ' ' && line == cell))
            return NULL;
    }
    while (*line == ' ')
        line++;
    if (*line || !row->fields)
        return NULL;
    if (time.size)
        row->time = log_read_time(clock, time.text, table->unit_seconds).value;
    else if (!isnan(row->time))
        clock->last = row->time;
    return time.size && isnan(row->time) ? NULL : cell;
}

void plain_table_free(struct plain_table *table)
{
    free(table->columns);
    *table = (struct plain_table){0};
}
