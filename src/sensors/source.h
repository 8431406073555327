/* A kernel text file that is read again and again. A zeroed source is closed. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct source {
    char *path;
    int fd;
    /* Only the kernel's own files stay open. Any other may be replaced, so it is opened for each reading. */
    bool is_kernels;
};

/* A failure leaves its cause in errno. */
bool source_open(struct source *source, const char *path_format, ...) PRINTF_LIKE(2);
/* Returns the whole text, or NULL. All sources share one buffer, so it is valid until the next read of any. */
const char *source_read(struct source *source);
bool source_read_u64(struct source *source, uint64_t *value);
void source_close(struct source *source);

/* These three are for files that are read once. */
bool path_read_text(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3);
bool path_read_u64(uint64_t *value, const char *path_format, ...) PRINTF_LIKE(2);
bool path_exists(const char *path_format, ...) PRINTF_LIKE(1);
