#include "capture/supervisor.h"

#include "base/clock.h"
#include "base/helper.h"
#include "capture/command_words.h"
#include "capture/descriptors.h"
#include "capture/hang_watch.h"
#include "capture/job_variables.h"
#include "capture/launch/hydra.h"
#include "capture/reaper.h"
#include "capture/recorder_client.h"
#include "capture/relay.h"
#include "capture/signal_forwarder.h"
#include "capture/spawn.h"
#include "capture/terminal.h"
#include "capture/timeout_command.h"

#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* This is longer than the recorder waits for a GPU driver. */
#define READY_WAIT_SECONDS 2.0
#define MONITOR_REAP_SECONDS 0.1
#define SURVIVOR_POLL_SECONDS 0.05
/* A process that SIGKILL has not ended by then is stuck inside the kernel. */
#define KILL_WAIT_SECONDS 1.0

struct supervisor {
    const struct plan *plan;
    struct job *job;
    struct spawn spawn;
    struct recorder_client client;
    struct reaper reaper;
    struct signal_forwarder forwarder;
    double gate_deadline; /* It is INFINITY once the gate is open. */
    double timeout, kill_time;
    double cpu_seconds_before; /* Earlier rounds used this much. */
};

/* The user started this process. It is the supervisor, or else its parent. */
static pid_t first_process;
/* A program such as mysql wipes its password from what ps shows, so our processes must not show it either. */
static char **shown_command;

void supervisor_hold_standard_descriptors(void)
{
    /* They close on exec, so the job finds them closed, as it would have. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
}

static void open_gate(struct supervisor *supervisor)
{
    double timeout = settings_number(supervisor->plan->settings, SETTING_TIMEOUT);
    supervisor->job->started = clock_monotonic();
    supervisor->gate_deadline = INFINITY;
    supervisor->timeout = timeout > 0 ? supervisor->job->started + timeout : INFINITY;
    spawn_release(&supervisor->spawn);
}

static void note_spawn(struct supervisor *supervisor)
{
    spawn_read_outcome(&supervisor->spawn);
    /* A signal can end it at the gate. */
    if (supervisor->job->started == 0)
        open_gate(supervisor);
    if (!supervisor->spawn.error) {
        supervisor->job->stage = JOB_RUNNING;
        supervisor->client.is_behind = true;
    }
}

/* A node's recorder has the settings of whichever rank started it, so this rank's own must agree. */
static bool is_to_stop_for_hang(const struct supervisor *supervisor)
{
    return supervisor->client.asks_to_stop && hang_watch_stops_job(supervisor->plan->settings);
}

/* Returns when the next call is due. */
static double enforce_timeout(struct supervisor *supervisor)
{
    struct job *job = supervisor->job;
    double now = clock_monotonic();
    if (!job->timed_out) {
        if ((now < supervisor->timeout && !is_to_stop_for_hang(supervisor)) || supervisor->reaper.command_ended)
            return supervisor->timeout;
        job->timed_out = true;
        job->stopped_for_hang = now < supervisor->timeout;
        job->asked_time = job->asked_time ? job->asked_time : now;
        supervisor->kill_time = now + settings_number(supervisor->plan->settings, SETTING_KILL_AFTER);
        reaper_signal_all(job, SIGTERM);
        reaper_signal_all(job, SIGCONT);
    }
    if (now >= supervisor->kill_time)
        reaper_signal_all(job, SIGKILL);
    else if (!supervisor->reaper.command_ended)
        return supervisor->kill_time;
    return now + SURVIVOR_POLL_SECONDS;
}

/* A timeout ends the whole job, and not only its first process. */
static bool all_has_ended(struct supervisor *supervisor)
{
    struct job *job = supervisor->job;
    if (!supervisor->reaper.command_ended || !job->timed_out)
        return supervisor->reaper.command_ended;
    if (clock_monotonic() < supervisor->kill_time + KILL_WAIT_SECONDS && reaper_signal_all(job, 0) > 0)
        return false;
    reaper_collect(&supervisor->reaper, job);
    job->ended = clock_monotonic();
    return true;
}

