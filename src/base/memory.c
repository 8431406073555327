#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int failure_status = 1;
static const char *failure_draft;

void memory_set_failure_status(int status)
{
    failure_status = status;
}

void memory_remove_file_on_failure(const char *path)
{
    failure_draft = path;
}

void *memory_require(void *pointer)
{
    if (!pointer) {
        fputs("jobmeter: out of memory\n", stderr);
        if (failure_draft)
            unlink(failure_draft);
        _exit(failure_status);
    }
    return pointer;
}

void *xmalloc(size_t size)
{
    return memory_require(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return memory_require(calloc(count ? count : 1, size));
}

void *xmemdup(const void *data, size_t size)
{
    return memcpy(xmalloc(size), data, size);
}

char *xstrdup(const char *text)
{
    return memory_require(strdup(text));
}

char *xformat(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return memory_require(length < 0 ? NULL : text);
}

void *xgrow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    size_t larger = *capacity * 2 > needed ? *capacity * 2 : needed + (needed == 0);
    char *grown = memory_require(larger > SIZE_MAX / item_size ? NULL : realloc(items, larger * item_size));
    memset(grown + *capacity * item_size, 0, (larger - *capacity) * item_size);
    *capacity = larger;
    return grown;
}
