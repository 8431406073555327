#include "capture/working_folder.h"

#include "base/file.h"
#include "base/file_server.h"
#include "base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char name[PATH_MAX];
static struct stat current;

/* The cached status is enough, and needs no file server. Kernels before 4.11 refuse the flag. */
static bool read_status(struct stat *status)
{
    return fstatat(AT_FDCWD, "", status, AT_EMPTY_PATH | AT_STATX_DONT_SYNC) == 0 || stat(".", status) == 0;
}

void working_folder_remember(void)
{
    if (!*name && (!getcwd(name, sizeof(name)) || !read_status(&current)))
        *name = '\0';
}

bool working_folder_follow(void)
{
    char renamed[PATH_MAX];
    struct stat named;
    if (!*name)
        return true;
    if (lstat(name, &named) < 0 || !S_ISDIR(named.st_mode))
        return getcwd(renamed, sizeof(renamed)) != NULL;
    if (!file_is_same(&named, &current) && chdir(name) == 0)
        current = named;
    return true;
}

void working_folder_follow_if_it_answers(void)
{
    struct stat named;
    if (*name && file_server_look_up(name, &named) && !(named.st_mode && file_is_same(&named, &current)))
        working_folder_follow();
}

void working_folder_recreate(void)
{
    if (working_folder_follow())
        return;
    char *parent = path_parent(name);
    if (folder_create(parent, &(struct error){0}) == 0 && mkdir(name, current.st_mode & ACCESSPERMS) == 0)
        working_folder_follow();
    free(parent);
}

bool working_folder_holds(const char *path)
{
    if (*path != '/' && !strstr(path, ".."))
        return true;
    char *canonical = path_canonical(path);
    bool holds = *name && canonical && path_is_within(canonical, name);
    free(canonical);
    return holds;
}
