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

static long kept_files, descriptor_limit = -1;

static bool may_keep_file(int fd)
{
    struct rlimit limit;
    if (descriptor_limit < 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        descriptor_limit = lround(fmax(fmin((double)limit.rlim_cur - SPARE_DESCRIPTORS, INT32_MAX), 0));
    return fd < descriptor_limit && kept_files < MAX_KEPT_FILES;
}

void job_process_forget_files(void)
{
    kept_files = 0;
    descriptor_limit = -1;
}

bool job_process_read_file(int *fd, pid_t pid, pid_t thread, const char *name, char *text, size_t size)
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

void job_process_close_file(int *fd)
{
    if (*fd) {
        close(*fd - 1);
        kept_files--;
    }
    *fd = 0;
}

struct job_process job_process_new(pid_t pid, const struct process_stat *stat)
{
    return (struct job_process){
        .pid = pid, .live_thread = pid, .stat = *stat, .cpu_nanoseconds = -1, .inherited = NAN, .program = -1};
}

static void read_usage(struct job_process *process)
{
    static double tick_seconds;
    if (tick_seconds == 0)
        tick_seconds = 1.0 / (double)sysconf(_SC_CLK_TCK);
    const struct process_stat *stat = &process->stat;
    double *of = process->usage.of;
    of[USAGE_CPU] = (double)process->cpu_nanoseconds * 1e-9 +
                    (double)(stat->child_user_ticks + stat->child_system_ticks) * tick_seconds;
    of[USAGE_USER] = (double)(stat->user_ticks + stat->child_user_ticks) * tick_seconds;
    of[USAGE_SYSTEM] = (double)(stat->system_ticks + stat->child_system_ticks) * tick_seconds;
    of[USAGE_MINOR_FAULTS] = (double)(stat->minor_faults + stat->child_minor_faults);
    of[USAGE_MAJOR_FAULTS] = (double)(stat->major_faults + stat->child_major_faults);

    char text[256];
    if (job_process_read_file(&process->io_fd, process->live_thread, 0, "io", text, sizeof(text)))
        process->io_denied = !usage_parse_io(text, &process->usage);
    else
        process->io_denied = errno != ESRCH && process_is_alive(stat);
}

struct job_process_status job_process_read_status(const struct job_process *process)
{
    char text[4096];
    if (!path_read_text(text, sizeof(text), "/proc/%d/status", (int)process->live_thread))
        return (struct job_process_status){0};
    return (struct job_process_status){scan_keyed_kib(text, "VmHWM:", 0), scan_keyed_kib(text, "VmRSS:", 0),
                                       scan_keyed_kib(text, "RssFile:", 0), scan_keyed_kib(text, "RssShmem:", 0),
                                       scan_keyed_kib(text, "VmSwap:", 0)};
}

bool job_process_read_stat(struct job_process *process, struct process_stat *stat)
{
    char text[1024];
    return job_process_read_file(&process->stat_fd, process->pid, 0, "stat", text, sizeof(text)) &&
           process_stat_parse(text, stat) && stat->start_ticks == process->stat.start_ticks;
}

bool job_process_read_size(struct job_process *process, double *resident, double *file_backed)
{
    char text[128];
    const char *cursor = text;
    uint64_t pages[3];
    if (!job_process_read_file(&process->statm_fd, process->live_thread, 0, "statm", text, sizeof(text)) ||
        scan_u64s(&cursor, pages, 3) != 3)
        return false;
    *resident = (double)pages[1] * getpagesize();
    *file_backed = (double)pages[2] * getpagesize();
    return true;
}

static void read_memory(struct job_process *process)
{
    double before = process->file_backed;
    if (!job_process_read_size(process, &process->resident, &process->file_backed))
        return;
    if (process->file_backed < NOTABLE_MAPPED_BYTES)
        process->mapped_files = 0;
    else if (process->file_backed != before)
        process->mapped_files = job_process_read_status(process).mapped_files;
}

/* Once the main thread has called pthread_exit, its files show no memory and no descriptors, and only root may open
 * some of them. */
static void choose_live_thread(struct job_process *process)
{
    pid_t chosen = process->pid;
    if (process->stat.state == 'Z')
        ARRAY_EACH (thread, process->threads)
            if (chosen == process->pid && thread->state && thread->state != 'Z' && thread->state != 'X')
                chosen = thread->id;
    if (chosen != process->live_thread) {
        job_process_close_file(&process->io_fd);
        job_process_close_file(&process->statm_fd);
    }
    process->live_thread = chosen;
}

bool job_process_check_idle(struct job_process *process)
{
    int64_t cpu_nanoseconds;
    return process->is_idle = !process->runnable && process_cpu_nanoseconds(process->pid, &cpu_nanoseconds) &&
                              cpu_nanoseconds == process->cpu_nanoseconds;
}

bool job_process_read(struct job_process *process, struct thread_activity *activity, bool even_if_idle)
{
    int64_t cpu_nanoseconds;
    bool is_idle = process->is_idle;
    process->changed = process->is_idle = false;
    if (is_idle && !even_if_idle)
        return true;
    if (!process_cpu_nanoseconds(process->pid, &cpu_nanoseconds))
        return false;
    /* Nothing changes in a process that has not run, unless it was waiting for a core. */
    if (cpu_nanoseconds == process->cpu_nanoseconds && !process->runnable && !even_if_idle)
        return true;

    struct process_stat before = process->stat, now;
    if (!job_process_read_stat(process, &now))
        return false;
    bool is_new = process->cpu_nanoseconds < 0;
    process->stat = now;
    process->cpu_nanoseconds = cpu_nanoseconds;
    process->changed = true;
    job_process_read_threads(process, activity);
    choose_live_thread(process);
    read_usage(process);
    /* The size in stat is rounded by some kernels, so a fault also counts as a change. */
    if (is_new || now.resident_pages != before.resident_pages || now.minor_faults != before.minor_faults ||
        now.state == 'Z')
        read_memory(process);
    return true;
}

bool job_process_was_discarded_by(const struct job_process *process, const struct job_process *parent)
{
    int64_t unused;
    struct process_stat now;
    if (parent->pid != process->first_parent || process->cpu_nanoseconds < 0)
        return false;
    /* Faults are counted exactly, and every process has some. */
    uint64_t expected = process->parent_child_faults + process->stat.minor_faults + process->stat.child_minor_faults;
    /* The parent was read first, and may have reaped it since. If the parent has ended, another did. */
    return parent->stat.child_minor_faults < expected && !process_cpu_nanoseconds(process->pid, &unused) &&
           process_stat_read(parent->pid, &now) && now.start_ticks == parent->stat.start_ticks &&
           now.resident_pages > 0 && now.child_minor_faults < expected;
}

void job_process_free(struct job_process *process)
{
    job_process_close_file(&process->stat_fd);
    job_process_close_file(&process->io_fd);
    job_process_close_file(&process->statm_fd);
    ARRAY_EACH (thread, process->threads) {
        job_process_close_file(&thread->schedstat_fd);
        job_process_close_file(&thread->stat_fd);
    }
    free(process->threads.items);
}
