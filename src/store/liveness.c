#include "store/liveness.h"

#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/stat.h>

#define SPACE_SIZE 96

/* Names the set of pids that this process sees: one boot of one machine, and one PID namespace. */
static bool pid_space(char space[SPACE_SIZE])
{
    char boot[48];
    struct stat status;
    if (!file_read_short("/proc/sys/kernel/random/boot_id", boot, sizeof(boot)) || !process_table_is_ours() ||
        stat("/proc/self/ns/pid", &status) < 0)
        return false;
    snprintf(space, SPACE_SIZE, "%s/%llu", boot, (unsigned long long)status.st_ino);
    return true;
}

void liveness_describe(json_t *record, const pid_t *pids, size_t count)
{
    char space[SPACE_SIZE];
    if (!pid_space(space))
        return;
    json_put_text(record, "pid_space", space);
    json_t *processes = json_child_array(record, "processes");
    struct process_stat stat;
    for (size_t i = 0; i < count; i++)
        if (process_stat_read(pids[i], &stat))
            json_array_append_new(processes, json_pack("[iI]", (int)pids[i], (json_int_t)stat.start_ticks));
}

enum liveness liveness_check(const json_t *record)
{
    char space[SPACE_SIZE];
    if (!pid_space(space) || !text_equal(space, json_text_at(record, "pid_space", "")))
        return LIVENESS_UNKNOWN;
    size_t index;
    json_t *process;
    struct process_stat stat;
    json_array_foreach (json_object_get(record, "processes"), index, process) {
        pid_t pid = json_int_at(process, "0", 0);
        int64_t unused;
        if (!process_stat_read(pid, &stat)) {
            /* With hidepid, another user's process has a clock but no entry. */
            if (process_cpu_nanoseconds(pid, &unused))
                return LIVENESS_UNKNOWN;
        } else if (process_is_alive(&stat) && (double)stat.start_ticks == json_number_at(process, "1")) {
            return LIVENESS_ALIVE;
        }
    }
    return LIVENESS_GONE;
}
