#include "capture/reaper.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/relay.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_BYTES 512.0
/* The limit keeps a storm of orphans from delaying signals. */
#define MAX_REAPED_AT_ONCE 1000
#define MAX_IO_TRIES 100

static void note_if_child(int pid, void *context)
{
    struct job *job = context;
    struct process_stat stat;
    if (process_stat_read(pid, &stat) && stat.parent == job->supervisor)
        job_add_outsider(job, pid);
}

bool reaper_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void reaper_open(struct reaper *reaper, struct job *job)
{
    *reaper = (struct reaper){.own_io = open("/proc/self/io", O_RDONLY | O_CLOEXEC)};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* An earlier round may have left processes running. */
    if (reaper_has_children())
        process_each_number("/proc", note_if_child, job);
}

static bool read_io(struct reaper *reaper, int fd, struct usage *usage)
{
    char text[256];
    ssize_t size = fd < 0 ? 0 : pread(fd, text, sizeof(text) - 1, 0);
    if (size <= 0)
        return false;
    text[size] = '\0';
    reaper->own_bytes += (double)size;
    return usage_parse_io(text, usage);
}

/* Gives this process's counters, less what the reaper and the relay have read. The relay runs on meanwhile, so a
 * reading counts only if the relay's own counters are the same before and after it. */
static bool read_own_io(struct reaper *reaper, struct usage *usage)
{
    for (int tries = 0; tries < MAX_IO_TRIES; tries++) {
        struct usage relay = {0}, relay_after = {0};
        read_io(reaper, relay_io_file(), &relay);
        double own_bytes = reaper->own_bytes;
        *usage = (struct usage){0};
        if (!read_io(reaper, reaper->own_io, usage))
            return false;
        read_io(reaper, relay_io_file(), &relay_after);
        usage->of[USAGE_TOTAL_READ] -= own_bytes;
        for (int field = 0; field < USAGE_COUNT; field++)
            usage->of[field] -= relay.of[field];
        if (relay.of[USAGE_TOTAL_READ] == relay_after.of[USAGE_TOTAL_READ])
            break;
    }
    return true;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* A zombie's own io file may be closed to us, but reaping adds its counters to ours. */
static int reap_and_count(struct reaper *reaper, struct job *job, pid_t pid)
{
    struct usage before = {0}, used = {0};
    struct rusage totals = {0};
    int status = 0;
    bool has_before = read_own_io(reaper, &before);
    wait4(pid, &status, 0, &totals);
    job->has_total_io = has_before && read_own_io(reaper, &used);
    if (job->has_total_io) {
        for (int field = 0; field < USAGE_COUNT; field++)
            used.of[field] -= before.of[field];
    } else {
        used.of[USAGE_READ] = (double)totals.ru_inblock * BLOCK_BYTES;
        used.of[USAGE_WRITTEN] = (double)totals.ru_oublock * BLOCK_BYTES;
    }
    used.of[USAGE_USER] = seconds_of(totals.ru_utime);
    used.of[USAGE_SYSTEM] = seconds_of(totals.ru_stime);
    used.of[USAGE_CPU] = used.of[USAGE_USER] + used.of[USAGE_SYSTEM];
    used.of[USAGE_MINOR_FAULTS] = (double)totals.ru_minflt;
    used.of[USAGE_MAJOR_FAULTS] = (double)totals.ru_majflt;
    usage_add(&job->reaped, &used);
    job->largest_resident_bytes = fmax(job->largest_resident_bytes, (double)totals.ru_maxrss * KIB);
    job->voluntary_switches += (double)totals.ru_nvcsw;
    job->involuntary_switches += (double)totals.ru_nivcsw;
    return status;
}

static void reap_command(struct reaper *reaper, struct job *job)
{
    struct process_stat stat;
    int64_t nanoseconds;
    job->ended = clock_monotonic();
    if (process_stat_read(job->pid, &stat) && process_cpu_nanoseconds(job->pid, &nanoseconds)) {
        text_copy(job->name, sizeof(job->name), stat.name);
        job->ignores_children = stat.ignores_children;
        reaper->ignored_signals = stat.ignored_signals;
        job->own_cpu_seconds = (double)nanoseconds * 1e-9;
    }
    job->wait_status = reap_and_count(reaper, job, job->pid);
    reaper->command_ended = true;
}

bool reaper_collect(struct reaper *reaper, struct job *job)
{
    int count = 0;
    for (; count < MAX_REAPED_AT_ONCE; count++) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0)
            return count > 0;
        pid_t pid = info.si_pid;
        bool is_command = pid == job->pid && !reaper->command_ended;
        if (info.si_code == CLD_STOPPED || info.si_code == CLD_TRAPPED) {
            info.si_pid = 0;
            if (waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid && is_command)
                reaper->stop_signal = info.si_status;
        } else if (is_command) {
            reap_command(reaper, job);
        } else if (job_excludes(job, pid)) {
            waitpid(pid, NULL, 0);
            job_forget_outsider(job, pid);
        } else {
            reap_and_count(reaper, job, pid);
        }
    }
    /* There may be more, for which no further SIGCHLD would come. */
    raise(SIGCHLD);
    return true;
}

struct broadcast {
    const struct job *job;
    int signal, count;
};

static void signal_if_the_jobs(int pid, void *context)
{
    struct broadcast *broadcast = context;
    struct process_stat stat;
    pid_t branch = process_child_leading_to(broadcast->job->supervisor, pid);
    if (branch && !job_excludes(broadcast->job, branch) && process_stat_read(pid, &stat) && process_is_alive(&stat) &&
        kill(pid, broadcast->signal) == 0)
        broadcast->count++;
}

int reaper_signal_all(const struct job *job, int signal)
{
    struct broadcast broadcast = {job, signal, 0};
    if (process_procfs_matches_namespace())
        process_each_number("/proc", signal_if_the_jobs, &broadcast);
    else if (job->ended == 0)
        broadcast.count = kill(job->pid, signal) == 0;
    return broadcast.count;
}
