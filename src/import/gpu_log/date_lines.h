/* Lines that hold only a time, as `date` in a loop writes them above each sample. */
#pragma once

#include "import/import.h"
#include "import/times.h"

/* A job may write such lines too, so only one style counts in a log. Earlier styles leave less doubt. */
enum date_style {
    DATE_STYLE_UNKNOWN,
    DATE_WITH_ZONE,
    DATE_WITHOUT_ZONE,
    DATE_WITHOUT_YEAR,
    DATE_TIME_OF_DAY,
    DATE_LABELLED_TIME_OF_DAY,
    DATE_STYLE_COUNT,
};

/* Gives the time on a line that holds nothing else, or NAN. The first such line sets `style`, from the file's head. */
double date_line_read(struct log_clock *clock, enum date_style *style, const struct import_file *file,
                      const char *line);
