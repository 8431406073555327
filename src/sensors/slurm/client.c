#include "sensors/slurm/client.h"

#include "base/clock.h"
#include "base/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_CALL_SECONDS 60
#define LONGEST_OUTPUT_BYTES (1U << 20)
#define REAP_SECONDS 0.05

/* Signals stay blocked in it, since Slurm sends a job's signals to all of its processes. */
static _Noreturn void become(const char *const *words, int output, pid_t parent)
{
    helper_die_with_parent(parent);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    /* An empty entry in PATH must not find a program in the job's folder. */
    if (chdir("/") == 0)
        execvp(words[0], (char *const *)words);
    dprintf(STDERR_FILENO, "cannot run %s: %s", words[0], strerror(errno));
    _exit(127);
}

void client_start(struct client *client, const char *const *words)
{
    int ends[2];
    pid_t parent = getpid();
    client_stop(client);
    *client = (struct client){.pid = -1, .output = -1, .started = clock_monotonic()};
    signal(SIGCHLD, SIG_DFL);
    if (pipe2(ends, O_CLOEXEC) == 0) {
        client->output = ends[0];
        if ((client->pid = fork()) == 0)
            become(words, ends[1], parent);
        close(ends[1]);
    }
    if (client->pid < 0)
        buffer_printf(&client->text, "cannot start %s: %s", words[0], strerror(errno));
}

static void end_call(struct client *client)
{
    if (client->pid > 0) {
        kill(client->pid, SIGKILL);
        helper_reap(client->pid, clock_monotonic() + REAP_SECONDS, NULL);
    }
    if (client->pid && client->output >= 0)
        close(client->output);
    client->pid = 0;
}

/* Returns whether the output has ended. */
static bool read_output(struct client *client, double deadline)
{
    struct pollfd output = {.fd = client->output, .events = POLLIN};
    while (clock_poll(&output, 1, deadline) > 0) {
        char piece[4096];
        ssize_t size = read(client->output, piece, sizeof(piece));
        if (size <= 0 || client->text.size > LONGEST_OUTPUT_BYTES)
            return true;
        buffer_append(&client->text, piece, (size_t)size);
    }
    return false;
}

bool client_finish(struct client *client, double deadline)
{
    int status = 0;
    if (!client->pid)
        return false;
    if (client->pid > 0 && read_output(client, deadline) && helper_reap(client->pid, deadline, &status)) {
        client->pid = -1;
        client->succeeded = status == 0;
    }
    if (client->pid > 0 && clock_monotonic() < client->started + LONGEST_CALL_SECONDS)
        return false;
    end_call(client);
    return true;
}

void client_stop(struct client *client)
{
    end_call(client);
    buffer_free(&client->text);
}
