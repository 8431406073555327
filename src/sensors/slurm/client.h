/* One call of a Slurm client, which never holds up its caller for longer than that allows. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

struct client {
    pid_t pid; /* It is 0 unless a call is under way. */
    int output;
    double started;
    struct buffer text; /* It holds the client's stdout and stderr. */
    bool succeeded;
};

/* Ends any earlier call. */
void client_start(struct client *client, const char *const *words);
/* Waits until the monotonic `deadline` at most. Returns true once, when the call is over. */
bool client_finish(struct client *client, double deadline);
void client_stop(struct client *client);
