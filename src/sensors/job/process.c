#include "sensors/job/process.h"

#include "base/scan.h"
#include "base/units.h"
#include "sensors/source.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each open file holds a page of the kernel's memory. */
#define MAX_KEPT_FILES 2048
#define SPARE_DESCRIPTORS 128
#define NOTABLE_MAPPED_BYTES (64 * MIB)

static long kept_files;

static bool may_keep_file(int fd)
{
    static long most = -1;
    struct rlimit limit;
    if (most < 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        most = lround(fmax(fmin((double)limit.rlim_cur - SPARE_DESCRIPTORS, INT32_MAX), 0));
    return fd < most && kept_files < MAX_KEPT_FILES;
}

bool member_read_file(int *fd, pid_t pid, pid_t thread, const char *name, char *text, size_t size)
{
    int file = *fd - 1;
    if (file < 0) {
        char path[64];
        if (thread)
            snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", (int)pid, (int)thread, name);
        else
            snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
        file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0)
            return false;
        if (may_keep_file(file)) {
            *fd = file + 1;
            kept_files++;
        }
    }
    ssize_t length = pread(file, text, size - 1, 0);
    int code = length < 0 ? errno : ESRCH;
    if (!*fd)
        close(file);
    text[length > 0 ? length : 0] = '\0';
    errno = code;
    return length > 0;
}

void member_close_file(int *fd)
{
    if (*fd) {
        close(*fd - 1);
        kept_files--;
    }
    *fd = 0;
}

struct member member_new(pid_t pid, const struct process_stat *stat)
{
    return (struct member){
        .pid = pid, .live_thread = pid, .stat = *stat, .cpu_nanoseconds = -1, .inherited = NAN, .program = -1};
}

static void read_usage(struct member *member)
{
    static double tick_seconds;
    if (tick_seconds == 0)
        tick_seconds = 1.0 / (double)sysconf(_SC_CLK_TCK);
    const struct process_stat *stat = &member->stat;
    double *of = member->usage.of;
    of[USAGE_CPU] = (double)member->cpu_nanoseconds * 1e-9 +
                    (double)(stat->child_user_ticks + stat->child_system_ticks) * tick_seconds;
    of[USAGE_USER] = (double)(stat->user_ticks + stat->child_user_ticks) * tick_seconds;
    of[USAGE_SYSTEM] = (double)(stat->system_ticks + stat->child_system_ticks) * tick_seconds;
    of[USAGE_MINOR_FAULTS] = (double)(stat->minor_faults + stat->child_minor_faults);
    of[USAGE_MAJOR_FAULTS] = (double)(stat->major_faults + stat->child_major_faults);

    char text[256];
    if (member_read_file(&member->io_fd, member->live_thread, 0, "io", text, sizeof(text)))
        member->io_denied = !usage_parse_io(text, &member->usage);
    else
        member->io_denied = errno != ESRCH && process_is_alive(stat);
}

static double bytes_in(const char *status, const char *key)
{
    uint64_t kibibytes;
    return scan_keyed_u64(status, key, &kibibytes) ? (double)kibibytes * KIB : 0;
}

struct member_status member_read_status(const struct member *member)
{
    char text[4096];
    if (!path_read_text(text, sizeof(text), "/proc/%d/status", (int)member->live_thread))
        return (struct member_status){0};
    return (struct member_status){bytes_in(text, "VmHWM:"), bytes_in(text, "VmRSS:"), bytes_in(text, "RssFile:"),
                                  bytes_in(text, "RssShmem:"), bytes_in(text, "VmSwap:")};
}

bool member_read_stat(struct member *member, struct process_stat *stat)
{
    char text[1024];
    return member_read_file(&member->stat_fd, member->pid, 0, "stat", text, sizeof(text)) &&
           process_stat_parse(text, stat) && stat->start_ticks == member->stat.start_ticks;
}

