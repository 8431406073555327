/* Reads one of CodeCarbon's files line by line, and notes where rows are lost. */
#include "base/text.h"
#include "import/codecarbon/detect.h"
#include "import/codecarbon/row.h"

#include <ctype.h>
#include <string.h>

#define MAX_LINES_OF_A_ROW 20

/* `id` is that of the one row that is lost, or NULL. Damage that goes on in the next line counts once. */
static void note_loss(struct codecarbon_reader *reader, const char *what, const char *id)
{
    struct codecarbon_results *results = reader->results;
    long line = line_reader_number(reader->file->lines);
    if (reader->last_loss && line <= reader->last_loss + 1 &&
        results->losses.items[results->losses.count - 1].rows_above == reader->rows) {
        struct codecarbon_loss *last = &results->losses.items[results->losses.count - 1];
        free(last->id);
        last->id = NULL;
    } else {
        *ARRAY_PUSH(results->losses) =
            (struct codecarbon_loss){xformat("%s %s at line %ld", reader->file->name, what, line),
                                     id ? xstrdup(id) : NULL, xstrdup(reader->file->path), reader->rows};
    }
    reader->last_loss = line;
}

static void note_cut_row(struct codecarbon_reader *reader)
{
    const char *id = codecarbon_cell(&reader->last, &reader->cells, COLUMN_RUN_ID);
    note_loss(reader, "is cut off", codecarbon_is_uuid(id) && !reader->last.places[COLUMN_TASK] ? id : NULL);
}

/*
 * Returns whether a line that stops early starts as a row does. A shell's prompt or a last note has no line ending
 * either.
 */
static bool starts_like_a_row(const struct codecarbon_reader *reader)
{
    const size_t *places = reader->last.places;
    const char *first = reader->cells.count ? reader->cells.items[0] : "";
    bool starts_with_name = places[COLUMN_TASK] == 1 || places[COLUMN_PROJECT] == 1 || places[COLUMN_RUN_ID] == 1;
    return isdigit((unsigned char)*first) || (starts_with_name && *first) ||
           isdigit((unsigned char)*codecarbon_cell(&reader->last, &reader->cells, COLUMN_TIMESTAMP));
}

/*
 * Returns whether a line that is no row as a whole has a row's time or id. Any other is a note, or the job's own
 * output.
 */
static bool looks_like_a_row(const struct codecarbon_reader *reader)
{
    struct log_clock clock = {0};
    const char *time = codecarbon_cell(&reader->header, &reader->cells, COLUMN_TIMESTAMP);
    ARRAY_EACH (cell, reader->cells)
        if (codecarbon_is_uuid(*cell))
            return true;
    bool has_time = strchr(time, ':') && log_read_time(&clock, time, 0).status != CELL_BAD;
    return has_time || cells_numeric(&reader->cells) > 2;
}

/*
 * Returns whether the cells that a short row lacks are none that are read. A cut may have shortened its last cell too.
 */
static bool lacks_only_its_end(const struct codecarbon_reader *reader, bool may_be_cut)
{
    for (enum codecarbon_column column = 0; column < COLUMN_COUNT; column++)
        if (reader->header.places[column] + may_be_cut > reader->cells.count)
            return false;
    return cells_filled(&reader->cells) <= reader->header.width;
}

static int read_cells(struct codecarbon_reader *reader, struct error *err)
{
    const struct codecarbon_layout *header = &reader->header;
    struct codecarbon_layout own;
    bool may_be_cut =
        !line_reader_line_was_ended(reader->file->lines) && reader->cells.count < reader->last.filled_width;
    if (!header->width || !codecarbon_layout_fits(header, &reader->cells)) {
        if (codecarbon_layout_of_row(&own, &reader->cells, reader->separator) &&
            !(may_be_cut && !own.places[COLUMN_PUE]))
            return codecarbon_add_row(reader, &own, err);
        if (!header->width || !lacks_only_its_end(reader, may_be_cut)) {
            if (may_be_cut && (starts_like_a_row(reader) || looks_like_a_row(reader)))
                note_cut_row(reader);
            if (may_be_cut || !looks_like_a_row(reader))
                return 0;
            return error_set(err,
                             "%s, line %ld: the row has %zu cells, which fit neither %s nor any version of "
                             "CodeCarbon",
                             reader->file->name, line_reader_number(reader->file->lines), reader->cells.count,
                             header->width ? "the header" : "the rows above it");
        }
    }
    return codecarbon_is_of_a_run(reader, header) ? codecarbon_add_row(reader, header, err) : 0;
}

