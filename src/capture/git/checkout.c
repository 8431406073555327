#include "capture/git/checkout.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#endif

/* Returns the folder that the file `name` in `folder` points to, or NULL. */
static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
    char text[PATH_MAX], *path = xformat("%s/%s", folder, name);
    const char *target = file_read_short(path, text, sizeof(text)) ? text_after_prefix(text_trim(text), prefix) : NULL;
    free(path);
    return !target ? NULL : *target == '/' ? xstrdup(target) : xformat("%s/%s", folder, target);
}

/* Anyone can put a .git into a folder such as /tmp, and it says nothing about the folders of others in there. */
static bool is_strangers(const char *folder, const struct stat *git)
{
    struct stat status;
    return git->st_uid != geteuid() &&
           (stat(folder, &status) < 0 || (status.st_mode & S_ISVTX && status.st_mode & S_IWOTH));
}

bool git_checkout_at(struct git_checkout *checkout, const char *folder)
{
    struct stat status;
    char *git = xformat("%s/.git", folder), *head = xformat("%s/HEAD", git), *own = NULL;
    bool exists = stat(git, &status) == 0 && !is_strangers(folder, &status);
    if (exists && S_ISREG(status.st_mode))
        own = follow_pointer(folder, ".git", "gitdir: ");
    else if (exists && file_exists(head))
        own = xstrdup(git);
    free(head);
    free(git);
    if (!own)
        return false;
    char *common = follow_pointer(own, "commondir", "");
    *checkout = (struct git_checkout){xstrdup(folder), own, common ? common : xstrdup(own)};
    return true;
}

bool git_checkout_around(struct git_checkout *checkout, const char *folder)
{
    struct stat first, status;
    char *top = xstrdup(folder);
    bool is_found = false, goes_on = stat(top, &first) == 0;
    while (goes_on && !(is_found = git_checkout_at(checkout, top))) {
        char *parent = path_parent(top);
        goes_on = !text_equal(parent, top) && stat(parent, &status) == 0 && status.st_dev == first.st_dev;
        free(top);
        top = parent;
    }
    free(top);
    return is_found;
}

/* Kernels from 5.12 on can answer from their cache alone, and refuse if they would have to ask a file system. */
static bool is_cached_as_absent(const char *path)
{
#if defined(SYS_openat2) && defined(RESOLVE_CACHED)
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_CACHED};
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == ENOENT;
#else
    (void)path;
    return false;
#endif
}

bool git_checkout_is_ruled_out(void)
{
    char folder[PATH_MAX];
    bool is_absent = getcwd(folder, sizeof(folder)) != NULL;
    for (size_t end = is_absent ? strlen(folder) + 1 : 0; is_absent && end-- > 0;) {
        if (folder[end] && folder[end] != '/')
            continue;
        char *git = xformat("%.*s/.git", (int)end, folder);
        is_absent = is_cached_as_absent(git);
        free(git);
    }
    return is_absent;
}

void git_checkout_free(struct git_checkout *checkout)
{
    free(checkout->top);
    free(checkout->own);
    free(checkout->common);
}

bool git_file_changed_after(const char *path, double unix_time)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return false;
    double changed = (double)status.st_ctim.tv_sec + (double)status.st_ctim.tv_nsec * 1e-9;
    /* A time that has yet to come only shows that the file server's clock is ahead. */
    return changed > unix_time && changed <= clock_unix();
}
