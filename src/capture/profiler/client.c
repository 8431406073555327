#include "capture/profiler/client.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/libexec.h"
#include "base/message.h"
#include "base/text.h"
#include "capture/profiler/protocol.h"
#include "capture/profiler/server.h"
#include "model/records_json.h"
#include "profile/access.h"
#include "store/profile_encoder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAP_SECONDS 0.1
/* The profiler keeps below 1% of a CPU. One that uses this much more without a word is in an endless loop. */
#define RUNAWAY_CPU_SECONDS 5.0
#define RUNAWAY_CPU_SHARE 0.02
#define NATIVE_FIX                                                                                             \
    "install libdw (Debian: libdw-dev and libiberty-dev; RHEL: elfutils-devel and binutils-devel), and build " \
    "jobmeter again"

enum profile_depth profiler_depth(const struct settings *settings)
{
    const char *word = settings_text(settings, SETTING_PROFILE);
    return text_equal(word, "off") ? PROFILE_OFF : text_equal(word, "waits") ? PROFILE_WAITS : PROFILE_FULL;
}

void profiler_init(struct profiler *profiler, enum profile_depth depth, struct profiler_listener listener)
{
    *profiler = (struct profiler){depth, listener, "/proc", .socket = -1, .has_given_up = depth == PROFILE_OFF};
}

static void note_problem(struct profiler *profiler, enum profile_layer layer, const char *reason, const char *fix)
{
    struct profile_layer_record *record = RECORD_EDIT(&profiler->records, profile_layer, profile_layer_name(layer));
    text_add_clauses(&record->reason, reason);
    text_add_clauses(&record->fix, fix);
    profiler->has_news = true;
}

static _Noreturn void become_profiler(const struct profiler *profiler, pid_t parent, int socket, char *program)
{
    helper_die_with_parent(parent);
    helper_rename(PROFILER_PROCESS_NAME, NULL);
    helper_drop_descriptors(&socket, 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!program)
        profiler_serve(socket, profiler->depth == PROFILE_FULL, NULL);
    /* If the socket has that number already, dup2 leaves it to be closed by the exec. */
    if (dup2(socket, PROFILER_SOCKET) >= 0 && fcntl(PROFILER_SOCKET, F_SETFD, 0) == 0)
        execv(program, (char *[]){PROFILER_PROCESS_NAME, "{}", NULL});
    _exit(127);
}

static void start(struct profiler *profiler)
{
    bool wants_native = profiler->depth == PROFILE_FULL && !profiler->native_problem;
    char *program = wants_native ? libexec_find(PROFILER_PROGRAM) : NULL;
    if (wants_native && !program) {
        text_set(&profiler->native_problem, "this jobmeter was built without libdw");
        note_problem(profiler, LAYER_NATIVE, profiler->native_problem, NATIVE_FIX);
    }
    for (enum profile_layer layer = LAYER_PYTHON; profiler->depth == PROFILE_WAITS && layer <= LAYER_NATIVE; layer++)
        note_problem(profiler, layer, "the setting profile is 'waits'", NULL);
    profiler->yama = yama_limit(profiler->procfs);
    pid_t parent = getpid();
    profiler->pid = helper_fork(&profiler->socket);
    if (profiler->pid == 0)
        become_profiler(profiler, parent, profiler->socket, program);
    free(program);
    profiler->has_started = false;
    profiler->heard_time = clock_monotonic();
    profiler->heard_cpu_seconds = 0;
    profiler->told_stages.count = 0;
    profiler->has_given_up = profiler->pid < 0;
    if (profiler->has_given_up)
        note_problem(profiler, LAYER_WAITS, "no process could be started for the profile", NULL);
}

static bool request(const struct profiler *profiler, struct profiler_request message, int fd)
{
    return message_send(profiler->socket, &(struct iovec){&message, sizeof(message)}, 1, fd, MSG_DONTWAIT);
}

static bool tell_rank(struct profiler *profiler, size_t slot, const struct job *rank)
{
    const struct profiler_listener *listener = &profiler->listener;
    bool wants_relay = rank->stage == JOB_RUNNING && access_needs_relay(rank, profiler->yama);
    int relay = wants_relay && listener->open_relay ? listener->open_relay(listener->context, slot) : -1;
    bool is_told = request(profiler, (struct profiler_request){PROFILER_SET_RANK, slot, *rank, profiler->yama}, relay);
    if (relay >= 0)
        close(relay);
    /* A launcher may kill everything as soon as one rank has failed. */
    if (is_told && job_is_over(rank) && job_exit_code(rank))
        request(profiler, (struct profiler_request){PROFILER_END_SLICE}, -1);
    return is_told;
}

struct pollfd profiler_descriptor(const struct profiler *profiler)
{
    return (struct pollfd){.fd = profiler->socket, .events = POLLIN};
}

static double read_cpu_seconds(const struct profiler *profiler)
{
    int64_t nanoseconds = 0;
    process_cpu_nanoseconds(profiler->pid, &nanoseconds);
    return (double)nanoseconds * 1e-9;
}

