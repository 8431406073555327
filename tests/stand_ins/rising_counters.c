/* Preloaded, this makes the counters of a synthetic /sys or /proc tree rise with the clock, as the kernel's do. A test
 * that rewrote the files itself would leave them stale whenever it waited for a CPU.
 *
 * Whoever opens a file in such a tree finds each "<<FORM START RATE SINCE WRAP>>" replaced with the counter's value at
 * that moment. FORM is t for decimal text, or b for 64 bits. tests/helpers/counters.py writes these. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_under(const char *path, const char *variable)
{
    const char *root = getenv(variable);
    return root && strncmp(path, root, strlen(root)) == 0;
}

/* Returns the text after the counter's description. */
static char *write_counter(int fd, char *description)
{
    char form = description[2], *rest = description + 3;
    uint64_t start = strtoull(rest, &rest, 10), rate = strtoull(rest, &rest, 10);
    uint64_t since = strtoull(rest, &rest, 10), wrap = strtoull(rest, &rest, 10);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - since) * 1e-9;
    uint64_t value = start + (uint64_t)(seconds * (double)rate);
    value = wrap ? value % wrap : value;
    if (form == 't')
        dprintf(fd, "%llu", (unsigned long long)value);
    else if (write(fd, &value, sizeof(value)) < 0)
        abort();
    return rest + 2;
}

static int with_present_values(int fd)
{
    char content[4096];
    ssize_t size = pread(fd, content, sizeof(content) - 1, 0);
    if (size <= 0 || !memmem(content, (size_t)size, "<<", 2))
        return fd;
    content[size] = '\0';
    close(fd);
    fd = memfd_create("counters", MFD_CLOEXEC);
    for (char *at = content, *end = content + size; at < end;) {
        char *counter = memmem(at, (size_t)(end - at), "<<", 2);
        if (write(fd, at, (size_t)((counter ? counter : end) - at)) < 0)
            abort();
        at = counter ? write_counter(fd, counter) : end;
    }
    lseek(fd, 0, SEEK_SET);
    return fd;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    int fd = REAL(open64)(path, flags, mode);
    return fd >= 0 && (is_under(path, "JOBMETER_SYSFS") || is_under(path, "JOBMETER_PROCFS")) ? with_present_values(fd)
                                                                                              : fd;
}
