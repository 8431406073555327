#include "viewer/server.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/text.h"
#include "base/words.h"
#include "model/object_io.h"
#include "store/liveness.h"
#include "viewer/state.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SECONDS_TO_END 5.0
#define SECONDS_FOR_CHILDREN 1.0
#define POLL_SECONDS 0.02

/* The program is the recorded process, and the proxy is a child that ends with it. */
static _Noreturn void become_program(const struct server *server)
{
    char **argv = words_argv(server->words);
    pid_t program = getpid(), proxy = fork();
    if (proxy == 0) {
        helper_die_with_parent(program);
        proxy_serve(&server->proxy);
    }
    int code = errno, log = open(server->log_file, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 && proxy > 0 &&
        setenv("TMPDIR", server->temporary_folder, 1) == 0)
        execv(argv[0], argv);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", argv[0], strerror(proxy < 0 ? code : errno));
    _exit(127);
}

static _Noreturn void become_server(struct server server, int gate)
{
    char go;
    setsid();
    /* Its working folder would keep a file system from being unmounted. */
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1 || chdir("/") < 0)
        _exit(0);
    /* If stdin was closed, the listener has its number. */
    server.proxy.listener = fcntl(server.proxy.listener, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    helper_drop_descriptors(&server.proxy.listener, 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGTERM, SIG_DFL);
    if (server.words)
        become_program(&server);
    proxy_serve(&server.proxy);
}

static void describe_process(struct server_record *record, pid_t pid)
{
    struct recorder_record found;
    liveness_describe(recorder_record_init(&found), &pid, 1);
    text_set(&record->pid_space, found.pid_space);
    ARRAY_EACH (process, found.processes)
        *ARRAY_PUSH(record->processes) = *process;
    recorder_record_free(&found);
}

int server_start(const struct server *server, struct server_record *record, const char *record_path, struct error *err)
{
    int gate;
    pid_t pid = helper_fork(&gate);
    if (pid < 0)
        return error_from_errno(err, "cannot start a process");
    if (pid == 0)
        become_server(*server, gate);
    describe_process(record, pid);
    struct buffer text = {0};
    object_append_indented_json(&text, server_record_type(), record);
    int status = server_is_alive(record)
                     ? state_write(record_path, buffer_text(&text), err)
                     : error_set(err, "cannot keep track of a process here: /proc does not show this PID namespace");
    if (status == 0)
        send(gate, "", 1, MSG_NOSIGNAL);
    close(gate);
    buffer_free(&text);
    return status;
}

struct server_record server_record_load(const char *path)
{
    struct server_record record;
    object_load_json(path, server_record_type(), &record);
    return record;
}

bool server_is_alive(const struct server_record *record)
{
    struct recorder_record borrowed = {.exists = true,
                                       .pid_space = record->pid_space,
                                       .processes = {record->processes.items, record->processes.count}};
    enum liveness liveness = liveness_check(&borrowed);
    /* One that has been killed holds its port until it is dead. */
    return record->processes.count == 1 && (liveness == LIVENESS_ALIVE || liveness == LIVENESS_KILLED);
}

static bool ends_in_time(const struct server_record *record)
{
    double deadline = clock_monotonic() + SECONDS_TO_END;
    while (server_is_alive(record) && clock_monotonic() < deadline)
        clock_poll(NULL, 0, clock_monotonic() + POLL_SECONDS);
    return !server_is_alive(record);
}

/* Its pid is not used again while its group has a member. */
static void end_children(pid_t group)
{
    double deadline = clock_monotonic() + SECONDS_FOR_CHILDREN;
    while (kill(-group, 0) == 0) {
        if (clock_monotonic() >= deadline) {
            kill(-group, SIGKILL);
            return;
        }
        clock_poll(NULL, 0, clock_monotonic() + POLL_SECONDS);
    }
}

int server_stop(const struct server_record *record, struct error *err)
{
    pid_t pid = record->processes.count ? record->processes.items[0].pid : 0;
    if (pid <= 1 || !server_is_alive(record))
        return 0;
    /* It leads its group, unless it has only just been forked. */
    pid_t target = getpgid(pid) == pid ? -pid : pid;
    if (kill(target, SIGTERM) < 0 && errno != ESRCH)
        return error_from_errno(err, "cannot end process %d", (int)pid);
    if (!ends_in_time(record))
        kill(target, SIGKILL);
    else if (target < 0)
        end_children(pid);
    return ends_in_time(record) ? 0 : error_set(err, "process %d does not end, even when killed", (int)pid);
}
