/* The layout of CodeCarbon's rows. Its columns have changed with many of its versions. */
#pragma once

#include "import/cells.h"

enum codecarbon_column {
    COLUMN_TIMESTAMP,
    COLUMN_RUN_ID,
    COLUMN_TASK,
    COLUMN_DURATION,
    COLUMN_EMISSIONS,
    COLUMN_RAM_POWER,
    COLUMN_CPU_ENERGY, /* These four are in the order of enum codecarbon_part. */
    COLUMN_GPU_ENERGY,
    COLUMN_RAM_ENERGY,
    COLUMN_ENERGY,
    COLUMN_GPU_PERCENT,
    COLUMN_CPU_COUNT, /* From here on they describe the setup, which many rows share. */
    COLUMN_GPU_COUNT,
    COLUMN_PUE,
    COLUMN_PROJECT,
    COLUMN_VERSION,
    COLUMN_EXPERIMENT,
    COLUMN_COUNTRY,
    COLUMN_CPU_MODEL,
    COLUMN_GPU_MODEL,
    COLUMN_MODE,
    COLUMN_COUNT,
};

extern const char *const codecarbon_column_names[COLUMN_COUNT];

struct codecarbon_layout {
    size_t places[COLUMN_COUNT]; /* Places count from 1. An absent column has 0. */
    size_t width, filled_width;  /* These count the header's cells, with and without the empty ones at its end. */
    const char *odd_heading;     /* It names a unit that is not CodeCarbon's. It lasts as long as the cells. */
};

/* These two return false, and leave the layout undefined, if the cells are not of their kind. */
bool codecarbon_layout_of_header(struct codecarbon_layout *layout, const struct cells *cells);
/* Tells the columns of a row from its own cells. */
bool codecarbon_layout_of_row(struct codecarbon_layout *layout, const struct cells *cells, char separator);
/* Returns whether the row has the header's columns. */
bool codecarbon_layout_fits(const struct codecarbon_layout *layout, const struct cells *cells);
/* Gives "" for an absent column. */
const char *codecarbon_cell(const struct codecarbon_layout *layout, const struct cells *cells,
                            enum codecarbon_column column);
bool codecarbon_is_uuid(const char *cell);
