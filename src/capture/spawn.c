#include "capture/spawn.h"

#include "base/file.h"
#include "base/file_server.h"
#include "base/helper.h"
#include "base/secrets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CANNOT_RUN_STATUS 126
#define NOT_FOUND_STATUS 127

void spawn_take_over_signals(struct inherited_state *inherited)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->on_child);
    getrlimit(RLIMIT_NOFILE, &inherited->open_files);
}

void spawn_restore_inherited(const struct inherited_state *inherited)
{
    setrlimit(RLIMIT_NOFILE, &inherited->open_files);
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

static _Noreturn void become_job(int gate, char *const *command, const struct inherited_state *inherited)
{
    char word;
    spawn_restore_inherited(inherited);
    if (recv(gate, &word, 1, 0) == 1) {
        execvp(command[0], command);
        int code = errno;
        send(gate, &code, sizeof(code), MSG_NOSIGNAL);
    }
    _exit(NOT_FOUND_STATUS);
}

int spawn_prepare(struct spawn *spawn, char *const *command, const struct inherited_state *inherited, struct error *err)
{
    *spawn = (struct spawn){0};
    spawn->pid = helper_fork(&spawn->gate);
    if (spawn->pid == 0)
        become_job(spawn->gate, command, inherited);
    return spawn->pid < 0 ? error_from_errno(err, "cannot start a process for the job") : 0;
}

void spawn_release(const struct spawn *spawn)
{
    send(spawn->gate, "", 1, MSG_NOSIGNAL);
}

void spawn_read_outcome(struct spawn *spawn)
{
    if (spawn->gate < 0)
        return;
    if (recv(spawn->gate, &spawn->error, sizeof(spawn->error), MSG_DONTWAIT) != sizeof(spawn->error))
        spawn->error = 0;
    close(spawn->gate);
    spawn->gate = -1;
}

int spawn_explain_failure(const struct spawn *spawn, const char *program, struct error *err)
{
    bool has_path = strchr(program, '/') != NULL;
    const char *cause = strerror(spawn->error);
    bool exists = file_server_answers(program) && file_exists(program);
    if (spawn->error == ENOENT)
        cause = !has_path ? "command not found" : exists ? "its interpreter or loader is missing" : cause;
    else if (has_path && exists && folder_exists(program))
        cause = strerror(EISDIR);
    char *shown = secrets_mask_text(program);
    error_set(err, "cannot run '%s': %s", shown, cause);
    free(shown);
    const char *fix = NULL;
    if (spawn->error == ENOENT && strchr(program, ' '))
        fix = "Give the program and its arguments as separate words, or use: sh -c 'COMMAND'";
    else if (spawn->error == ENOENT && !has_path && strchr(program, '='))
        fix = "Put variables in front of jobmeter, or use: env NAME=VALUE COMMAND";
    else if (spawn->error == ENOENT && !has_path && exists)
        fix = "To run a file in this folder, put ./ or its interpreter in front of it.";
    return error_advise(err, spawn->error == ENOENT ? NOT_FOUND_STATUS : CANNOT_RUN_STATUS, fix);
}
