/* The form of dcgmi dmon: a header of short tags, and a row for each entity. */
#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/dcgmi/line.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/line_start.h"
#include "model/names.h"

#include <string.h>

/* A job's unended line may name GPUs before the row does. */
#define MAX_ENTITIES_TRIED 8

struct dcgmi {
    bool has_started;
    struct dcgmi_header header;
    bool has_aligned_rows; /* It is set only where the rows have no entities. */
    struct cells cells;
    struct log_line_starts starts;
    struct parse_error slices;

    /* These describe the rows so far, and tell the next from a job's own lines. */
    size_t last_cell_size;
    bool is_padded;
    bool has_gpu[IMPORT_MOST_GPUS];
    size_t gpus, rows_since_header;
};

enum line_kind {
    OTHER_LINE,
    BROKEN_ROW,
    ROW,
};

static bool owns(const struct import_file *file)
{
    struct dcgmi_header header = {0};
    bool is_found = dcgmi_find_first_header(&header, file);
    free(header.columns.items);
    return is_found;
}

/* DCGM marks an unknown value with a number just below 2^31 or 2^63, or just above 2^47. Some versions print it. */
static bool is_blank_value(const char *cell, const struct log_column *column)
{
    if (strnlen(cell, 10) < 10)
        return false;
    return text_starts_with(cell, "140737488355") || text_starts_with(cell, "92233720368") ||
           (column->dimension != DIMENSION_AMOUNT &&
            (text_starts_with(cell, "21474836") || text_starts_with(cell, "92233720")));
}

static void copy_identity(struct log_identity *gpu, enum log_field field, const char *cell)
{
    /* An unknown text reads like <<<NOT_SUPPORTED>>>. */
    if (*cell == '<' || cell_is_absent(cell))
        return;
    if (field == LOG_NAME)
        text_copy(gpu->name, sizeof(gpu->name), cell);
    else if (field == LOG_UUID)
        text_copy(gpu->uuid, sizeof(gpu->uuid), cell);
    else
        text_copy(gpu->bus_id, sizeof(gpu->bus_id), cell);
}

static int read_values(struct log_rows *rows, struct log_row *row, struct error *err)
{
    const struct dcgmi *dcgmi = rows->state;
    int ranks[LOG_FIELD_COUNT];
    for (size_t i = 0; i < dcgmi->cells.count; i++) {
        const struct log_column *column = &dcgmi->header.columns.items[i].about;
        const char *cell = dcgmi->cells.items[i];
        if (column->field < LOG_FIRST_READING)
            copy_identity(&row->gpu, column->field, cell);
        if (!log_is_reading(column->field) || is_blank_value(cell, column) ||
            (!isnan(log_row_value(row, column->field)) && ranks[column->field] <= column->rank))
            continue;
        ranks[column->field] = column->rank;
        if (log_rows_read_cell(rows, row, cell, column, dcgmi->header.separator, err) < 0)
            return -1;
    }
    return 1;
}

/* dcgmi ends every line, but editors may not. */
static bool is_cut_off(const struct log_rows *rows, const char *line)
{
    const struct dcgmi *dcgmi = rows->state;
    if (line_reader_line_was_ended(rows->file->lines))
        return false;
    if (dcgmi->cells.count != dcgmi->header.columns.count)
        return true;
    const char *last = dcgmi->cells.items[dcgmi->cells.count - 1];
    return !(*last && text_ends_with(line, " ")) && strlen(last) < dcgmi->last_cell_size;
}

static bool has_values(const struct dcgmi_line *found)
{
    return found->fits ? found->numbers > 2 * found->words : !found->words;
}

static bool starts_as_of_a_script(const struct log_rows *rows, const char *line, const struct dcgmi_line *found)
{
    char first = *found->start;
    *found->start = '\0';
    bool is_of_a_script = log_line_start_is_of_a_script(rows, line);
    *found->start = first;
    return is_of_a_script;
}

