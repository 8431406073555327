/* A log's rows, as times, names and numbers, and what the readers of its forms share to get them. */
#pragma once

#include "import/gpu_log/date_lines.h"
#include "import/gpu_log/fields.h"
#include "import/gpu_log/times_above.h"
#include "import/import.h"
#include "import/parse_errors.h"
#include "import/times.h"

#include <math.h>
#include <stdint.h>

/* This is what a row says about its GPU. Texts are empty, and the index is -1, where it says nothing. */
struct log_identity {
    int index;
    char uuid[64], bus_id[32], name[96], host[72];
};

/* A row holds the readings of one GPU at one time. */
struct log_row {
    long line;
    bool follows_header; /* A header, or a line that a loop prints each time, came right before it. */
    double time;         /* It is NAN if the row has no time. */
    double date_above;   /* This is the time on the last line that held nothing else, or NAN. */
    long date_line;
    struct log_identity gpu;
    uint64_t fields; /* It has a bit for each of `values` that is set. */
    double values[LOG_FIELD_COUNT];
};
_Static_assert(LOG_FIELD_COUNT <= 64, "each field needs a bit");

static inline double log_row_value(const struct log_row *row, enum log_field field)
{
    return row->fields >> field & 1 ? row->values[field] : NAN;
}

static inline void log_row_set(struct log_row *row, enum log_field field, double value)
{
    row->fields |= (uint64_t)1 << field;
    row->values[field] = value;
}

/* Empties the row, which log_rows_next does before it asks a form for one. */
void log_row_clear(struct log_row *row);

/* Sets the reasons for throttling from their mask, if the row has that. */
void log_row_expand_mask(struct log_row *row);

struct log_rows;

/* Takes the row that the form has just filled, or refuses it. */
typedef bool log_row_taker(void *context);

/* A form is one way in which a program writes a log. */
struct log_form {
    const char *source;  /* The report calls the file this. */
    const char *program; /* This program took the readings. */
    /* This is the program's time between samples, or 0 if a log without times needs --interval. */
    double default_interval;
    bool is_of_one_chip; /* Its one GPU shares a chip and the memory with the CPUs. */
    /* Looks for positive signs. Of several forms that own a file, the one with the most rows in its head reads it. */
    bool (*owns)(const struct import_file *file);
    size_t state_size; /* `rows->state` starts as so many zero bytes. */
    /* Fills the row. Returns 1, 0 at the end, or -1. */
    int (*next)(struct log_rows *rows, struct log_row *row, struct error *err);
    /*
     * This may be NULL. It reads on while rows are written just as the last one, and `take` wants them. Only their
     * times, GPUs and values are set. Returns how many were taken.
     */
    long (*offer_more)(struct log_rows *rows, struct log_row *row, log_row_taker *take, void *context);
    /* These two may be NULL. The first adds warnings once all rows are read, and the second frees what the state holds.
     */
    void (*warn)(const struct log_rows *rows, struct run *run, const char *name);
    void (*close)(struct log_rows *rows);
};

struct log_rows {
    const struct log_form *form;
    void *state;
    const struct import_file *file;
    const char *source;      /* This is the form's, unless its reader finds a more exact one. */
    double default_interval; /* The same holds for this. */
    bool has_second_index;   /* Another column than the one that is read could tell the GPUs apart. */
    bool shows_no_loop;      /* The samples are too few to show that they were taken at an interval. */
    long line;               /* This line was read last. */
    long count;              /* So many rows were given so far. */
    /* A field that is the power of a part of the machine has its meter here, as the static text "SENSOR/NAME". */
    const char *meters[LOG_FIELD_COUNT];

    struct log_clock clock;      /* It reads the rows' own times. */
    struct log_clock date_clock; /* It reads the lines that hold only a time. */
    enum date_style date_style;
    double date_above;
    long date_line;
    struct times_above times_above;

    struct parse_error skipped; /* These lines are rows, but cannot be used. A job's own output does not count. */
    /* These rows lack their end or start, at the end of the file or beside zero bytes. */
    struct parse_error cut_off;
    struct parse_error zeros;
    struct parse_error bad_cells[LOG_FIELD_COUNT];
    long good_cells[LOG_FIELD_COUNT];
    /* It has a bit for each field whose values, as the end of the log shows, were no readings. */
    uint64_t withdrawn_fields;
};

void log_rows_open(struct log_rows *rows, const struct log_form *form, const struct import_file *file);
/* Returns 1, 0 at the end, or -1. A row gets the current line and the date above it, unless the form sets `line`. */
int log_rows_next(struct log_rows *rows, struct log_row *row, struct error *err);
/* Offers the rows that are like `row`, which is the last that was read, in its place. */
void log_rows_offer_more(struct log_rows *rows, struct log_row *row, log_row_taker *take, void *context);
void log_rows_close(struct log_rows *rows);

/* The rest is for the forms. */

/* Gives the next line, without a terminal's escape codes. Returns 1, 0 at the end, or -1. */
int log_rows_next_line(struct log_rows *rows, char **line, struct error *err);
/* Gives lines to `take_line`, which returns 1 for a row, 0 for another line, or -1. Returns the same, with 0 at the
 * end. */
int log_rows_find_row(struct log_rows *rows, struct log_row *row,
                      int (*take_line)(struct log_rows *rows, struct log_row *row, char *line, struct error *err),
                      struct error *err);
/* Sets `line` and notes zero bytes, for a form that takes text from the file's reader itself. */
void log_rows_note_place(struct log_rows *rows);
/* Takes note of a line that is no row. If it holds only a time, as `date` in a loop writes it, that becomes
 * `date_above`, and this returns true. Rows without times take theirs from it, where each sample has one. */
bool log_rows_note_other_line(struct log_rows *rows, const char *line);
/* Reads a cell into the row. A bad one is noted and left out. Returns -1 if it is ambiguous, and otherwise 0. */
int log_rows_read_cell(struct log_rows *rows, struct log_row *row, const char *cell, const struct log_column *column,
                       char separator, struct error *err);
/* Sets an error that quotes `cell` and names the current line. Returns -1. */
int log_rows_refuse_cell(const struct log_rows *rows, const char *cell, const char *problem, struct error *err);
