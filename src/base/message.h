/* Messages on a local socket, each of which may carry a descriptor. Nothing here uses the heap. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

/* `fd` is -1 for none. `flags` are those of send(). */
bool message_send(int socket, struct iovec *parts, size_t count, int fd, int flags);
/* Does as recv(). A descriptor that came with the message goes to `fd`, which is otherwise set to -1. */
ssize_t message_receive(int socket, void *message, size_t size, int *fd, int flags);
