#include "viewer/proxy.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/memory.h"
#include "base/text.h"
#include "fleet/access.h"
#include "viewer/loopback.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define LARGEST_HEAD_BYTES (256 << 10)
#define HEAD_SECONDS 300.0
#define CHUNK_BYTES 65536
#define PAUSE_SECONDS 0.1
#define HEAD_END "\r\n\r\n"

struct connection {
    const struct proxy *proxy;
    int client;
};

/* This holds the bytes that are on their way from one socket to the other. */
struct direction {
    int from, to;
    struct buffer pending;
    bool has_ended;
};

static void refuse(int client, const char *status, const char *reason)
{
    char *reply =
        xformat("HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\nConnection: close" HEAD_END "%s\n",
                status, strlen(reason) + 1, reason);
    send(client, reply, strlen(reply), MSG_DONTWAIT);
    shutdown(client, SHUT_WR);
    free(reply);
}

static ssize_t receive(int fd, struct buffer *text)
{
    ssize_t size = recv(fd, buffer_reserve(text, CHUNK_BYTES), CHUNK_BYTES, MSG_DONTWAIT);
    buffer_truncate(text, text->size + (size_t)(size > 0 ? size : 0));
    return size;
}

static bool read_head(int client, struct buffer *request)
{
    double deadline = clock_monotonic() + HEAD_SECONDS;
    while (!strstr(buffer_text(request), HEAD_END))
        if (request->size > LARGEST_HEAD_BYTES || clock_poll(&(struct pollfd){client, POLLIN}, 1, deadline) <= 0 ||
            receive(client, request) <= 0)
            return false;
    return true;
}

/* A web page can point its own domain at 127.0.0.1, and then read the viewer with the owner's browser. */
static bool names_this_machine(const char *request)
{
    const char *header = strcasestr(request, "\r\nHost:");
    if (!header || header > strstr(request, HEAD_END))
        return true;
    header += strlen("\r\nHost:");
    header += strspn(header, " \t");
    char *host = xformat("%.*s", (int)strcspn(header, " \t\r"), header);
    bool is_local = access_host_is_local(host);
    free(host);
    return is_local;
}

/* A connection carries one request, so that no later one has to be found and changed. */
static bool rewrite(const struct buffer *request, const char *path_prefix, struct buffer *out)
{
    const char *text = buffer_text(request), *path = text + strcspn(text, " \r"), *headers = strstr(text, "\r\n");
    if (!text_starts_with(path++, " /"))
        return false;
    buffer_printf(out, "%.*s%s%.*s\r\nConnection: close", (int)(path - text), text, path_prefix, (int)(headers - path),
                  path);
    buffer_append(out, headers, request->size - (size_t)(headers - text));
    return true;
}

/* Returns false when the receiver has gone. */
static bool advance(struct direction *way)
{
    if (way->pending.size) {
        ssize_t size = send(way->to, way->pending.data, way->pending.size, MSG_DONTWAIT);
        buffer_drop_front(&way->pending, (size_t)(size > 0 ? size : 0));
        return size >= 0 || errno == EAGAIN;
    }
    ssize_t size = receive(way->from, &way->pending);
    way->has_ended = size == 0 || (size < 0 && errno != EAGAIN);
    if (way->has_ended)
        shutdown(way->to, SHUT_WR);
    return true;
}

static struct pollfd awaited(const struct direction *way)
{
    if (way->has_ended)
        return (struct pollfd){-1};
    return way->pending.size ? (struct pollfd){way->to, POLLOUT} : (struct pollfd){way->from, POLLIN};
}

static void relay(struct direction *request, struct direction *reply)
{
    while (!reply->has_ended) {
        struct pollfd fds[] = {awaited(request), awaited(reply)};
        if (clock_poll(fds, COUNT_OF(fds), INFINITY) < 0 || (fds[1].revents && !advance(reply)))
            return;
        /* A server may answer without reading all of the request. */
        if (fds[0].revents && !advance(request))
            request->has_ended = true;
    }
}

static void pass_on(const struct proxy *proxy, int client, const struct buffer *head)
{
    int server = proxy->socket_path ? loopback_connect_path(proxy->socket_path) : loopback_connect(proxy->port);
    struct direction request = {client, server}, reply = {server, client};
    if (!rewrite(head, proxy->path_prefix, &request.pending))
        refuse(client, "400 Bad Request", "The request has no path.");
    else if (server < 0)
        refuse(client, "503 Service Unavailable", "TensorBoard does not answer yet.");
    else
        relay(&request, &reply);
    if (server >= 0)
        close(server);
    buffer_free(&request.pending);
    buffer_free(&reply.pending);
}

static void *serve_connection(void *context)
{
    struct connection *connection = context;
    struct buffer head = {0};
    if (!read_head(connection->client, &head))
        refuse(connection->client, "400 Bad Request", "The request is unfinished or too large.");
    else if (!names_this_machine(buffer_text(&head)))
        refuse(connection->client, "403 Forbidden", "This viewer answers only as localhost or 127.0.0.1.");
    else
        pass_on(connection->proxy, connection->client, &head);
    buffer_free(&head);
    close(connection->client);
    free(connection);
    return NULL;
}

/* Another user gets no thread, and so cannot use them up. */
static void admit(const struct proxy *proxy, int client)
{
    if (!loopback_peer_is_trusted(client)) {
        refuse(client, "403 Forbidden", "This viewer belongs to another user.");
        close(client);
        return;
    }
    struct connection *connection = xmemdup(&(struct connection){proxy, client}, sizeof(*connection));
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve_connection, connection) == 0) {
        pthread_detach(thread);
        return;
    }
    refuse(client, "503 Service Unavailable", "This user may start no more threads.");
    close(client);
    free(connection);
}

void proxy_serve(const struct proxy *proxy)
{
    struct pollfd fds[] = {{proxy->listener, POLLIN},
                           {proxy->ends_with ? loopback_connect_path(proxy->ends_with) : -1, POLLRDHUP}};
    helper_rename("jobmeter-proxy", NULL);
    signal(SIGPIPE, SIG_IGN);
    while (!proxy->ends_with || (fds[1].fd >= 0 && !fds[1].revents)) {
        clock_poll(fds, COUNT_OF(fds), INFINITY);
        int client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC);
        if (client >= 0)
            admit(proxy, client);
        else if (errno == EMFILE || errno == ENFILE)
            clock_poll(NULL, 0, clock_monotonic() + PAUSE_SECONDS);
    }
    _exit(0);
}
