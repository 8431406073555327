#include "store/liveness.h"

#include "base/file.h"
#include "base/process.h"
#include "base/scan.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPACE_SIZE 96

/* Names the set of pids that this process sees: one boot of one machine, and one PID namespace. */
static bool pid_space(char space[SPACE_SIZE])
{
    char boot[48];
    struct stat status;
    if (!file_read_short("/proc/sys/kernel/random/boot_id", boot, sizeof(boot)) ||
        !process_procfs_matches_namespace() || stat("/proc/self/ns/pid", &status) < 0)
        return false;
    snprintf(space, SPACE_SIZE, "%s/%llu", boot, (unsigned long long)status.st_ino);
    return true;
}

/* Returns what a time namespace adds to each start time that is read from within it. */
static double ticks_ahead(void)
{
    char text[128], *rest;
    const char *offset =
        file_read_short("/proc/self/timens_offsets", text, sizeof(text)) ? scan_after_key(text, "boottime") : NULL;
    if (!offset)
        return 0;
    double seconds = strtod(offset, &rest);
    return round((seconds + strtod(rest, NULL) * 1e-9) * (double)sysconf(_SC_CLK_TCK));
}

void liveness_describe(struct recorder_record *record, const pid_t *pids, size_t count)
{
    char space[SPACE_SIZE];
    if (!pid_space(space))
        return;
    text_set(&record->pid_space, space);
    record->processes.exists = true;
    struct process_stat stat;
    double ahead = ticks_ahead();
    for (size_t i = 0; i < count; i++)
        if (process_stat_read(pids[i], &stat))
            *ARRAY_PUSH(record->processes) = (struct recorder_process){true, pids[i], (double)stat.start_ticks - ahead};
}

/* A killed process looks alive until it next gets a CPU, or until a file server lets it go. */
static bool has_been_killed(pid_t pid)
{
    char path[32], status[4096];
    snprintf(path, sizeof(path), "/proc/%d/status", (int)pid);
    const char *pending = file_read_short(path, status, sizeof(status)) ? scan_after_key(status, "ShdPnd:") : NULL;
    return pending ? strtoull(pending, NULL, 16) >> (SIGKILL - 1) & 1 : kill(pid, 0) < 0 && errno == ESRCH;
}

enum liveness liveness_check(const struct recorder_record *record)
{
    char space[SPACE_SIZE];
    if (!pid_space(space) || !text_equal(space, record->pid_space))
        return LIVENESS_UNKNOWN;
    enum liveness liveness = LIVENESS_GONE;
    struct process_stat stat;
    double ahead = ticks_ahead();
    ARRAY_EACH (process, record->processes) {
        pid_t pid = integer_or(process->pid, 0);
        int64_t unused;
        if (!process_stat_read(pid, &stat)) {
            /* With hidepid, another user's process has a clock but no entry. */
            if (process_cpu_nanoseconds(pid, &unused))
                return LIVENESS_UNKNOWN;
        } else if (process_is_alive(&stat) && (double)stat.start_ticks - ahead == process->start_ticks) {
            if (!has_been_killed(pid))
                return LIVENESS_ALIVE;
            liveness = LIVENESS_KILLED;
        }
    }
    return liveness;
}
