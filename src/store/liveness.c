#include "store/liveness.h"

#include "base/file.h"
#include "base/process.h"
#include "base/scan.h"
#include "base/text.h"

#include <math.h>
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

enum liveness liveness_check(const struct recorder_record *record)
{
    char space[SPACE_SIZE];
    if (!pid_space(space) || !text_equal(space, record->pid_space))
        return LIVENESS_UNKNOWN;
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
            return LIVENESS_ALIVE;
        }
    }
    return LIVENESS_GONE;
}
