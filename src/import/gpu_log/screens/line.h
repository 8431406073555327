/* Finds the parts of nvidia-smi's table of GPUs in a line. They are known by their shapes, which every driver shares,
 * so anything may stand before them, and a log may hold only some lines of each screen. */
#pragma once

#include "import/cells.h"

enum screen_part_kind {
    SCREEN_NOTHING,
    SCREEN_TITLE,    /* It reads "| NVIDIA-SMI 550.54.15 Driver Version: ...". */
    SCREEN_GPU,      /* It reads "| 0 Tesla T4 On | 00000000:01:00.0 Off |". */
    SCREEN_READINGS, /* It reads "| N/A 55C P0 60W / 70W | 9000MiB / 15360MiB | 80%". */
};

enum screen_reading {
    SCREEN_TEMPERATURE,
    SCREEN_POWER,
    SCREEN_POWER_LIMIT,
    SCREEN_MEMORY_USED,
    SCREEN_MEMORY_TOTAL,
    SCREEN_UTILIZATION,
    SCREEN_READING_COUNT,
};

/* Its texts last until the next search. */
struct screen_part {
    enum screen_part_kind kind;
    char *start, *end; /* The part stands here in the line. */
    int index;
    const char *name, *bus_id; /* They are empty where the screen has none. */
    const char *readings[SCREEN_READING_COUNT];
    bool is_lost; /* The driver cannot reach the GPU of these readings. */
    struct cells words[3];
    struct buffer joined_name;
};

/* Finds the first part in `text`, which it changes only while it looks. Returns whether there is one. */
bool screen_find_part(struct screen_part *part, char *text);
void screen_part_free(struct screen_part *part);
/*
 * Returns where nvidia-smi's date, "Tue Mar 17 09:00:00 2026", stands at the end of the first `length` bytes, or NULL.
 */
char *screen_find_date(char *line, size_t length);
