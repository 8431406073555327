/* Makes a row of figures from the cells of a line. */
#pragma once

#include "base/text_index.h"
#include "import/codecarbon/codecarbon.h"
#include "import/codecarbon/columns.h"
#include "import/times.h"

/* A later row may show whether the day or the month comes first. */
struct codecarbon_waiting_time {
    size_t row;
    long line;
    char text[48];
};

struct codecarbon_reader {
    struct codecarbon_results *results;
    const struct import_file *file;
    struct cells cells;
    struct codecarbon_layout header; /* Its width is 0 until there is a header. */
    struct codecarbon_layout last;   /* This is the last row's layout, with its width, or else the header's. */
    char separator;
    struct log_clock clock;
    ARRAY(struct codecarbon_waiting_time) waiting;
    struct buffer setup_key, joined_lines;
    struct text_index setup_places; /* This finds one of the file's setups by its cells. */
    unsigned rows;
    long last_loss; /* The last loss was on this line. It is 0 if there was none. */
};

/*
 * Returns whether the reader's cells are a run's. A spreadsheet's row of sums or means has figures, but no time or id.
 */
bool codecarbon_is_of_a_run(const struct codecarbon_reader *reader, const struct codecarbon_layout *layout);
/* Adds the reader's cells to its results. */
int codecarbon_add_row(struct codecarbon_reader *reader, const struct codecarbon_layout *layout, struct error *err);
/* Reads the times whose order of day and month was open. Call it after the last row. */
int codecarbon_read_waiting_times(struct codecarbon_reader *reader, struct error *err);
