/* Notices a remote launcher that a shell script calls, although no sample sees it, as with sbatch or docker run -d.
 *
 * The script's text tells which launchers it may call, and inotify whether their files were opened, as exec does. That
 * needs no wake-up, but it does not tell who opened them, so the reason says "may". */
#pragma once

#include "base/memory.h"
#include "model/remote_launchers.h"

struct called_launcher {
    char *program; /* The name is spelt as in the script. */
    const struct remote_launcher *launcher;
    int watch;      /* It is -1 if the file cannot be watched. */
    bool is_absent; /* There is no such file, and the script does nothing that could make it find one. */
};

struct launcher_watch {
    ARRAY(struct called_launcher) called;
    int inotify;
};

/* Call it before the job starts. */
void launcher_watch_open(struct launcher_watch *watch, char *const *command);
/* Returns why the job's totals may be partial, or NULL. The caller frees it. */
char *launcher_watch_close(struct launcher_watch *watch);
