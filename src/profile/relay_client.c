#include "profile/relay_client.h"

#include "base/message.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

/* The supervisor may share its CPU with a busy rank. */
#define ANSWER_MICROSECONDS 100000

void relay_client_open(struct relay_client *client, int socket)
{
    struct timeval longest_wait = {.tv_usec = ANSWER_MICROSECONDS};
    *client = (struct relay_client){socket};
    if (socket >= 0 && setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &longest_wait, sizeof(longest_wait)) < 0)
        relay_client_close(client);
}

void relay_client_close(struct relay_client *client)
{
    if (client->socket >= 0)
        close(client->socket);
    client->socket = -1;
    client->is_late = false;
}

static bool receive(struct relay_client *client, struct relay_answer *answer, int *fd, int flags)
{
    ssize_t size = message_receive(client->socket, answer, sizeof(*answer), fd, flags);
    client->is_late = size < 0 && (errno == EAGAIN || errno == EINTR);
    if (size == sizeof(*answer))
        client->cpu_seconds += answer->cpu_seconds;
    else if (!client->is_late)
        relay_client_close(client);
    return size == sizeof(*answer);
}

bool relay_client_has_caught_up(struct relay_client *client)
{
    struct relay_answer outdated;
    int fd;
    if (client->is_late && receive(client, &outdated, &fd, MSG_DONTWAIT) && fd >= 0)
        close(fd);
    return !client->is_late;
}

bool relay_client_ask(struct relay_client *client, struct relay_request request, struct relay_answer *answer, int *fd)
{
    *fd = -1;
    if (!relay_client_has_caught_up(client))
        return false;
    if (message_send(client->socket, &(struct iovec){&request, sizeof(request)}, 1, -1, MSG_DONTWAIT))
        return receive(client, answer, fd, 0);
    relay_client_close(client);
    return false;
}
