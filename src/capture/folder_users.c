#include "capture/folder_users.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "capture/recorder_protocol.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct search {
    const char *folder;
    const struct job *job;
    uint64_t since_ticks;
    pid_t pid;
    bool has_found;
};

static void look_at_descriptor(int fd, void *context)
{
    struct search *search = context;
    char link[48], target[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/%d/fd/%d", (int)search->pid, fd);
    search->has_found |=
        readlink(link, target, sizeof(target) - 1) > 0 && path_is_within(target, search->folder) && folder_exists(link);
}

static void look_at_process(int pid, void *context)
{
    struct search *search = context;
    struct process_stat stat;
    char descriptors[32];
    /* Recorders only watch their own run's folder. */
    if (search->has_found || !process_stat_read(pid, &stat) || text_equal(stat.name, RECORDER_PROCESS_NAME) ||
        (stat.start_ticks < search->since_ticks && pid != search->job->pid))
        return;
    search->pid = pid;
    snprintf(descriptors, sizeof(descriptors), "/proc/%d/fd", pid);
    process_each_number(descriptors, look_at_descriptor, search);
}

bool folder_is_in_use(const char *folder, const struct job *job)
{
    struct process_stat supervisor = {0};
    process_stat_read(job->supervisor, &supervisor);
    char *canonical = path_canonical(folder);
    struct search search = {canonical, job, supervisor.start_ticks};
    if (canonical)
        process_each_number("/proc", look_at_process, &search);
    free(canonical);
    return search.has_found;
}