static void note_signals(struct supervisor *supervisor)
{
    struct job *job = supervisor->job;
    if (supervisor->forwarder.end_requests.is_certain && !job->was_asked_to_end) {
        job->was_asked_to_end = true;
        job->asked_time = job->asked_time ? job->asked_time : clock_monotonic();
        supervisor->client.is_behind = true;
        if (supervisor->plan->on_request_to_end)
            supervisor->plan->on_request_to_end();
    }
    if (!supervisor->forwarder.last_signal)
        return;
    job->last_signal = supervisor->forwarder.last_signal;
    job->last_signal_time = clock_monotonic();
    supervisor->forwarder.last_signal = 0;
    supervisor->client.is_behind = true;
}

/* Polls for the changes that raise no event. Returns when the next call is due. */
static double follow_job(const struct job *job)
{
    return fmin(terminal_follow(first_process, job->pid, clock_monotonic() - job->started),
                descriptors_follow(job->pid));
}

static void watch(struct supervisor *supervisor)
{
    struct recorder_client *client = &supervisor->client;
    for (double due = 0;;) {
        struct pollfd descriptors[] = {
            {.fd = supervisor->spawn.gate, .events = POLLIN},
            {.fd = supervisor->reaper.command_ended ? -1 : supervisor->forwarder.signals, .events = POLLIN},
            {.fd = supervisor->reaper.command_ended ? -1 : supervisor->forwarder.monitor_socket, .events = POLLIN},
            recorder_client_descriptor(client),
        };
        clock_poll(descriptors, COUNT_OF(descriptors), due);
        /* Once the command is reaped, its pid is no longer safe to signal. */
        due = supervisor->reaper.command_ended ? INFINITY : signal_forwarder_work(&supervisor->forwarder);
        note_signals(supervisor);
        client->is_behind |= reaper_collect(&supervisor->reaper, supervisor->job);
        if (supervisor->spawn.gate >= 0 && (descriptors[0].revents || supervisor->reaper.command_ended))
            note_spawn(supervisor);
        if (all_has_ended(supervisor))
            return;

        recorder_client_work(client, supervisor->job);
        if (isfinite(supervisor->gate_deadline) &&
            (client->ready || client->socket < 0 || clock_monotonic() >= supervisor->gate_deadline))
            open_gate(supervisor);
        if (supervisor->reaper.stop_signal && !supervisor->job->timed_out && !supervisor->reaper.command_ended)
            signal_forwarder_stop_with_job(&supervisor->forwarder, supervisor->reaper.stop_signal, supervisor->timeout);
        supervisor->reaper.stop_signal = 0;
        if (supervisor->job->stage == JOB_RUNNING && !supervisor->reaper.command_ended)
            due = fmin(due, follow_job(supervisor->job));
        due = fmin(fmin(due, supervisor->gate_deadline), enforce_timeout(supervisor));
    }
}

static void conclude(struct supervisor *supervisor)
{
    struct job *job = supervisor->job;
    pid_t monitor = supervisor->forwarder.monitor;
    bool has_monitor = monitor > 0 && job_is_outsider(job, monitor);
    if (has_monitor)
        kill(monitor, SIGKILL);
    relay_stop();
    job->supervisor_cpu_seconds = clock_own_cpu() - supervisor->cpu_seconds_before;
    terminal_take_back(job->pid);
    signal_forwarder_close(&supervisor->forwarder);
    close(supervisor->reaper.own_io);
    if (supervisor->plan->folder)
        recorder_client_conclude(&supervisor->client, supervisor->plan, job);
    if (has_monitor)
        helper_reap(monitor, clock_monotonic() + MONITOR_REAP_SECONDS, NULL);
}

/* Treats the real supervisor as its job, and so passes on its signals, its stops and its end. */
static _Noreturn void stand_in_for(pid_t child, struct supervisor *supervisor)
{
    static struct job job;
    static const struct plan unrecorded;
    job = (struct job){.stage = JOB_RUNNING, .supervisor = getpid(), .pid = child, .started = clock_monotonic()};
    supervisor->plan = &unrecorded;
    supervisor->job = &job;
    descriptors_release();
    signal_forwarder_start(&supervisor->forwarder, child, shown_command);
    job_add_outsider(&job, supervisor->forwarder.monitor);
    watch(supervisor);
    conclude(supervisor);
    supervisor_exit_like(&job);
}

