#include "import/gpu_log/dcgmi/line.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static bool take_index(struct dcgmi_line *row, const char *digits, char separator)
{
    char *end;
    long index = isdigit((unsigned char)*digits) ? strtol(digits, &end, 10) : -1;
    if (index < 0 || index >= IMPORT_MOST_GPUS)
        return false;
    end += *end == '"';
    row->index = (int)index;
    row->values = end + (*end != '\0');
    return *end == separator || *end == '\t' || !*end;
}

/* Newer versions put each value under the start of its tag. A name may then have spaces, and a cell be empty. */
static bool split_by_position(struct cells *cells, const struct dcgmi_header *header, const struct dcgmi_line *row)
{
    const struct dcgmi_column *columns = header->columns.items;
    size_t length = strlen(row->start), count = header->columns.count;
    if (length < columns[count - 1].offset)
        return false;
    for (size_t i = 0, end = (size_t)(row->values - row->start); i < count; end = columns[i++].offset + 1)
        if (columns[i].offset <= end || strncmp(row->start + columns[i].offset - 2, "  ", 2) != 0)
            return false;
    char *copy = buffer_reserve(&cells->text, length + 1);
    memcpy(copy, row->start, length + 1);
    ARRAY_RESERVE(*cells, count);
    for (size_t i = count; i-- > 0;) {
        copy[columns[i].offset - 1] = '\0';
        cells->items[i] = text_trim(copy + columns[i].offset);
        if (strstr(cells->items[i], log_is_reading(columns[i].about.field) ? " " : "  "))
            return false;
    }
    cells->count = count;
    return true;
}

/* Where the values are not aligned, the words that are too many belong to the GPU's name. */
static void join_name(struct cells *cells, const struct dcgmi_header *header)
{
    size_t name = 0, surplus = cells->count - header->columns.count;
    while (name < header->columns.count && header->columns.items[name].about.field != LOG_NAME)
        name++;
    if (name == header->columns.count)
        return;
    for (size_t i = 1; i <= surplus; i++)
        cells->items[name + i][-1] = ' ';
    for (size_t i = name + 1; i < header->columns.count; i++)
        cells->items[i] = cells->items[i + surplus];
    cells->count = header->columns.count;
}

static void split_values(struct cells *cells, const struct dcgmi_header *header, const struct dcgmi_line *row)
{
    bool has_blanks = header->separator == ' ';
    if (has_blanks && split_by_position(cells, header, row))
        return;
    cells_split(cells, row->values, header->separator);
    while (cells->count > header->columns.count && !*cells->items[cells->count - 1])
        cells->count--;
    if (has_blanks && cells->count > header->columns.count)
        join_name(cells, header);
}

static bool has_odd_fraction(const char *cell, const struct log_column *column)
{
    const char *end = cell + strspn(cell, DIGITS);
    bool is_whole = column->dimension != DIMENSION_POWER && column->dimension != DIMENSION_AMOUNT &&
                    !(column->dimension == DIMENSION_PERCENT && column->unit->scale > 1);
    return is_whole && *end == '.' && isdigit((unsigned char)end[1 + strspn(end + 1, "0")]);
}

/* Returns true, to end a search. */
static bool take_values(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header)
{
    split_values(cells, header, row);
    row->fits = cells->count == header->columns.count;
    for (size_t i = 0; i < cells->count; i++) {
        const struct log_column *column = row->fits ? &header->columns.items[i].about : NULL;
        if (column && !log_is_reading(column->field))
            continue;
        bool is_number = isdigit((unsigned char)*cells->items[i]) || cell_is_absent(cells->items[i]);
        row->numbers += is_number;
        row->words += !is_number;
        if (column && !header->has_entities && has_odd_fraction(cells->items[i], column))
            row->has_odd_fraction = true;
    }
    return true;
}

/* Switches, links and CPUs have rows too, which are passed over like any other line. */
bool dcgmi_find_entity(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, const char *line,
                       char *from)
{
    for (char *name = from; (name = strstr(name, "GPU")); name++) {
        const char *rest = name + strlen("GPU");
        *row = (struct dcgmi_line){name};
        row->is_slice = *rest == '-' && (rest[1] == 'I' || text_starts_with(rest, "-CI"));
        rest = row->is_slice ? strchr(rest, 'I') + 1 : rest;
        while (*rest == ' ' || *rest == '\t' || *rest == header->separator)
            rest++;
        bool is_virtual = name > line && name[-1] == 'v' && (name - 1 == line || !isalpha((unsigned char)name[-2]));
        if (is_virtual || !take_index(row, rest, header->separator) || text_starts_with(row->values, "LINK"))
            continue;
        row->is_padded = *row->values == ' ';
        return take_values(row, cells, header);
    }
    return false;
}

/* The number ends under the end of the header's "GPU". A value starts or ends about where its tag does. */
static bool is_aligned(const struct dcgmi_line *row, const struct dcgmi_header *header)
{
    const struct dcgmi_column *first = header->columns.items;
    size_t blanks = strspn(row->values, " "), start = header->index_end + 1 + blanks;
    return start <= first->offset + strlen(first->about.name) &&
           start + strcspn(row->values + blanks, " ") >= first->offset;
}

static bool take_bare_index(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, char *start)
{
    *row = (struct dcgmi_line){start};
    if (!take_index(row, start, header->separator))
        return false;
    row->is_padded = strstr(start, "  ") != NULL;
    row->is_aligned = header->is_padded && row->is_padded && is_aligned(row, header);
    return take_values(row, cells, header);
}

bool dcgmi_find_bare_index(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, char *line)
{
    char *start = line + strlen(line);
    for (size_t i = 0; i <= header->columns.count; i++) {
        while (start > line && strchr(CELL_SEPARATORS, start[-1]))
            start--;
        while (start > line && start[-1] != header->separator && !isblank((unsigned char)start[-1]))
            start--;
    }
    return take_bare_index(row, cells, header, start);
}

bool dcgmi_take_first_word(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, char *line)
{
    return take_bare_index(row, cells, header, line + strspn(line, " "));
}
