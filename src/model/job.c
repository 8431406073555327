#include "model/job.h"

#include <sys/wait.h>
#include <unistd.h>

#define TIMED_OUT_STATUS 124

bool job_is_outsider(const struct job *job, pid_t pid)
{
    for (int i = 0; i < job->outsider_count; i++)
        if (job->outsiders[i] == pid)
            return true;
    return false;
}

bool job_excludes(const struct job *job, pid_t pid)
{
    /* A recorder leads a session. */
    return job_is_outsider(job, pid) || (job->recorder > 0 && getsid(pid) == job->recorder);
}

void job_add_outsider(struct job *job, pid_t pid)
{
    if (pid > 0 && job->outsider_count < MOST_OUTSIDERS)
        job->outsiders[job->outsider_count++] = pid;
}

void job_forget_outsider(struct job *job, pid_t pid)
{
    for (int i = 0; i < job->outsider_count; i++)
        if (job->outsiders[i] == pid)
            job->outsiders[i] = job->outsiders[--job->outsider_count];
}

pid_t job_root(const struct job *job)
{
    return job->kind == JOB_ATTACHED ? job->pid : job->supervisor;
}

bool job_owns(const struct job *job, pid_t pid)
{
    pid_t branch = process_branch_under(job_root(job), pid);
    if (job->kind != JOB_ATTACHED)
        return branch && !job_is_outsider(job, branch);
    /* A job can have started the recording itself. */
    return pid == job->pid || (branch && pid != job->supervisor && !process_branch_under(job->supervisor, pid));
}

int job_exit_code(const struct job *job)
{
    if (job->timed_out)
        return TIMED_OUT_STATUS;
    return WIFSIGNALED(job->wait_status) ? 128 + WTERMSIG(job->wait_status) : WEXITSTATUS(job->wait_status);
}
