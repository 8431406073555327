#include "capture/group_signals.h"

#include "base/clock.h"
#include "base/helper.h"
#include "capture/relay.h"
#include "capture/witness.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define ANSWER_SECONDS 0.5

static pid_t witness = -1;
static int witness_socket = -1;

void group_signals_start(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    witness = witness_start(NULL, &witness_socket);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

bool group_signals_asked_to_end(pid_t script)
{
    struct witness_message message = {.word = WITNESS_PING};
    if (witness <= 0)
        return false;
    bool was_asked = false;
    double deadline = clock_monotonic() + ANSWER_SECONDS;
    send(witness_socket, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
    while (clock_poll(&(struct pollfd){.fd = witness_socket, .events = POLLIN}, 1, deadline) > 0 &&
           recv(witness_socket, &message, sizeof(message), 0) == sizeof(message) && message.word != WITNESS_PING)
        was_asked |= relay_is_request_to_end(script, message.signal, message.pid);
    return was_asked;
}

void group_signals_stop(void)
{
    if (witness <= 0)
        return;
    kill(witness, SIGKILL);
    helper_reap(witness, clock_monotonic() + ANSWER_SECONDS, NULL);
    close(witness_socket);
    witness = -1;
}
