#include "store/liveness.h"

#include "base/file.h"
#include "base/json.h"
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

void liveness_describe(json_t *record, const pid_t *pids, size_t count)
{
    char space[SPACE_SIZE];
    if (!pid_space(space))
        return;
    json_put_text(record, "pid_space", space);
    json_t *processes = json_child_array(record, "processes");
    struct process_stat stat;
    double ahead = ticks_ahead();
    for (size_t i = 0; i < count; i++)
        if (process_stat_read(pids[i], &stat))
            json_array_append_new(processes,
                                  json_pack("[iI]", (int)pids[i], (json_int_t)((double)stat.start_ticks - ahead)));
}

/* A killed process looks alive until it next gets a CPU, or until a file server lets it go. */
static bool has_been_killed(pid_t pid)
{
    char path[32], status[4096];
    snprintf(path, sizeof(path), "/proc/%d/status", (int)pid);
    const char *pending = file_read_short(path, status, sizeof(status)) ? scan_after_key(status, "ShdPnd:") : NULL;
    return pending ? strtoull(pending, NULL, 16) >> (SIGKILL - 1) & 1 : kill(pid, 0) < 0 && errno == ESRCH;
}

enum liveness liveness_check(const json_t *record)
{
    char space[SPACE_SIZE];
    if (!pid_space(space) || !text_equal(space, json_text_at(record, "pid_space", "")))
        return LIVENESS_UNKNOWN;
    enum liveness liveness = LIVENESS_GONE;
    size_t index;
    json_t *process;
    struct process_stat stat;
    double ahead = ticks_ahead();
    json_array_foreach (json_object_get(record, "processes"), index, process) {
        pid_t pid = json_int_at(process, "0", 0);
        int64_t unused;
        if (!process_stat_read(pid, &stat)) {
            /* With hidepid, another user's process has a clock but no entry. */
            if (process_cpu_nanoseconds(pid, &unused))
                return LIVENESS_UNKNOWN;
        } else if (process_is_alive(&stat) && (double)stat.start_ticks - ahead == json_number_at(process, "1")) {
            if (!has_been_killed(pid))
                return LIVENESS_ALIVE;
            liveness = LIVENESS_KILLED;
        }
    }
    return liveness;
}
