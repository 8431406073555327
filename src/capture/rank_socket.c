#include "capture/rank_socket.h"

#include "base/clock.h"
#include "base/message.h"
#include "capture/ancestors.h"
#include "capture/launch/launchers.h"
#include "capture/recorder_protocol.h"
#include "capture/spool_message.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The first rank makes the folder, and its recorder waits for a GPU driver. */
#define ADMISSION_SECONDS 5.0
/* A rank that a recorder has had already is turned away, until the slower ranks are in and the address is free. */
#define RETRY_SECONDS 2.0
#define PAUSE_MICROSECONDS 2000
/* Anyone can bind an abstract address, so there are further ones, which all ranks try in the same order. */
#define ADDRESSES 8
#define SILENT_HOLDER_SECONDS 1.0

enum outcome {
    JOINED,
    TRY_AGAIN,
    HOLDER_IS_SILENT,
    HOLDER_IS_ANOTHER_USER,
    CANNOT_CONNECT
};

struct address {
    struct sockaddr_un name;
    socklen_t length;
};

static struct address address_of(const struct plan *plan, const char *name, int number)
{
    struct address address = {.name.sun_family = AF_UNIX};
    uint64_t key = launch_key_with(plan->launch.key ^ plan->launch.local_key, JOBMETER_VERSION);
    /* Containers can share a network, and yet be different nodes. */
    const char *parts[] = {plan->host, name, plan->launch.id, settings_text(plan->settings, SETTING_OUTPUT_DIR)};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = launch_key_with(key, parts[i]);
    int length = snprintf(address.name.sun_path + 1, sizeof(address.name.sun_path) - 1,
                          "jobmeter/ranks/%u/%016" PRIx64 "/%d/%d", (unsigned)geteuid(), key, plan->round, number);
    address.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return address;
}

bool rank_socket_peer_is_ours(int socket, pid_t *pid)
{
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    bool is_ours = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
    *pid = peer.pid;
    return is_ours;
}

/* The launcher is the nearest process above this one that is no rank. */
static bool descends_from_our_launcher(pid_t pid)
{
    for (struct ancestor ancestor = {0}; ancestor_next(&ancestor);)
        if (launcher_rank_of_process(ancestor.pid) < 0)
            return process_child_leading_to(ancestor.pid, pid) != 0;
    return false;
}

/* A recorder that is only slow takes the rank in later, and finds its job running. */
static enum outcome ask_for_admission(struct plan *plan, const struct job *job, const char *file_stem, int socket)
{
    char message[RECORDER_MESSAGE_SIZE + 1] = {0};
    pid_t holder;
    if (!rank_socket_peer_is_ours(socket, &holder))
        return HOLDER_IS_ANOTHER_USER;
    plan->joined_own_launcher = descends_from_our_launcher(holder);
    if (send(socket, job, sizeof(*job), MSG_NOSIGNAL) != sizeof(*job))
        return TRY_AGAIN;
    if (clock_poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, clock_monotonic() + ADMISSION_SECONDS) > 0) {
        int spool;
        ssize_t size = message_receive(socket, message, RECORDER_MESSAGE_SIZE, &spool, MSG_DONTWAIT);
        if (size <= 0)
            return TRY_AGAIN;
        bool is_spooled = message[0] == RECORDER_SPOOLED;
        if (is_spooled)
            spool_message_take(message, (size_t)size, plan->folder);
        run_folder_adopt(plan->folder, is_spooled ? plan->folder->new_destination : message + 1, file_stem,
                         plan->launch.key, spool);
    } else {
        run_folder_free(plan->folder);
    }
    plan->joined = socket;
    return JOINED;
}

static enum outcome try_address(struct plan *plan, const struct job *job, const char *file_stem, struct address address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    enum outcome outcome = CANNOT_CONNECT;
    if (fd < 0)
        return outcome;
    if (connect(fd, (struct sockaddr *)&address.name, address.length) == 0) {
        outcome = ask_for_admission(plan, job, file_stem, fd);
    } else if (errno == EAGAIN) {
        outcome = TRY_AGAIN;
    } else if (bind(fd, (struct sockaddr *)&address.name, address.length) < 0) {
        outcome = errno == EADDRINUSE ? HOLDER_IS_SILENT : CANNOT_CONNECT;
    } else if (listen(fd, MAX_LOCAL_RANKS) == 0) {
        plan->listener = fd;
        outcome = JOINED;
    }
    if (outcome != JOINED)
        close(fd);
    return outcome;
}

bool rank_socket_open(struct plan *plan, const struct job *job, const char *name, const char *file_stem)
{
    double since = clock_monotonic();
    for (int number = 0; number < ADDRESSES;) {
        enum outcome outcome = try_address(plan, job, file_stem, address_of(plan, name, number));
        double waited = clock_monotonic() - since;
        if (outcome == JOINED || outcome == CANNOT_CONNECT || (outcome == TRY_AGAIN && waited > RETRY_SECONDS))
            return outcome == JOINED;
        if (outcome == HOLDER_IS_ANOTHER_USER || (outcome == HOLDER_IS_SILENT && waited > SILENT_HOLDER_SECONDS)) {
            number++;
            since = clock_monotonic();
        } else {
            usleep(PAUSE_MICROSECONDS);
        }
    }
    return false;
}