/* Returns its status, or 0 if it is stuck in the kernel. */
static int end_process(struct profiler *profiler)
{
    int status = 0;
    profiler->cpu_seconds += read_cpu_seconds(profiler);
    kill(profiler->pid, SIGKILL);
    close(profiler->socket);
    profiler->socket = -1;
    helper_reap(profiler->pid, clock_monotonic() + REAP_SECONDS, &status);
    return status;
}

static void note_death(struct profiler *profiler, const char *how)
{
    profiler->has_given_up = profiler->depth != PROFILE_FULL || profiler->native_problem;
    if (profiler->has_given_up) {
        char *reason = xformat("the profiler died (%s), so the profile ends early", how);
        note_problem(profiler, LAYER_WAITS, reason, NULL);
        free(reason);
    } else if (profiler->has_started) {
        text_setf(&profiler->native_problem, "the profiler died (%s), and went on without native stacks", how);
        note_problem(profiler, LAYER_NATIVE, profiler->native_problem, NULL);
    } else {
        text_set(&profiler->native_problem, "the program " PROFILER_PROGRAM " did not start");
        note_problem(profiler, LAYER_NATIVE, profiler->native_problem,
                     "install libdw (Debian: libdw1; RHEL: elfutils-libs)");
    }
}

static void note_crash(struct profiler *profiler)
{
    int status = end_process(profiler);
    note_death(profiler, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

static void end_if_runaway(struct profiler *profiler)
{
    double silence = clock_monotonic() - profiler->heard_time,
           allowed = RUNAWAY_CPU_SECONDS + silence * RUNAWAY_CPU_SHARE;
    if (silence < allowed || read_cpu_seconds(profiler) - profiler->heard_cpu_seconds < allowed)
        return;
    end_process(profiler);
    note_death(profiler, "it was ended for using too much CPU");
}

void profiler_follow_ranks(struct profiler *profiler, const struct job *ranks, size_t count)
{
    if (profiler->socket >= 0)
        end_if_runaway(profiler);
    if (profiler->socket < 0 && !profiler->has_given_up)
        start(profiler);
    for (size_t slot = 0; profiler->socket >= 0 && slot < count; slot++) {
        if (slot == profiler->told_stages.count)
            *ARRAY_PUSH(profiler->told_stages) = JOB_PENDING;
        if (profiler->told_stages.items[slot] == ranks[slot].stage)
            continue;
        if (!tell_rank(profiler, slot, &ranks[slot]))
            return;
        profiler->told_stages.items[slot] = ranks[slot].stage;
    }
}

static void take_records(struct profiler *profiler, const char *text, size_t size)
{
    struct records sent = {0};
    for (const char *end = text + size, *newline; (newline = memchr(text, '\n', (size_t)(end - text)));
         text = newline + 1)
        records_take_text(&sent, text, (size_t)(newline - text));
    /* A process that took over from another knows nothing of what that one saw. */
    ARRAY_EACH (layer, sent.of.profile_layer) {
        struct profile_layer_record *known = RECORD_EDIT(&profiler->records, profile_layer, layer->id);
        known->available |= layer->available;
        text_add_clauses(&known->reason, layer->reason);
        text_add_clauses(&known->fix, layer->fix);
    }
    records_free(&sent);
}

void profiler_collect(struct profiler *profiler)
{
    static char message[1 + MAX_PROFILE_PAYLOAD];
    while (profiler->socket >= 0) {
        ssize_t size = recv(profiler->socket, message, sizeof(message), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size < 0 && errno == ECONNRESET)
            continue;
        if (size <= 0) {
            note_crash(profiler);
            return;
        }
        profiler->has_started = true;
        profiler->heard_time = clock_monotonic();
        profiler->heard_cpu_seconds = read_cpu_seconds(profiler);
        profiler->has_finished |= message[0] == PROFILER_FINISHED;
        if (message[0] == PROFILER_RECORDS)
            take_records(profiler, message + 1, (size_t)size - 1);
        if (message[0] == PROFILER_BLOCK)
            profiler->listener.take_block(profiler->listener.context, (uint8_t *)message + 1, (size_t)size - 1);
        profiler->has_news |= message[0] == PROFILER_RECORDS;
    }
}

double profiler_finish(struct profiler *profiler, double deadline)
{
    profiler_collect(profiler);
    request(profiler, (struct profiler_request){PROFILER_FINISH}, -1);
    while (profiler->socket >= 0 && !profiler->has_finished && clock_monotonic() < deadline) {
        struct pollfd descriptor = profiler_descriptor(profiler);
        clock_poll(&descriptor, 1, deadline);
        profiler_collect(profiler);
    }
    if (profiler->socket >= 0 && !profiler->has_finished)
        note_problem(profiler, LAYER_WAITS,
                     "the profiler did not answer at the job's end, so its last samples are lost", NULL);
    if (profiler->socket >= 0)
        end_process(profiler);
    profiler->has_given_up = true;
    free(profiler->native_problem);
    free(profiler->told_stages.items);
    return profiler->cpu_seconds;
}
