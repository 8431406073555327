/* The only way into a viewer: a port of 127.0.0.1 that serves this user alone. The kernel says who connects, so the URL
 * holds no secret, and it works through "ssh -L", since sshd connects as the user. */
#pragma once

#include <stdbool.h>

struct proxy {
    int listener;
    /* Requests go to the Unix socket if there is one, or else to the port, with `path_prefix` before their paths. */
    const char *socket_path;
    int port;
    const char *path_prefix;
    /* The proxy ends with whatever listens at this Unix socket. It may be NULL. */
    const char *ends_with;
};

/* Takes over this process. */
_Noreturn void proxy_serve(const struct proxy *proxy);
