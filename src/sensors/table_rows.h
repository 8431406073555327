/* The named rows of a kernel table, such as disks or interfaces, each with the series that it feeds. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

#define ROW_NAME_SIZE 40

struct row {
    char name[ROW_NAME_SIZE];
    bool counted;   /* It is false for a row that repeats the traffic of others. */
    bool is_listed; /* The row was in the latest reading of the table. */
    int series[3];
};

struct rows {
    ARRAY(struct row) all;
    size_t next; /* Tables keep their order, so the search starts after the last match. */
};

/* Call this before each reading. Where containers come and go for weeks, the rows that have left the table make way. */
void rows_start_reading(struct rows *rows);
/* Finds or adds a row. Returns NULL while there are too many. */
struct row *rows_get(struct rows *rows, const char *name, bool *is_new);
void rows_free(struct rows *rows);
