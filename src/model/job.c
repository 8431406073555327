#include "model/job.h"

#include <math.h>
#include <stdio.h>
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
    if (pid > 0 && job->outsider_count < MAX_OUTSIDERS)
        job->outsiders[job->outsider_count++] = pid;
}

void job_forget_outsider(struct job *job, pid_t pid)
{
    for (int i = 0; i < job->outsider_count; i++)
        if (job->outsiders[i] == pid)
            job->outsiders[i] = job->outsiders[--job->outsider_count];
}

static bool can_end(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGUSR1 ||
           signal == SIGUSR2 || signal == SIGALRM || signal == SIGXCPU || signal == SIGURG;
}

int job_ending_signal(int last_signal, int exit_code)
{
    return can_end(last_signal) ? last_signal : can_end(exit_code - 128) ? exit_code - 128 : 0;
}

bool job_died_of_signal_sent(int last_signal, int exit_code, bool may_have_died_first)
{
    int signal = exit_code - 128;
    bool is_usual = signal == SIGTERM || signal == SIGINT || signal == SIGUSR1 || signal == SIGUSR2;
    return (signal == last_signal && can_end(signal)) || (may_have_died_first && is_usual);
}

pid_t job_root(const struct job *job)
{
    return job->kind == JOB_ATTACHED ? job->pid : job->supervisor;
}

bool job_owns(const struct job *job, pid_t pid)
{
    pid_t branch = process_child_leading_to(job_root(job), pid);
    if (job->kind != JOB_ATTACHED)
        return branch && !job_is_outsider(job, branch);
    /* A job can have started the recording itself. */
    return pid == job->pid || (branch && pid != job->supervisor && !process_child_leading_to(job->supervisor, pid));
}

int job_exit_code(const struct job *job)
{
    if (job->timed_out)
        return TIMED_OUT_STATUS;
    return WIFSIGNALED(job->wait_status) ? 128 + WTERMSIG(job->wait_status) : WEXITSTATUS(job->wait_status);
}

bool job_is_over(const struct job *job)
{
    return job->stage == JOB_ENDED || job->stage == JOB_LOST;
}

struct job job_of_ranks(const struct job *ranks, size_t count)
{
    static const int precedence[] = {[JOB_LOST] = 0, [JOB_ENDED] = 1, [JOB_PENDING] = 2, [JOB_RUNNING] = 3};
    struct job all = ranks[0];
    for (const struct job *rank = ranks + 1; rank < ranks + count; rank++) {
        all.rank = rank->rank < all.rank ? rank->rank : all.rank;
        all.stage = precedence[rank->stage] > precedence[all.stage] ? rank->stage : all.stage;
        if (rank->started > 0 && (all.started == 0 || rank->started < all.started))
            all.started = rank->started;
        all.ended = fmax(all.ended, rank->ended);
        all.wait_status = all.wait_status ? all.wait_status : rank->wait_status;
        all.is_last_round |= rank->is_last_round;
        all.timed_out |= rank->timed_out;
        all.stopped_for_hang |= rank->stopped_for_hang;
        all.was_asked_to_end |= rank->was_asked_to_end;
        all.supervisor_cpu_seconds += rank->supervisor_cpu_seconds;
        if (rank->last_signal_time > all.last_signal_time) {
            all.last_signal = rank->last_signal;
            all.last_signal_time = rank->last_signal_time;
        }
    }
    return all;
}

struct rank_name job_rank_name(const struct job *job)
{
    struct rank_name name;
    snprintf(name.text, sizeof(name.text), "%d", job->rank);
    return name;
}
