#include "base/message.h"

#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool message_send(int socket, struct iovec *parts, size_t count, int fd, int flags)
{
    union control control = {0};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    if (fd >= 0) {
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        memcpy(CMSG_DATA(&control.header), &fd, sizeof(int));
    }
    return socket >= 0 && sendmsg(socket, &message, flags | MSG_NOSIGNAL) >= 0;
}

ssize_t message_receive(int socket, void *message, size_t size, int *fd, int flags)
{
    union control control = {0};
    struct msghdr whole = {.msg_iov = &(struct iovec){message, size},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof(control)};
    ssize_t received = recvmsg(socket, &whole, flags | MSG_CMSG_CLOEXEC);
    *fd = -1;
    if (received > 0 && CMSG_FIRSTHDR(&whole) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&control.header), sizeof(int));
    return received;
}
