/* The header and the rows of nvidia-smi pmon. */
#pragma once

#include "import/gpu_log/fields.h"

#include <stddef.h>

#define PMON_MOST_COLUMNS 24
#define PMON_MOST_GPUS 1000
#define PMON_NO_PROCESS (-1L)

/* A zeroed struct is no header. */
struct pmon_layout {
    int time_words;     /* So many columns before the GPU's hold the time, from 0 to 2. */
    bool has_day_alone; /* pmon -o D gives it, and it does not place a row. */
    size_t count;
    struct log_column columns[PMON_MOST_COLUMNS]; /* These stand between the type and the command. */
};

struct pmon_line {
    int gpu; /* It is -1 where other text has run into it. */
    long pid;
    char type;        /* This is the type's first letter. */
    const char *time; /* pmon's own time starts here. It is NULL if there is none. */
    size_t count;     /* It is less than the layout's count where the line is broken. */
    char cells[PMON_MOST_COLUMNS][16];
    bool has_number[PMON_MOST_COLUMNS];
    size_t start_size; /* So many bytes stand before the GPU, or before a day alone. */
    bool has_command;
};

/* This test is quick, and takes a text of any length. */
bool pmon_may_have_header(const char *text);
/* Replaces the layout if `line` is pmon's header. */
bool pmon_read_header(struct pmon_layout *layout, const char *line);
/* A row is known by its GPU, process and type. Anything may stand before them. */
bool pmon_read_line(struct pmon_line *row, const struct pmon_layout *layout, const char *line);
