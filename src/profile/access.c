#include "profile/access.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "sensors/job/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* Yama writes each refusal to the kernel's log. Only a trial shows whether a process has allowed us to read it, as
 * Open MPI's ranks do, so there are a few. */
#define MAX_LOGGED_REFUSALS 8
/* A script that measures itself allows it a moment after its recording has begun. */
#define MAX_TRIES 3
#define RETRY_SECONDS 0.25

bool access_needs_relay(const struct job *rank, enum yama_limit yama)
{
    return yama == YAMA_ANCESTORS_ONLY && rank->kind == JOB_LAUNCHED && !rank->is_hidden;
}

struct rank_access *rank_access_new(const struct job *rank, enum yama_limit yama, int relay, struct layers *layers)
{
    struct rank_access access = {layers, yama, rank->kind == JOB_ATTACHED ? rank->pid : 0,
                                 access_needs_relay(rank, yama)};
    relay_client_open(&access.relay, relay);
    return xmemdup(&access, sizeof(access));
}

void access_refuse(struct access *access, const struct refusal *refusal)
{
    struct rank_access *rank = access->rank;
    bool is_logged = refusal->cause == REFUSAL_YAMA_ANCESTORS_ONLY;
    bool may_change = is_logged ? access->pid == rank->attached : refusal->cause > REFUSAL_NO_RELAY;
    rank->logged_refusals += is_logged && rank->logged_refusals < MAX_LOGGED_REFUSALS;
    access->is_refused = true;
    access->refusals++;
    access->retry_time =
        may_change && access->refusals < MAX_TRIES ? clock_monotonic() + RETRY_SECONDS * access->refusals : INFINITY;
    layers_begin_refusal(rank->layers, access->pid, refusal);
    layers_note_refusal(rank->layers, LAYER_WAITS, access->pid);
}

static void refuse_unless_ending(struct access *access, pid_t tid, enum refusal_cause otherwise)
{
    struct refusal refusal = refusal_diagnose(access->pid, tid, otherwise);
    if (refusal.cause)
        access_refuse(access, &refusal);
}

/* With hidepid, a refused file does not exist. */
static void note_failure(struct access *access, pid_t tid, int error)
{
    const struct rank_access *rank = access->rank;
    enum refusal_cause by_yama = rank->uses_relay ? REFUSAL_NONE : refusal_by_yama(rank->yama);
    if (error == EACCES || error == EPERM)
        refuse_unless_ending(access, tid, by_yama ? by_yama : REFUSAL_SECURITY_POLICY);
    else if (error == ENOENT)
        refuse_unless_ending(access, tid, REFUSAL_NONE);
    else if (error == EMFILE || error == ENFILE)
        access_refuse(access, &(struct refusal){REFUSAL_NO_DESCRIPTORS});
}

static bool may_try(struct access *access, pid_t tid)
{
    const struct rank_access *rank = access->rank;
    bool has_tried_enough = rank->logged_refusals >= MAX_LOGGED_REFUSALS && access->pid != rank->attached;
    if (access->is_refused)
        return false;
    if (rank->yama <= YAMA_ANCESTORS_ONLY && !(has_tried_enough && !access->has_worked))
        return true;
    refuse_unless_ending(access, tid, refusal_by_yama(rank->yama));
    return false;
}

static bool ask_relay(struct access *access, enum relay_file file, pid_t tid, struct relay_answer *answer, int *fd)
{
    struct relay_client *relay = &access->rank->relay;
    if (relay_client_ask(relay, (struct relay_request){file, access->pid, tid}, answer, fd)) {
        note_failure(access, tid, answer->error);
        return !answer->error;
    }
    if (relay->is_late)
        access->has_missed_answer = true;
    else
        refuse_unless_ending(access, tid, REFUSAL_NO_RELAY);
    return false;
}

int access_open_memory(struct access *access, pid_t tid)
{
    char path[32];
    int fd = -1;
    if (!may_try(access, tid))
        return -1;
    snprintf(path, sizeof(path), "/proc/%d/mem", (int)tid);
    if (access->rank->uses_relay)
        ask_relay(access, RELAY_MEMORY, tid, &(struct relay_answer){0}, &fd);
    else if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        note_failure(access, tid, errno);
    access->has_worked = fd >= 0;
    if (access->has_worked)
        layers_end_refusal(access->rank->layers, access->pid);
    return fd;
}

static void parse_call(const char *text, struct system_call *call)
{
    if (text_starts_with(text, "running")) {
        call->state = CALL_RUNNING;
        return;
    }
    char *cursor;
    call->number = strtol(text, &cursor, 10);
    call->state = call->number < 0 ? CALL_OUTSIDE : CALL_BLOCKED;
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(cursor, &cursor, 16);
    call->sp = strtoull(cursor, &cursor, 16);
    call->pc = strtoull(cursor, &cursor, 16);
}

/* Here `kept_fd` is the thread's `stat`, which shows a running thread without a round trip. */
static void read_call_by_relay(struct access *access, pid_t tid, int *kept_fd, struct system_call *call)
{
    char text[1024];
    struct process_stat stat;
    struct relay_answer answer;
    int unused;
    if (!job_process_read_file(kept_fd, access->pid, tid, "stat", text, sizeof(text)) ||
        !process_stat_parse(text, &stat) || !stat.virtual_bytes)
        return;
    if (stat.state == 'R')
        call->state = CALL_RUNNING;
    else if (ask_relay(access, RELAY_SYSTEM_CALL, tid, &answer, &unused))
        parse_call(answer.text, call);
}

void access_read_call(struct access *access, pid_t tid, int *kept_fd, struct system_call *call)
{
    char text[SYSTEM_CALL_TEXT_SIZE];
    *call = (struct system_call){0};
    if (!may_try(access, tid))
        return;
    if (access->rank->uses_relay)
        read_call_by_relay(access, tid, kept_fd, call);
    else if (job_process_read_file(kept_fd, access->pid, tid, "syscall", text, sizeof(text)))
        parse_call(text, call);
    else if (errno != ENOENT)
        note_failure(access, tid, errno);
}

bool access_should_retry(struct access *access, double now)
{
    bool is_due = access->is_refused ? now >= access->retry_time
                                     : access->has_missed_answer && relay_client_has_caught_up(&access->rank->relay);
    if (is_due)
        access->is_refused = access->has_missed_answer = false;
    return is_due;
}

void access_reset(struct access *access)
{
    layers_end_refusal(access->rank->layers, access->pid);
    *access = (struct access){access->rank, access->pid};
}
