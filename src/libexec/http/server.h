/* A read-only HTTP server under the rules of fleet/access.h, which no slow, idle or oversized request can starve. */
#pragma once

#include "fleet/options.h"
#include "libexec/http/route.h"

struct http_server;

/* `routes` ends with a NULL path. It and `options` must outlive the server.
 * From here on SIGINT and SIGTERM do not end the process, but make http_server_stop_signal readable. */
struct http_server *http_server_start(const struct server_options *options, const struct route *routes, void *context,
                                      struct error *err);
/* Says on stderr "jobmeter: listening on URL", with the real port. */
void http_server_announce(const struct http_server *server);
int http_server_stop_signal(const struct http_server *server);
void http_server_stop(struct http_server *server);
