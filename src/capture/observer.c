#include "capture/observer.h"

#include "base/clock.h"
#include "capture/job_variables.h"
#include "capture/recorder_client.h"
#include "capture/spawn.h"

#include <math.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READY_WAIT_SECONDS 5.0
/* Kernels before 5.3 cannot tell when a process ends that is not our child, so it is polled. */
#define POLL_SECONDS 0.05

static int watch_for_the_end(pid_t pid)
{
#ifdef SYS_pidfd_open
    return pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
#else
    (void)pid;
    return -1;
#endif
}

static bool has_ended(pid_t pid, uint64_t start_ticks)
{
    struct process_stat stat;
    return pid && !(process_stat_read(pid, &stat) && stat.start_ticks == start_ticks && process_is_alive(&stat));
}

static int open_stop_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t stop;
    sigemptyset(&stop);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        /*
         * SIGHUP stays ignored under nohup. A script's background job ignores SIGINT too, but is still stopped with it.
         */
        if (numbers[i] != SIGHUP || action.sa_handler != SIG_IGN)
            sigaddset(&stop, numbers[i]);
    }
    return signalfd(-1, &stop, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct job observer_job(const struct plan *plan, pid_t pid)
{
    return (struct job){.kind = pid ? JOB_ATTACHED : JOB_MACHINE,
                        .rank = plan->launch.rank,
                        .supervisor = getpid(),
                        .pid = pid,
                        .has_total_io = true};
}

static int follow(const struct plan *plan, struct job *job, double seconds, const struct observer_hooks *hooks,
                  struct error *err)
{
    pid_t pid = job->pid;
    struct process_stat target = {0};
    struct inherited_state inherited;
    struct recorder_client client;
    double spent = hooks->learn_outcome ? clock_own_cpu() : 0; /* Earlier rounds used this much CPU time. */
    process_stat_read(pid, &target);
    job_variables_sum(job, &plan->variables);
    spawn_take_over_signals(&inherited);
    int signals = open_stop_signals();
    if (signals < 0)
        return error_from_errno(err, "cannot watch for signals");
    recorder_client_start(&client, plan, job);
    recorder_client_wait_until_ready(&client, job, clock_monotonic() + READY_WAIT_SECONDS);
    if (!client.ready) {
        recorder_client_conclude(&client, plan, job);
        return error_set(err, "the recorder did not start");
    }
    job->started = clock_monotonic();
    job->stage = JOB_RUNNING;
    client.is_behind = true;
    recorder_client_work(&client, job);
    hooks->on_start(plan);

    int end = watch_for_the_end(pid);
    for (double deadline = job->started + seconds; clock_monotonic() < deadline && client.socket >= 0;
         recorder_client_work(&client, job)) {
        struct pollfd descriptors[] = {{.fd = signals, .events = POLLIN},
                                       {.fd = end, .events = POLLIN},
                                       {.fd = hooks->fd, .events = POLLIN},
                                       recorder_client_descriptor(&client)};
        clock_poll(descriptors, COUNT_OF(descriptors),
                   pid && end < 0 ? fmin(clock_monotonic() + POLL_SECONDS, deadline) : deadline);
        job->vanished = has_ended(pid, target.start_ticks);
        if (descriptors[0].revents || descriptors[2].revents || job->vanished)
            break;
    }
    job->ended = clock_monotonic();
    job->stage = JOB_ENDED;
    if (hooks->learn_outcome && job->ended < job->started + seconds)
        hooks->learn_outcome(job);
    job->supervisor_cpu_seconds = clock_own_cpu() - spent;
    close(signals);
    if (end >= 0)
        close(end);
    recorder_client_conclude(&client, plan, job);
    return 0;
}

int observe(const struct plan *plan, pid_t pid, double seconds, const struct observer_hooks *hooks, struct error *err)
{
    struct job job = observer_job(plan, pid);
    return follow(plan, &job, seconds, hooks, err);
}

int observe_round(const struct plan *plan, struct job *job, const struct observer_hooks *hooks, struct error *err)
{
    return follow(plan, job, INFINITY, hooks, err);
}
