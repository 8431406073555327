#include "libexec/http/server.h"

#include "base/clock.h"
#include "base/file.h"
#include "fleet/access.h"
#include "libexec/http/connections.h"
#include "libexec/http/requests.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* It bounds a request's line and headers. */
#define CONNECTION_BYTES 16384
#define LARGEST_PEM_BYTES (1 << 20)
#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

struct http_server {
    const struct server_options *options;
    struct access access;
    struct http_site site;
    struct connections connections;
    struct buffer cert, key;
    char url[NI_MAXHOST + 32];
    struct MHD_Daemon *daemon;
    pthread_t thread;
    bool is_running;
    int signals, ending;
};

static struct connection *connection_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **tracked,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    if (code != MHD_CONNECTION_NOTIFY_STARTED) {
        connections_remove(&server->connections, *tracked);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *tracked = connections_admit(&server->connections, socket,
                                 MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

static void *on_request_line(void *context, const char *uri, struct MHD_Connection *connection)
{
    (void)context, (void)uri;
    connection_begin_request(connection_of(connection));
    return NULL;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)state;
    if (code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        connection_end_request(connection_of(connection));
}

/* It is called after the headers, and again at the request's end. An answer to the first call ends the connection. */
static mhd_result on_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                             const char *version, const char *upload,
                             size_t *upload_size, // NOLINT(readability-non-const-parameter): the library's type.
                             void **state)
{
    (void)version, (void)upload;
    struct http_server *server = context;
    struct request request = {connection, method, path};
    struct reply reply = {MHD_HTTP_OK};
    if (*upload_size)
        return MHD_NO;
    if (*state) {
        connection_of(connection)->was_served |= request_answer(&server->site, &request, &reply);
    } else if (!request_is_refused(&server->site, &request, &reply)) {
        *state = server;
        return MHD_YES;
    }
    return request_send(&request, &reply);
}

static void *serve(void *context)
{
    struct http_server *server = context;
    struct pollfd waits[] = {{MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN},
                             {server->ending, POLLIN}};
    while (!waits[1].revents) {
        MHD_run(server->daemon);
        double deadline = connections_sweep(&server->connections);
        MHD_UNSIGNED_LONG_LONG milliseconds;
        if (MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES)
            deadline = fmin(deadline, clock_monotonic() + (double)milliseconds / 1000);
        clock_poll(waits, COUNT_OF(waits), deadline);
    }
    return NULL;
}

static void name_url(struct http_server *server, const struct sockaddr_storage *address)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)address, server->access.address_size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(server->url, sizeof(server->url), strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
             server->options->cert_file ? "https" : "http", host, port);
}

static int open_socket(struct http_server *server, struct error *err)
{
    struct sockaddr_storage address = server->access.address;
    socklen_t size = server->access.address_size;
    int fd = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
                   getsockname(fd, (struct sockaddr *)&address, &size) == 0;
    int code = errno;
    name_url(server, &address);
    if (listens)
        return fd;
    if (fd >= 0)
        close(fd);
    error_set(err, "cannot listen on %s: %s", server->url, strerror(code));
    return error_advise(err, code,
                        code == EADDRINUSE ? "Is one running already? --listen chooses another port." : NULL);
}

static int read_pem(const char *path, const char *kind, struct buffer *out, struct error *err)
{
    if (!file_read_all(path, LARGEST_PEM_BYTES, out))
        return error_from_errno(err, "cannot read %s", path);
    if (!strstr(buffer_text(out), kind))
        return error_set(err, "%s holds no %s in PEM form", path, kind);
    return 0;
}

static int read_secrets(struct http_server *server, struct error *err)
{
    const struct server_options *options = server->options;
    if (options->token_file && !(server->site.token = access_read_token(options->token_file, err)))
        return -1;
    if (options->cert_file && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return error_set(err, "this machine's libmicrohttpd was built without TLS");
    if (options->cert_file && read_pem(options->cert_file, "CERTIFICATE", &server->cert, err) < 0)
        return -1;
    return options->key_file ? read_pem(options->key_file, "PRIVATE KEY", &server->key, err) : 0;
}

static int start_daemon(struct http_server *server, struct error *err)
{
    int fd = open_socket(server, err);
    if (fd < 0)
        return -1;
    bool has_tls = server->options->cert_file;
    struct MHD_OptionItem tls[] = {{has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, server->cert.data},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
                                   {MHD_OPTION_END}};
    // clang-format off
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL | (has_tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        /* Connections that are closing still count. */
        MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_END);
    // clang-format on
    if (server->daemon)
        return 0;
    if (!has_tls)
        return error_from_errno(err, "cannot start the HTTP server");
    error_set(err, "cannot serve TLS with %s and %s", server->options->cert_file, server->options->key_file);
    return error_advise(err, 0, "The key must be that of the first certificate, and have no passphrase.");
}

static int start_thread(struct http_server *server, struct error *err)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    server->signals = signalfd(-1, &stops, SFD_CLOEXEC);
    server->ending = eventfd(0, EFD_CLOEXEC);
    if (server->signals >= 0 && server->ending >= 0)
        server->is_running = (errno = pthread_create(&server->thread, NULL, serve, server)) == 0;
    return server->is_running ? 0 : error_from_errno(err, "cannot start the HTTP server");
}

struct http_server *http_server_start(const struct server_options *options, const struct route *routes, void *context,
                                      struct error *err)
{
    struct http_server *server = xcalloc(1, sizeof(*server));
    server->options = options;
    server->signals = server->ending = -1;
    int status = access_plan(&server->access, options, err);
    server->site =
        (struct http_site){routes, context, NULL, !server->options->token_file && !server->options->is_open_to_all,
                           server->options->is_for_its_owner_only};
    if (status == 0 && read_secrets(server, err) == 0 && start_daemon(server, err) == 0 &&
        start_thread(server, err) == 0)
        return server;
    http_server_stop(server);
    return NULL;
}

void http_server_announce(const struct http_server *server)
{
    say("listening on %s", server->url);
    if (server->site.token && !server->options->cert_file && !server->access.is_loopback)
        say("without --cert and --key, the token crosses the network in the clear");
}

int http_server_stop_signal(const struct http_server *server)
{
    return server->signals;
}

void http_server_stop(struct http_server *server)
{
    if (server->is_running) {
        eventfd_write(server->ending, 1);
        pthread_join(server->thread, NULL);
    }
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    if (server->signals >= 0)
        close(server->signals);
    if (server->ending >= 0)
        close(server->ending);
    buffer_free(&server->cert);
    buffer_free(&server->key);
    free((void *)server->connections.items);
    free(server->site.token);
    free(server);
}
