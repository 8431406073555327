#include "capture/spool_message.h"

#include "base/file_server.h"
#include "capture/recorder_protocol.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

struct header {
    char type;
    bool is_unclaimed, began_pending, has_gitignore, is_silent;
    struct claim_identity claim_identity;
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static void send_with_descriptor(int socket, struct iovec *parts, size_t count, int fd)
{
    union control control = {0};
    struct msghdr message = {
        .msg_iov = parts, .msg_iovlen = count, .msg_control = &control, .msg_controllen = sizeof(control)};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    memcpy(CMSG_DATA(&control.header), &fd, sizeof(int));
    if (socket >= 0)
        sendmsg(socket, &message, MSG_NOSIGNAL);
}

void spool_message_send(int socket, const struct run_folder *folder, bool is_silent)
{
    struct header header = {RECORDER_SPOOLED, folder->is_unclaimed,  folder->began_pending, folder->has_gitignore,
                            is_silent,        folder->claim_identity};
    struct iovec parts[] = {{&header, sizeof(header)}, {folder->destination, strlen(folder->destination)}};
    send_with_descriptor(socket, parts, COUNT_OF(parts), folder->fd);
}

void spool_message_send_file(int socket, const struct run_folder *folder)
{
    char type = RECORDER_FILE;
    send_with_descriptor(socket, &(struct iovec){&type, 1}, 1, folder->fd);
}

ssize_t spool_message_receive(int socket, void *message, size_t size, int *spool)
{
    union control control = {0};
    struct msghdr whole = {.msg_iov = &(struct iovec){message, size},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof(control)};
    ssize_t received = recvmsg(socket, &whole, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    *spool = -1;
    if (received > 0 && CMSG_FIRSTHDR(&whole) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(spool, CMSG_DATA(&control.header), sizeof(int));
    return received;
}

void spool_message_take(const char *message, size_t size, struct run_folder *folder)
{
    struct header header;
    if (size <= sizeof(header))
        return;
    memcpy(&header, message, sizeof(header));
    folder->is_spooled = true;
    folder->claim_identity = header.claim_identity;
    folder->is_unclaimed = header.is_unclaimed;
    folder->began_pending = header.began_pending;
    folder->has_gitignore = header.has_gitignore;
    snprintf(folder->new_destination, PATH_MAX, "%.*s", (int)(size - sizeof(header)), message + sizeof(header));
    file_server_set_silent(header.is_silent);
}
