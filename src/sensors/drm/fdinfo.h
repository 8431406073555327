/* One client's use of a GPU, as in /proc/PID/fdinfo/FD. The kernel's drm-usage-stats document gives the format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_ENGINES 12
#define ENGINE_NAME_SIZE 24

struct engine {
    char name[ENGINE_NAME_SIZE];
    uint64_t busy;    /* In nanoseconds, or in cycles where there is `elapsed`. */
    uint64_t elapsed; /* Cycles, or 0. */
    uint64_t capacity;
};

struct fdinfo {
    uint64_t client;
    double card_bytes, system_bytes; /* Both NAN if the kernel does not show memory. */
    struct engine engines[MAX_ENGINES];
    size_t engine_count;
};

/* False if the text has no statistics, as on older kernels. */
bool fdinfo_parse(const char *text, struct fdinfo *info);
/* NULL if it has none of that name. */
const struct engine *fdinfo_engine(const struct fdinfo *info, const char *name);