static int use_header(struct codecarbon_reader *reader, const struct codecarbon_layout *header, char separator,
                      struct error *err)
{
    long line = line_reader_number(reader->file->lines);
    reader->header = reader->last = *header;
    reader->separator = separator;
    if (header->odd_heading)
        return error_set(err,
                         "%s, line %ld: the column '%.*s' is not in CodeCarbon's units, which are s, W, kWh and kg",
                         reader->file->name, line, TEXT_AT_MOST(60, header->odd_heading));
    if (!header->places[COLUMN_DURATION])
        return error_set(err, "%s, line %ld: CodeCarbon's column 'duration' is missing", reader->file->name, line);
    return 0;
}

static int read_line(struct codecarbon_reader *reader, const char *line, struct error *err)
{
    if (line_reader_line_follows_zeros(reader->file->lines)) {
        note_loss(reader, "has zero bytes in place of text", NULL);
        if (!codecarbon_separator_of_row(&reader->cells, line))
            return 0;
    }
    /* Files that were joined have a header each. */
    struct codecarbon_layout header;
    char separator = codecarbon_read_header(&header, &reader->cells, line);
    if (separator)
        return use_header(reader, &header, separator, err);
    if (!reader->separator && !(reader->separator = codecarbon_separator_of_row(&reader->cells, line)))
        return 0;
    cells_split(&reader->cells, line, reader->separator);
    return line[strspn(line, " \t")] == '#' ? 0 : read_cells(reader, err);
}

/* A quoted cell may hold line breaks, which become spaces. */
static int next_line(struct codecarbon_reader *reader, char **line, struct error *err)
{
    struct buffer *joined = &reader->joined_lines;
    int status = line_reader_next(reader->file->lines, line, err);
    if (status <= 0 || !reader->separator || !cells_end_within_quotes(*line, reader->separator))
        return status;
    long first = line_reader_number(reader->file->lines);
    buffer_truncate(joined, 0);
    buffer_add(joined, *line);
    for (int i = 0; i < MAX_LINES_OF_A_ROW && cells_end_within_quotes(joined->data, reader->separator); i++) {
        if ((status = line_reader_next(reader->file->lines, line, err)) <= 0)
            break;
        buffer_printf(joined, " %s", *line);
    }
    *line = joined->data;
    if (status >= 0 && line_reader_number(reader->file->lines) > first &&
        cells_end_within_quotes(*line, reader->separator))
        return error_set(err, "%s, line %ld: a quote is never closed", reader->file->name, first);
    return status < 0 ? -1 : 1;
}

int codecarbon_read(struct codecarbon_results *results, struct import_file *file, struct error *err)
{
    struct codecarbon_reader reader = {results, file};
    char *line;
    int status;
    while ((status = next_line(&reader, &line, err)) > 0 && (status = read_line(&reader, line, err)) == 0)
        continue;
    if (status == 0)
        status = codecarbon_read_waiting_times(&reader, err);
    if (status == 0 && !reader.rows)
        status = error_set(err, "%s has CodeCarbon's header, but no whole row", file->name);
    if (line_reader_was_truncated(file->lines))
        note_loss(&reader, "is cut off", NULL);
    cells_free(&reader.cells);
    free(reader.waiting.items);
    buffer_free(&reader.setup_key);
    text_index_free(&reader.setup_places);
    buffer_free(&reader.joined_lines);
    return status;
}
