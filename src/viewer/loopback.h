/* Ports on 127.0.0.1, and as much HTTP as it takes to ask whether TensorBoard is up. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Listens on `*port`, or with 0 on any free port, which it sets. Returns the socket, or -1 with errno. */
int loopback_listen(int *port);
/* Returns -1, with errno, if there is none. */
int loopback_free_port(void);
/* These three count only the sockets of this user and of root. */
bool loopback_listens(int port);
bool loopback_peer_is_trusted(int connection);
int loopback_connect(int port);
/* Connects to a Unix socket. Returns -1 if nothing listens there. */
int loopback_connect_path(const char *path);
/* Asks TensorBoard for its plugins, until a monotonic deadline. `has_xprof` may be NULL. */
bool loopback_tensorboard_answers(int port, double deadline, bool *has_xprof);
/* The caller frees the result. */
char *loopback_url(int port);
