/* A read-only HTTP server under the rules of fleet/access.h, which no slow, idle or oversized request can starve. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>

struct reply {
    unsigned status;    /* It is 200 unless it is changed. */
    const char *type;   /* It is plain text unless it is changed. */
    const char *policy; /* This is the Content-Security-Policy. Unless it is changed, a page may load nothing. */
    struct buffer body;
};

struct route {
    const char *path;
    /* Runs on the server's one thread, so it must not wait. */
    void (*answer)(void *context, struct reply *reply);
    bool is_public; /* It needs no token. */
};

struct http_server;

/* `options` are as for access_plan, and `routes` ends with a NULL path. Both must outlive the server.
 * From here on SIGINT and SIGTERM do not end the process, but make http_server_stop_signal readable. */
struct http_server *http_server_start(const json_t *options, const struct route *routes, void *context,
                                      struct error *err);
/* Says on stderr "jobmeter: listening on URL", with the real port. */
void http_server_announce(const struct http_server *server);
int http_server_stop_signal(const struct http_server *server);
void http_server_stop(struct http_server *server);