/* The job's own lines may name a GPU too, but go on with words, or are not spaced as the rows are. */
static enum line_kind judge_entity(const struct log_rows *rows, const char *line, const struct dcgmi_line *found)
{
    const struct dcgmi *dcgmi = rows->state;
    bool is_like_rows = dcgmi->has_gpu[found->index] && found->is_padded == dcgmi->is_padded;
    bool is_first = found->start == line, is_set_apart = found->is_padded || dcgmi->header.separator != ' ';
    if (has_values(found) && !found->fits)
        return found->is_padded || (is_first && dcgmi->cells.count) ? BROKEN_ROW : OTHER_LINE;
    if (has_values(found))
        return found->is_padded || is_first || is_like_rows ||
                       (!dcgmi->is_padded && starts_as_of_a_script(rows, line, found))
                   ? ROW
                   : OTHER_LINE;
    /* A GPU may fail from its first row on, so a line that is aligned with the header needs no row before it. */
    if (!is_like_rows && !(found->is_padded && found->fits && dcgmi->header.is_padded))
        return OTHER_LINE;
    if (found->fits && found->numbers && (is_set_apart || found->numbers >= found->words))
        return ROW;
    return (found->is_padded || (found->fits && is_set_apart)) && starts_as_of_a_script(rows, line, found) ? BROKEN_ROW
                                                                                                           : OTHER_LINE;
}

static enum line_kind find_row_of_entity(struct log_rows *rows, char *line, struct dcgmi_line *found)
{
    struct dcgmi *dcgmi = rows->state;
    char *from = line;
    for (int i = 0; i < MAX_ENTITIES_TRIED && dcgmi_find_entity(found, &dcgmi->cells, &dcgmi->header, line, from);
         i++) {
        enum line_kind kind = judge_entity(rows, line, found);
        from = found->start + 1;
        if (kind == ROW || (kind == BROKEN_ROW && !strstr(from, "GPU ")))
            return kind;
    }
    return OTHER_LINE;
}

/* A job's own lines may be numbers alone too, so only its spacing and its kinds of numbers show such a row. */
static enum line_kind find_row_of_bare_index(struct log_rows *rows, char *line, struct dcgmi_line *found)
{
    struct dcgmi *dcgmi = rows->state;
    const struct dcgmi_header *header = &dcgmi->header;
    if (dcgmi_find_bare_index(found, &dcgmi->cells, header, line) && found->fits && !found->has_odd_fraction &&
        (found->is_aligned ? found->numbers
                           : has_values(found) && !dcgmi->has_aligned_rows &&
                                 (found->is_padded || !header->is_padded) && starts_as_of_a_script(rows, line, found)))
        return ROW;
    return dcgmi_take_first_word(found, &dcgmi->cells, header, line) && dcgmi->has_gpu[found->index] &&
                   found->is_aligned && !found->has_odd_fraction && dcgmi->cells.count <= header->columns.count
               ? BROKEN_ROW
               : OTHER_LINE;
}

/* dcgmi gives the same GPUs in each turn, so only a new header can bring another. */
static bool is_stray(const struct dcgmi *dcgmi, const struct dcgmi_line *found)
{
    return !dcgmi->header.has_entities && !dcgmi->has_gpu[found->index] && dcgmi->rows_since_header > dcgmi->gpus;
}

static void note_broken_row(struct log_rows *rows, const struct dcgmi_line *found)
{
    const struct dcgmi *dcgmi = rows->state;
    size_t count = dcgmi->cells.count;
    if (found->fits)
        parse_error_note(&rows->skipped, rows->line, "it has words in place of its readings");
    else
        parse_error_note(&rows->skipped, rows->line, "it has %zu value%s, but the header names %zu", count,
                         PLURAL(count), dcgmi->header.columns.count);
}

static void remember_row(struct dcgmi *dcgmi, const struct dcgmi_line *found)
{
    dcgmi->last_cell_size = strlen(dcgmi->cells.items[dcgmi->cells.count - 1]);
    dcgmi->is_padded = found->is_padded;
    dcgmi->gpus += !dcgmi->has_gpu[found->index];
    dcgmi->has_gpu[found->index] = true;
    dcgmi->rows_since_header++;
}

