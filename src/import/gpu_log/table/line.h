/* Tells what one line is to a table with known columns: a row, a broken row, or something else. */
#pragma once

#include "import/gpu_log/table/layout.h"
#include "import/times.h"

/* This says what stands before a row's cells. */
enum row_start {
    START_NOTHING,
    START_TIME,         /* `ts` or `date` has added a time that is no column. */
    START_TIME_COLUMN,  /* The first column is a time, and has no separator after it. */
    START_LABEL,        /* srun --label or pdsh has added the task or host that wrote the row. */
    START_OTHER_OUTPUT, /* A job wrote something without ending its line. */
    START_COUNT,
};

/* Each kind is more like a row than the one before. */
enum line_kind {
    LINE_OTHER,
    LINE_BROKEN_ROW,
    LINE_AMBIGUOUS_ROW,
    LINE_ROW,
};

/* A zeroed struct is the start. */
struct table_line {
    struct cells cells;   /* A row has one for each column. */
    enum row_start start; /* This is the last row's start, which is tried first. */
    size_t start_size;    /* The label or the other output has this length. */
    double time;          /* This is the row's time, or NAN. */
    int highest_index;    /* It is the highest in the rows that had no other output before them. */
    bool has_enough_cells;
    const char *cell, *problem; /* These say why a line with enough cells is no row. */
    char joined_time[96];
};

/* Only a row moves the clock. */
enum line_kind table_line_read(struct table_line *read, const char *line, const struct log_layout *layout,
                               struct log_clock *clock);
/* Reads a line that has every cell but the first, which is the time. */
bool table_line_read_without_time(struct table_line *read, const char *line, const struct log_layout *layout);
bool table_is_blank(const char *line);
bool table_is_comment(const char *line);
/* Returns what follows a label such as "node7: " or a logger's level, or else the line. */
const char *table_after_label(const char *line);
/* Gives the index in a cell such as "1", "GPU 1" or "cuda:1", or -1. */
int table_cell_index(const char *cell);
bool table_cell_is_uuid(const char *cell);
/* Splits a line whose separator is unknown. Returns how many cells are numbers, with or without a unit. */
size_t table_split_at_best(struct cells *cells, const char *line);
