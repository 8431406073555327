#include "viewer/loopback.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "viewer/socket_owner.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define LARGEST_REPLY_BYTES (1 << 20)
#define CONNECT_SECONDS 10

static struct sockaddr_in address_of(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
}

int loopback_listen(int *port)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    /* Connections that have just closed do not count as a use of the port. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    struct sockaddr_in address = address_of(*port);
    socklen_t size = sizeof(address);
    if (bind(fd, (struct sockaddr *)&address, size) == 0 && getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
        listen(fd, SOMAXCONN) == 0) {
        *port = ntohs(address.sin_port);
        return fd;
    }
    int code = errno;
    close(fd);
    errno = code;
    return -1;
}

int loopback_free_port(void)
{
    int port = 0, fd = loopback_listen(&port);
    if (fd < 0)
        return -1;
    close(fd);
    return port;
}

/* Root can read the logs anyway, and makes the connections that WSL forwards. */
static bool is_trusted(const struct sockaddr_in *local, const struct sockaddr_in *remote)
{
    uid_t owner;
    return socket_owner_find(local, remote, &owner) && (owner == geteuid() || owner == 0);
}

bool loopback_peer_is_trusted(int connection)
{
    struct sockaddr_in own = {0}, peer = {0};
    return getsockname(connection, (struct sockaddr *)&own, &(socklen_t){sizeof(own)}) == 0 &&
           getpeername(connection, (struct sockaddr *)&peer, &(socklen_t){sizeof(peer)}) == 0 &&
           is_trusted(&peer, &own);
}

bool loopback_listens(int port)
{
    struct sockaddr_in address = address_of(port);
    return is_trusted(&address, &(struct sockaddr_in){0});
}

static int connect_to(const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    /* It also limits connect(), which waits while the server's queue is full. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = CONNECT_SECONDS}, sizeof(struct timeval));
    if (connect(fd, (const struct sockaddr *)address, size) == 0)
        return fd;
    close(fd);
    return -1;
}

int loopback_connect(int port)
{
    struct sockaddr_in address = address_of(port);
    /* Another user can take a port before its server has bound it. */
    return loopback_listens(port) ? connect_to(&address, sizeof(address)) : -1;
}

int loopback_connect_path(const char *path)
{
    struct sockaddr_un address = {AF_UNIX};
    text_copy(address.sun_path, sizeof(address.sun_path), path);
    return connect_to(&address, sizeof(address));
}

bool loopback_tensorboard_answers(int port, double deadline, bool *has_xprof)
{
    static const char request[] = "GET /data/plugins_listing HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n";
    struct pollfd server = {loopback_connect(port), POLLIN};
    if (server.fd < 0)
        return false;
    struct buffer reply = {0};
    char chunk[4096];
    ssize_t size = send(server.fd, request, strlen(request), MSG_NOSIGNAL);
    while (size > 0 && reply.size < LARGEST_REPLY_BYTES && clock_poll(&server, 1, deadline) > 0 &&
           (size = read(server.fd, chunk, sizeof(chunk))) > 0)
        buffer_append(&reply, chunk, (size_t)size);
    close(server.fd);
    const char *text = buffer_text(&reply);
    bool answers = text_starts_with(text, "HTTP/") && text_starts_with(text + strcspn(text, " "), " 200");
    if (has_xprof)
        *has_xprof = strstr(text, "\"profile\":") != NULL;
    buffer_free(&reply);
    return answers;
}

char *loopback_url(int port)
{
    return xformat("http://127.0.0.1:%d/", port);
}
