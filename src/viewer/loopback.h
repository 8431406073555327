/* Ports on 127.0.0.1, and as much HTTP as it takes to ask whether TensorBoard is up. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* `wanted` if it is free, or with 0 any free port. Returns -1, with errno, if there is none. */
int loopback_free_port(int wanted);
bool loopback_listens(int port);
/* Asks TensorBoard for its plugins, until a monotonic deadline. `has_xprof` may be NULL. */
bool loopback_tensorboard_answers(int port, double deadline, bool *has_xprof);
/* The caller frees it. */
char *loopback_url(int port);
