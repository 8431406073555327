#include "viewer/loopback.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LARGEST_REPLY_BYTES (1 << 20)

static struct sockaddr_in address_of(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
}

int loopback_free_port(int wanted)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    /* As the servers do, so that connections that have just closed do not count. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){wanted != 0}, sizeof(int));
    struct sockaddr_in address = address_of(wanted);
    socklen_t size = sizeof(address);
    bool is_free =
        bind(fd, (struct sockaddr *)&address, size) == 0 && getsockname(fd, (struct sockaddr *)&address, &size) == 0;
    int code = errno;
    close(fd);
    errno = code;
    return is_free ? ntohs(address.sin_port) : -1;
}

static int connect_to(int port)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    /* It also limits connect(), which waits while the server's queue is full. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    struct sockaddr_in address = address_of(port);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;
    close(fd);
    return -1;
}

bool loopback_listens(int port)
{
    int fd = connect_to(port);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool loopback_tensorboard_answers(int port, double deadline, bool *has_xprof)
{
    static const char request[] = "GET /data/plugins_listing HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n";
    struct pollfd server = {connect_to(port), POLLIN};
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
