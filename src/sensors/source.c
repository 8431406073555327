#include "sensors/source.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define READ_SIZE 16384
/* The kernel hands out tables a page at a time, in whole rows. A piece well short of a page is the last. */
#define SHORTEST_INNER_PIECE 3072
#define LARGEST_TEXT (16U << 20)

#define FORMAT_PATH(path, format)                    \
    char path[PATH_MAX];                             \
    do {                                             \
        va_list args;                                \
        va_start(args, format);                      \
        vsnprintf(path, sizeof(path), format, args); \
        va_end(args);                                \
    } while (0)

bool source_open(struct source *source, const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    *source = (struct source){.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (source->fd < 0)
        return false;
    struct statfs system;
    source->is_kernels = fstatfs(source->fd, &system) == 0 &&
                         (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
                          system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
    if (!source->is_kernels)
        close(source->fd);
    source->path = xstrdup(path);
    return true;
}

const char *source_read(struct source *source)
{
    static struct buffer text;
    if (!source->path)
        return NULL;
    if (!source->is_kernels)
        return file_read_all(source->path, LARGEST_TEXT, &text) ? buffer_text(&text) : NULL;
    buffer_truncate(&text, 0);
    ssize_t size;
    do {
        size = pread(source->fd, buffer_reserve(&text, READ_SIZE), READ_SIZE, (off_t)text.size);
        if (size < 0)
            return NULL;
        buffer_truncate(&text, text.size + (size_t)size);
    } while (size >= SHORTEST_INNER_PIECE && text.size < LARGEST_TEXT);
    return text.data;
}

bool source_read_u64(struct source *source, uint64_t *value)
{
    const char *text = source_read(source);
    if (!text)
        return false;
    errno = ENODATA;
    return scan_u64(&text, value);
}

void source_close(struct source *source)
{
    if (source->path && source->is_kernels)
        close(source->fd);
    free(source->path);
    *source = (struct source){0};
}

bool path_read_text(char *text, size_t size, const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    return file_read_short(path, text, size);
}

bool path_read_u64(uint64_t *value, const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    return file_read_u64(path, value);
}

bool path_exists(const char *path_format, ...)
{
    FORMAT_PATH(path, path_format);
    return file_exists(path);
}
