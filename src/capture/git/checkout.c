#include "capture/git/checkout.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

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
