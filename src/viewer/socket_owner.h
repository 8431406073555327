/* Asks the kernel which user holds a TCP socket on 127.0.0.1. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

/*
 * Finds the owner of the socket at `local` that is connected to `remote`, or with a `remote` port of 0 the one that
 * listens there. Returns false if no process holds such a socket.
 */
bool socket_owner_find(const struct sockaddr_in *local, const struct sockaddr_in *remote, uid_t *owner);
