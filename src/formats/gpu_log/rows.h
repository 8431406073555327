/* A log's rows, as times, names and numbers. */
#pragma once

#include "formats/gpu_log/table.h"
#include "formats/gpu_log/times.h"

/* What a row says about its GPU. Texts are empty, and the index is -1, where it says nothing. */
struct log_identity {
    int index;
    char uuid[64], bus_id[32], name[96], host[72];
};

struct log_row {
    long line;
    bool follows_header;
    double time; /* NAN in a log without times. */
    struct log_identity gpu;
    double values[LOG_FIELD_COUNT]; /* NAN where it has none. */
};

struct log_rows {
    struct log_table table;
    struct log_clock clock;
    struct flaw bad_cells[LOG_FIELD_COUNT];
    long good_cells[LOG_FIELD_COUNT];
};

/* Returns 1, 0 at the end, or -1. */
int log_rows_next(struct log_rows *rows, struct log_row *row, struct error *err);
