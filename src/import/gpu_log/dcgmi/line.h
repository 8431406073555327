/* Finds what may be a row of dcgmi dmon in a line, and splits its values. */
#pragma once

#include "import/cells.h"
#include "import/gpu_log/dcgmi/header.h"

struct dcgmi_line {
    char *start; /* The row names its GPU here. */
    const char *values;
    int index;
    bool is_slice;
    bool is_padded;        /* Several blanks stand between its values, as dcgmi writes them. */
    bool is_aligned;       /* Its first value stands under the first tag. */
    bool fits;             /* It has a cell for each column. */
    size_t numbers, words; /* These count its readings, or all its cells if it does not fit. */
    bool has_odd_fraction; /* It has a fraction in a field that DCGM gives in whole numbers. */
};

/* These fill `cells`, and return false if they find no GPU. The first finds the next "GPU 3" in `line` from `from`. */
bool dcgmi_find_entity(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, const char *line,
                       char *from);
/* Finds a number alone, which as many words follow as the header has tags. */
bool dcgmi_find_bare_index(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, char *line);
/* Takes the line's first word for that number, whatever follows it. */
bool dcgmi_take_first_word(struct dcgmi_line *row, struct cells *cells, const struct dcgmi_header *header, char *line);
