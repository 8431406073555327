#include "base/links.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The kernel also stops after this many links. */
#define MAX_LINKS 40

bool link_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool file_is_regular_itself(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static char *beside(const char *path, const char *name)
{
    return xformat("%.*s%s", (int)(text_basename(path) - path), path, name);
}

static bool lies_in_procfs(const char *path)
{
    struct statfs system;
    char *folder = beside(path, ".");
    bool is_procfs = statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    free(folder);
    return is_procfs;
}

char *link_resolve(const char *path)
{
    char *current = xstrdup(path), target[PATH_MAX];
    for (int count = 0; count < MAX_LINKS; count++) {
        ssize_t length = readlink(current, target, sizeof(target) - 1);
        if (length < 0 || lies_in_procfs(current))
            break;
        target[length] = '\0';
        char *next = *target == '/' ? xstrdup(target) : beside(current, target);
        free(current);
        current = next;
    }
    return current;
}

int link_own_descriptor(const char *path)
{
    static const char *const tables[] = {"/proc/self/fd", "/proc/thread-self/fd"};
    char *folder = beside(path, "."), real[PATH_MAX], own[PATH_MAX];
    bool exists = link_exists(path) && realpath(folder, real);
    free(folder);
    for (size_t i = 0; exists && i < COUNT_OF(tables); i++)
        if (realpath(tables[i], own) && text_equal(real, own))
            return (int)strtol(text_basename(path), NULL, 10);
    return -1;
}

char *link_free_name(const char *path)
{
    char *bypass = xstrdup(path);
    for (int number = 2; link_exists(bypass); number++) {
        free(bypass);
        bypass = xformat("%s-%d", path, number);
    }
    return bypass;
}

char *link_free_path(const char *path)
{
    if (*path == '/' || !*path)
        return xstrdup(path);
    struct buffer way = {0};
    while (*path) {
        size_t length = strcspn(path, "/"), slashes = strspn(path + length, "/");
        buffer_append(&way, path, length);
        char *bypass = link_free_name(buffer_text(&way));
        buffer_truncate(&way, 0);
        buffer_printf(&way, "%s%.*s", bypass, (int)slashes, path + length);
        free(bypass);
        path += length + slashes;
    }
    return buffer_take(&way);
}

bool path_leads_through_link(const char *path)
{
    char *bypass = link_free_path(path);
    bool differs = !text_equal(bypass, path);
    free(bypass);
    return differs;
}