void supervisor_leave_inherited_children(char *const *command)
{
    static struct supervisor parent;
    struct inherited_state inherited;
    if (first_process)
        return;
    first_process = getpid();
    shown_command = command_masked(command);
    helper_replace_arguments(command, shown_command);
    descriptors_note_locks();
    if (!reaper_has_children())
        return;
    parent = (struct supervisor){
        .spawn.gate = -1, .client.socket = -1, .reaper.own_io = -1, .gate_deadline = INFINITY, .timeout = INFINITY};
    spawn_take_over_signals(&inherited);
    pid_t child = signal_forwarder_open(&parent.forwarder) ? fork() : -1;
    if (child > 0)
        stand_in_for(child, &parent);
    /* "pkill jobmeter" must hit only one of the two, or the job would get the signal twice. */
    if (child == 0)
        helper_rename("jm-supervisor", shown_command);
    signal_forwarder_close(&parent.forwarder);
    spawn_restore_inherited(&inherited);
}

int supervise(const struct plan *plan, struct job *job, struct error *err)
{
    static struct supervisor supervisor;
    static struct inherited_state inherited;
    supervisor_leave_inherited_children(plan->command);
    /* Signals stay blocked between rounds, so that one sent then ends the next round as it starts. */
    if (!supervisor.plan)
        spawn_take_over_signals(&inherited);
    double spent = supervisor.plan ? clock_own_cpu() : 0;
    *job = (struct job){.rank = plan->launch.rank, .supervisor = getpid()};
    job_variables_sum(job, &plan->variables);
    supervisor = (struct supervisor){plan, job, .gate_deadline = clock_monotonic() + READY_WAIT_SECONDS,
                                     .timeout = INFINITY, .cpu_seconds_before = spent};

    if (!signal_forwarder_open(&supervisor.forwarder)) {
        error_from_errno(err, "cannot watch for signals");
        return error_advise(err, OWN_FAILURE_STATUS, NULL);
    }
    reaper_open(&supervisor.reaper, job);
    supervisor.client.socket = -1;
    if (plan->folder)
        recorder_client_start(&supervisor.client, plan, job);
    if (spawn_prepare(&supervisor.spawn, plan->command, &inherited, err) < 0) {
        conclude(&supervisor);
        return error_advise(err, OWN_FAILURE_STATUS, NULL);
    }
    if (!plan->has_more_rounds)
        descriptors_release();
    /* The signal monitor comes after the job's process, so that no signal reaches it and misses the job. */
    job->pid = supervisor.spawn.pid;
    signal_forwarder_start(&supervisor.forwarder, job->pid, shown_command);
    job_add_outsider(job, supervisor.forwarder.monitor);

    watch(&supervisor);
    signal_forwarder_read_last_signals(&supervisor.forwarder);
    note_signals(&supervisor);
    if (!supervisor.spawn.error) {
        job->ended = fmax(job->ended, job->started);
        job->stage = JOB_ENDED;
        job->was_asked_to_end |= end_requests_cut_short(&supervisor.forwarder.end_requests, job->started, job->ended) ||
                                 timeout_command_expired(plan->command, job, &supervisor.reaper);
    }
    conclude(&supervisor);
    return supervisor.spawn.error ? spawn_explain_failure(&supervisor.spawn, plan->command[0], err) : 0;
}

void supervisor_exit_like(const struct job *job)
{
    if (getpid() == first_process)
        hydra_delay_cleanup(job);
    /* An exit status of 130 would not stop a shell's loop, as death by SIGINT does. PID 1 survives this. */
    if (!job->timed_out && WIFSIGNALED(job->wait_status)) {
        int number = WTERMSIG(job->wait_status);
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        /* A core file of ours could replace the job's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        prctl(PR_SET_DUMPABLE, 0);
        signal(number, SIG_DFL);
        kill(getpid(), number);
        sigprocmask(SIG_UNBLOCK, &one, NULL);
    }
    _exit(job_exit_code(job));
}