bool member_read_size(struct member *member, double *resident, double *file_backed)
{
    char text[128];
    const char *cursor = text;
    uint64_t pages[3];
    if (!member_read_file(&member->statm_fd, member->live_thread, 0, "statm", text, sizeof(text)) ||
        scan_u64s(&cursor, pages, 3) != 3)
        return false;
    *resident = (double)pages[1] * getpagesize();
    *file_backed = (double)pages[2] * getpagesize();
    return true;
}

static void read_memory(struct member *member)
{
    double before = member->file_backed;
    if (!member_read_size(member, &member->resident, &member->file_backed))
        return;
    if (member->file_backed < NOTABLE_MAPPED_BYTES)
        member->mapped_files = 0;
    else if (member->file_backed != before)
        member->mapped_files = member_read_status(member).mapped_files;
}

/* Once the main thread has called pthread_exit, its files show no memory and no descriptors, and only root may open
 * some of them. */
static void choose_live_thread(struct member *member)
{
    pid_t chosen = member->pid;
    if (member->stat.state == 'Z')
        ARRAY_EACH (thread, member->threads)
            if (chosen == member->pid && thread->state && thread->state != 'Z' && thread->state != 'X')
                chosen = thread->id;
    if (chosen != member->live_thread) {
        member_close_file(&member->io_fd);
        member_close_file(&member->statm_fd);
    }
    member->live_thread = chosen;
}

bool member_check_still(struct member *member)
{
    int64_t cpu_nanoseconds;
    return member->is_still = !member->runnable && process_cpu_nanoseconds(member->pid, &cpu_nanoseconds) &&
                              cpu_nanoseconds == member->cpu_nanoseconds;
}

bool member_read(struct member *member, struct thread_activity *activity, bool even_if_idle)
{
    int64_t cpu_nanoseconds;
    bool is_still = member->is_still;
    member->changed = member->is_still = false;
    if (is_still && !even_if_idle)
        return true;
    if (!process_cpu_nanoseconds(member->pid, &cpu_nanoseconds))
        return false;
    /* Nothing changes in a process that has not run, unless it was waiting for a core. */
    if (cpu_nanoseconds == member->cpu_nanoseconds && !member->runnable && !even_if_idle)
        return true;

    struct process_stat before = member->stat, now;
    if (!member_read_stat(member, &now))
        return false;
    bool is_new = member->cpu_nanoseconds < 0;
    member->stat = now;
    member->cpu_nanoseconds = cpu_nanoseconds;
    member->changed = true;
    member_read_threads(member, activity);
    choose_live_thread(member);
    read_usage(member);
    /* The size in stat is rounded by some kernels, so a fault also counts as a change. */
    if (is_new || now.resident_pages != before.resident_pages || now.minor_faults != before.minor_faults ||
        now.state == 'Z')
        read_memory(member);
    return true;
}

bool member_was_discarded_by(const struct member *member, const struct member *parent)
{
    int64_t unused;
    struct process_stat now;
    if (parent->pid != member->first_parent || member->cpu_nanoseconds < 0)
        return false;
    /* Faults are counted exactly, and every process has some. */
    uint64_t expected = member->parent_child_faults + member->stat.minor_faults + member->stat.child_minor_faults;
    /* The parent was read first, and may have reaped it since. If the parent has ended, another did. */
    return parent->stat.child_minor_faults < expected && !process_cpu_nanoseconds(member->pid, &unused) &&
           process_stat_read(parent->pid, &now) && now.start_ticks == parent->stat.start_ticks &&
           now.resident_pages > 0 && now.child_minor_faults < expected;
}

void member_free(struct member *member)
{
    member_close_file(&member->stat_fd);
    member_close_file(&member->io_fd);
    member_close_file(&member->statm_fd);
    ARRAY_EACH (thread, member->threads) {
        member_close_file(&thread->schedstat_fd);
        member_close_file(&thread->stat_fd);
    }
    free(member->threads.items);
}
