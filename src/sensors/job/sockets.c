/* The search for a process's network connections, without which the machine's traffic cannot be its own. */
#include "base/text.h"
#include "sensors/job/process.h"

#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_DESCRIPTORS_TRIED 256

struct search {
    pid_t pid;
    int tried;
    bool found;
};

static void try_descriptor(int fd, void *context)
{
    struct search *search = context;
    char path[48], target[16] = "", protocol[16] = "";
    if (search->found || search->tried++ >= MAX_DESCRIPTORS_TRIED)
        return;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)search->pid, fd);
    /* Only sockets are followed, since a file could lie on a server that hangs. */
    search->found = readlink(path, target, sizeof(target) - 1) > 0 && text_starts_with(target, "socket:") &&
                    getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
                    (text_starts_with(protocol, "TCP") || text_starts_with(protocol, "UDP"));
}

void job_process_find_sockets(struct job_process *process)
{
    char folder[32];
    struct search search = {process->live_thread};
    snprintf(folder, sizeof(folder), "/proc/%d/fd", (int)process->live_thread);
    process_each_number(folder, try_descriptor, &search);
    process->is_networked = search.found;
}
