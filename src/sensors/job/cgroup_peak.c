#include "sensors/job/cgroup_peak.h"

#include "base/scan.h"
#include "sensors/cgroup.h"

#include <math.h>

/* The first is a share of the job's part of the mark, and the others are shares of the job's faults. */
#define STEADY_REST 0.15
#define MIN_FAULTS_COUNTED 0.8
#define FAULTS_BETWEEN_CHECKS 0.1

static double read_faults(struct cgroup_peak *peak)
{
    uint64_t faults;
    const char *text = source_read(&peak->stat_file);
    return text && scan_keyed_u64(text, peak->faults_key, &faults) ? (double)faults : NAN;
}

static bool open_files(struct cgroup_peak *peak, const struct cgroup *cgroup)
{
    bool v2 = cgroup->version == 2;
    peak->faults_key = v2 ? "pgfault " : "total_pgfault ";
    return source_open(&peak->mark_file, "%s/%s", cgroup->folder, v2 ? "memory.peak" : "memory.max_usage_in_bytes") &&
           source_open(&peak->usage_file, "%s/%s", cgroup->folder, v2 ? "memory.current" : "memory.usage_in_bytes") &&
           source_open(&peak->stat_file, "%s/memory.stat", cgroup->folder);
}

void cgroup_peak_open(struct cgroup_peak *peak, const struct sensing *sensing, double job_bytes, double job_faults)
{
    struct cgroup_tables tables;
    struct cgroup cgroup;
    *peak = (struct cgroup_peak){.mark = NAN, .rest = NAN, .job_faults_at_start = job_faults};
    /* A job that we start inherits the recorder's cgroup. */
    cgroup_tables_read(&tables, sensing->procfs, sensing->job->kind == JOB_ATTACHED ? sensing->job->pid : 0);
    bool found = cgroup_find(&tables, sensing->sysfs, "memory", &cgroup);
    cgroup_tables_free(&tables);
    /* Under cgroup v2, the controller may end above the process's own cgroup. */
    while (found && !open_files(peak, &cgroup)) {
        cgroup_peak_close(peak);
        found = cgroup_go_up(&cgroup);
    }
    peak->faults_at_start = read_faults(peak);
    cgroup_peak_read(peak, job_bytes, sensing->now);
}

struct cgroup_evidence cgroup_peak_read(struct cgroup_peak *peak, double job_bytes, double now)
{
    uint64_t mark, usage;
    double earlier_mark = peak->mark, earlier_rest = peak->rest;
    bool known = source_read_u64(&peak->usage_file, &usage) && source_read_u64(&peak->mark_file, &mark);
    peak->mark = known ? (double)mark : NAN;
    peak->rest = known ? (double)usage - job_bytes : NAN;
    peak->read_at = now;
    /* A mark that has fallen was reset by someone else. */
    if (!(peak->mark >= earlier_mark))
        return (struct cgroup_evidence){INFINITY};
    double ceiling = peak->mark - fmin(earlier_rest, peak->rest);
    return (struct cgroup_evidence){ceiling, peak->mark > earlier_mark &&
                                                 fabs(peak->rest - earlier_rest) <= STEADY_REST * ceiling};
}

bool cgroup_peak_holds_job(struct cgroup_peak *peak, double job_faults)
{
    double faults = job_faults - peak->job_faults_at_start;
    if (faults > (1 + FAULTS_BETWEEN_CHECKS) * peak->job_faults_checked) {
        peak->holds_job = read_faults(peak) - peak->faults_at_start >= MIN_FAULTS_COUNTED * faults;
        peak->job_faults_checked = faults;
    }
    return peak->holds_job;
}

void cgroup_peak_close(struct cgroup_peak *peak)
{
    source_close(&peak->mark_file);
    source_close(&peak->usage_file);
    source_close(&peak->stat_file);
}
