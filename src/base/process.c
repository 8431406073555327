#include "base/process.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PF_FORKNOEXEC 0x40U
#define KERNEL_NAME_BYTES 15
#define DEEPEST_ANCESTRY 4096

bool process_stat_parse(const char *text, struct process_stat *stat)
{
    /* The name may hold blanks, parentheses and newlines, so it ends at the last ')'. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;

    const char *cursor = close + 3;
    uint64_t parent, flags, use[8], threads, memory[3], signals[2] = {0};
    if (!scan_u64(&cursor, &parent))
        return false;
    scan_skip_words(&cursor, 2);
    bool has_terminal = !text_starts_with(cursor + strspn(cursor, " "), "0 ");
    scan_skip_words(&cursor, 2);
    if (!scan_u64(&cursor, &flags) || scan_u64s(&cursor, use, 8) != 8)
        return false;
    scan_skip_words(&cursor, 2);
    if (!scan_u64(&cursor, &threads))
        return false;
    scan_skip_words(&cursor, 1);
    if (scan_u64s(&cursor, memory, 3) != 3)
        return false;
    scan_skip_words(&cursor, 8);
    scan_u64s(&cursor, signals, 2);

    *stat = (struct process_stat){
        .state = close[2],
        .parent = (pid_t)parent,
        .has_terminal = has_terminal,
        .forked_without_exec = (flags & PF_FORKNOEXEC) != 0,
        .ignores_children = (signals[0] >> (SIGCHLD - 1) & 1) != 0,
        .caught_signals = signals[1],
        .ignored_signals = signals[0],
        .minor_faults = use[0],
        .child_minor_faults = use[1],
        .major_faults = use[2],
        .child_major_faults = use[3],
        .user_ticks = use[4],
        .system_ticks = use[5],
        .child_user_ticks = use[6],
        .child_system_ticks = use[7],
        .threads = threads,
        .start_ticks = memory[0],
        .virtual_bytes = memory[1],
        .resident_pages = memory[2],
    };
    size_t length = (size_t)(close - open - 1);
    memcpy(stat->name, open + 1, length < sizeof(stat->name) ? length : sizeof(stat->name) - 1);
    /* The kernel's cut may have split a character. */
    if (length == KERNEL_NAME_BYTES)
        stat->name[text_fitting_size(stat->name, length)] = '\0';
    return true;
}

bool process_stat_read(pid_t pid, struct process_stat *stat)
{
    char path[32];
    char text[1024];
    snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
    return file_read_short(path, text, sizeof(text)) && process_stat_parse(text, stat);
}

bool process_is_alive(const struct process_stat *stat)
{
    /* A process whose first thread has left shows as a zombie while the others run on. */
    return (stat->state != 'Z' && stat->state != 'X') || stat->threads > 1;
}

bool process_cpu_nanoseconds(pid_t pid, int64_t *nanoseconds)
{
    /* This is the kernel's encoding of a process's scheduler clock. clock_getcpuclockid would cost a second system
     * call. */
    clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2U);
    struct timespec used;
    if (pid <= 0 || clock_gettime(clock, &used) < 0)
        return false;
    *nanoseconds = (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
    return true;
}

pid_t process_child_leading_to(pid_t ancestor, pid_t pid)
{
    struct process_stat stat;
    for (int depth = 0; depth < DEEPEST_ANCESTRY && pid > 0 && process_stat_read(pid, &stat); depth++) {
        if (stat.parent == ancestor)
            return pid;
        pid = stat.parent;
    }
    return 0;
}

bool process_each_number(const char *folder, void (*visit)(int number, void *context), void *context)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    _Alignas(struct dirent64) char entries[8192];
    for (long size; (size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            const char *cursor = entry->d_name;
            uint64_t number;
            if (scan_u64(&cursor, &number))
                visit((int)number, context);
            offset += entry->d_reclen;
        }
    }
    close(fd);
    return true;
}

bool process_procfs_matches_namespace(void)
{
    char target[32] = {0};
    const char *cursor = target;
    uint64_t pid;
    return readlink("/proc/self", target, sizeof(target) - 1) > 0 && scan_u64(&cursor, &pid) && (pid_t)pid == getpid();
}
