/* A line on stderr that counts the steps of a long task, if that is a terminal. It leaves nothing behind. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct progress {
    const char *what; /* It names the task, such as "Reading nodes". */
    size_t total;
    double next_time;
    bool is_shown;
};

struct progress progress_start(const char *what, size_t total);
void progress_show(struct progress *progress, size_t done);
void progress_end(struct progress *progress);
