#include "sensors/job/cgroup_cpu.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/scan.h"
#include "sensors/cgroup.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* This is room for over 60 pids. In a larger crowd, some process is always at work. */
#define LONGEST_PID_LIST 512

static double read_seconds(struct cgroup_cpu *cpu)
{
    uint64_t count;
    if (cpu->version == 1)
        return source_read_u64(&cpu->usage_file, &count) ? (double)count * 1e-9 : NAN;
    const char *text = source_read(&cpu->usage_file);
    return text && scan_keyed_u64(text, "usage_usec ", &count) ? (double)count * 1e-6 : NAN;
}

static bool add_if_other(struct cgroup_others *others, const struct job *job, pid_t pid)
{
    struct process_stat stat;
    int64_t nanoseconds;
    if (job_owns(job, pid))
        return true;
    if (!process_stat_read(pid, &stat) || !process_cpu_nanoseconds(pid, &nanoseconds))
        return false;
    others->cpu_seconds += (double)nanoseconds * 1e-9;
    /* What the supervisor reaps is the job's. */
    if (pid == job->supervisor)
        return true;
    others->cpu_seconds += (double)(stat.child_user_ticks + stat.child_system_ticks) / (double)sysconf(_SC_CLK_TCK);
    if (getsid(pid) != getpid() && !(stat.parent == job->supervisor && stat.forked_without_exec)) {
        others->pid_sum += (uint64_t)pid;
        others->faults += stat.minor_faults + stat.child_minor_faults;
    }
    return true;
}

static bool read_others(const struct cgroup_cpu *cpu, const struct job *job, struct cgroup_others *others)
{
    struct stat folder;
    char pids[LONGEST_PID_LIST + 2];
    /* The counter includes the cgroups below, whose processes are not listed. Each of them is a link to the folder. */
    if (stat(cpu->folder, &folder) < 0 || folder.st_nlink > 2 ||
        !path_read_text(pids, sizeof(pids), "%s/cgroup.procs", cpu->folder) || strlen(pids) >= LONGEST_PID_LIST)
        return false;
    *others = (struct cgroup_others){0};
    uint64_t pid;
    for (const char *line = pids; line; line = scan_next_line(line))
        if (!scan_u64(&(const char *){line}, &pid) || !pid || !add_if_other(others, job, (pid_t)pid))
            return false;
    return true;
}

void cgroup_cpu_open(struct cgroup_cpu *cpu, const struct sensing *sensing)
{
    struct cgroup_tables tables;
    struct cgroup cgroup;
    cgroup_tables_read(&tables, sensing->procfs, 0);
    bool found = cgroup_find(&tables, sensing->sysfs, "cpuacct", &cgroup);
    cgroup_tables_free(&tables);
    /* The top one is the machine's or a container's, where processes such as health checks come and go unseen. */
    if (!found || !cgroup.folder[cgroup.mount_length])
        return;
    *cpu = (struct cgroup_cpu){xstrdup(cgroup.folder), .version = cgroup.version};
    if (source_open(&cpu->usage_file, "%s/%s", cpu->folder, cpu->version == 1 ? "cpuacct.usage" : "cpu.stat") &&
        read_others(cpu, sensing->job, &cpu->others_at_start))
        cpu->seconds_at_start = read_seconds(cpu);
    else
        cgroup_cpu_close(cpu);
}

double cgroup_cpu_of_job(struct cgroup_cpu *cpu, const struct job *job)
{
    struct cgroup_others others, before = cpu->others_at_start;
    if (!cpu->folder)
        return NAN;
    /* The cgroup is read last at the start and first at the end, so that a delay can only lower the result. */
    double seconds = read_seconds(cpu) - cpu->seconds_at_start;
    if (!read_others(cpu, job, &others) || others.pid_sum != before.pid_sum || others.faults != before.faults)
        return NAN;
    return seconds - (others.cpu_seconds - before.cpu_seconds);
}

void cgroup_cpu_close(struct cgroup_cpu *cpu)
{
    source_close(&cpu->usage_file);
    free(cpu->folder);
    cpu->folder = NULL;
}