static void take_other_line(struct log_rows *rows, const char *line)
{
    struct dcgmi *dcgmi = rows->state;
    if (dcgmi_read_header(&dcgmi->header, line))
        dcgmi->rows_since_header = 0;
    else
        log_rows_note_other_line(rows, line);
}

/* Returns 1 for a row, 0 for another line, or -1. */
static int take_line(struct log_rows *rows, struct log_row *row, char *line, struct error *err)
{
    struct dcgmi *dcgmi = rows->state;
    struct dcgmi_line found;
    enum line_kind kind = dcgmi->header.has_entities ? find_row_of_entity(rows, line, &found)
                                                     : find_row_of_bare_index(rows, line, &found);
    if (kind == OTHER_LINE) {
        take_other_line(rows, line);
    } else if (found.is_slice) {
        parse_error_note(&dcgmi->slices, rows->line, "a slice is a part of a GPU, whose own row includes it");
    } else if (is_cut_off(rows, line)) {
        parse_error_note(&rows->cut_off, rows->line, "it seems cut off");
    } else if (kind == BROKEN_ROW) {
        note_broken_row(rows, &found);
    } else if (is_stray(dcgmi, &found)) {
        parse_error_note(&rows->skipped, rows->line, "the turns before it have no GPU %d", found.index);
    } else {
        *found.start = '\0';
        row->gpu.index = found.index;
        remember_row(dcgmi, &found);
        return log_read_line_start(rows, &dcgmi->starts, line, row, err) < 0 ? -1 : read_values(rows, row, err);
    }
    return 0;
}

static int finish(const struct log_rows *rows, struct error *err)
{
    const struct dcgmi *dcgmi = rows->state;
    if (!rows->count && dcgmi->slices.count) {
        error_set(err, "%s has rows only for MIG slices, and does not say of which GPUs", rows->file->name);
        return error_advise(err, 0, "Log the GPU too, as in dcgmi dmon -i 0,i:0,i:1.");
    }
    if (!rows->count && !dcgmi->header.readings) {
        error_set(err, "%s is a log of dcgmi dmon, but has no field that a report uses", rows->file->name);
        return error_advise(err, 0, "dcgmi dmon -e 203,252,155,156 logs use, memory, power and energy.");
    }
    return log_check_line_starts(rows, &dcgmi->starts, err);
}

static void start(struct dcgmi *dcgmi, const struct import_file *file)
{
    dcgmi->has_started = true;
    /* A log that was cut with tail has rows above its first header. */
    dcgmi_find_first_header(&dcgmi->header, file);
    if (dcgmi->header.has_entities || !dcgmi->header.is_padded)
        return;
    struct line_reader *lines = line_reader_open_text(file->head);
    struct dcgmi_line found;
    for (char *line; !dcgmi->has_aligned_rows && line_reader_next(lines, &line, &(struct error){0}) > 0;)
        dcgmi->has_aligned_rows = dcgmi_find_bare_index(&found, &dcgmi->cells, &dcgmi->header, line) && found.fits &&
                                  found.is_aligned && has_values(&found) && !found.has_odd_fraction;
    line_reader_close(lines);
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct dcgmi *dcgmi = rows->state;
    if (!dcgmi->has_started)
        start(dcgmi, rows->file);
    int status = log_rows_find_row(rows, row, take_line, err);
    return status ? status : finish(rows, err);
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    const struct dcgmi *dcgmi = rows->state;
    parse_error_warn(&dcgmi->slices, run, name, "row of a MIG slice is left out", "rows of MIG slices are left out");
}

static void close_dcgmi(struct log_rows *rows)
{
    struct dcgmi *dcgmi = rows->state;
    free(dcgmi->header.columns.items);
    cells_free(&dcgmi->cells);
}

const struct log_form log_dcgmi_form = {
    .source = SOURCE_DCGMI_LOG,
    .program = "dcgmi",
    .default_interval = 1,
    .owns = owns,
    .state_size = sizeof(struct dcgmi),
    .next = next,
    .warn = warn,
    .close = close_dcgmi,
};
