/* One client's use of a GPU, as in /proc/PID/fdinfo/FD. The kernel's drm-usage-stats document gives the format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_ENGINES 12
#define ENGINE_NAME_SIZE 24

struct engine {
    char name[ENGINE_NAME_SIZE];
    uint64_t busy;    /* It counts nanoseconds, or cycles where `elapsed` is not 0. */
    uint64_t elapsed; /* It counts cycles, and stays 0 if the driver shows none. */
    uint64_t capacity;
};

struct fdinfo {
    uint64_t client;
    double card_bytes, system_bytes; /* Both are NAN if the kernel does not show memory. */
    struct engine engines[MAX_ENGINES];
    size_t engine_count;
};

/* Returns false if the text has no statistics, as on older kernels. */
bool fdinfo_parse(const char *text, struct fdinfo *info);
/* Returns NULL if the client has no engine of that name. */
const struct engine *fdinfo_engine(const struct fdinfo *info, const char *name);
