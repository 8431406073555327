#include "capture/git_stash.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

#define WORKTREE_PREFIX "gitdir: "

/*
 * Returns NULL unless `folder` is the top of a checkout. A further worktree has a file that names
 * MAIN/.git/worktrees/NAME.
 */
static char *stash_log_in(const char *folder)
{
    char text[PATH_MAX], *git = xformat("%s/.git", folder), *log = NULL;
    if (folder_exists(git))
        log = xformat("%s/logs/refs/stash", git);
    else if (file_is_regular(git) && file_read_short(git, text, sizeof(text)) &&
             text_starts_with(text, WORKTREE_PREFIX))
        log = xformat("%s/../../logs/refs/stash", text + strlen(WORKTREE_PREFIX));
    free(git);
    return log;
}

bool git_stash_is_newer_than(double unix_time)
{
    char *folder = path_absolute("."), *log = NULL;
    while (folder && !(log = stash_log_in(folder)) && !text_equal(folder, "/")) {
        char *parent = path_parent(folder);
        free(folder);
        folder = parent;
    }
    struct stat status;
    /* A file's time may be cut to whole seconds. */
    bool is_newer = log && stat(log, &status) == 0 && (double)status.st_mtime + 1 > unix_time;
    free(log);
    free(folder);
    return is_newer;
}
