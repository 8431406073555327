/* The profiler's end of a relay. A supervisor can be stopped or stuck, so no answer is waited for long. */
#pragma once

#include "profile/relay_protocol.h"

#include <stdbool.h>

struct relay_client {
    int socket;         /* It is -1 once the relay is gone. */
    bool is_late;       /* An answer is overdue. Nothing is asked until it has come. */
    double cpu_seconds; /* The relay has used this much for us. */
};

/* It takes over `socket`, which may be -1. */
void relay_client_open(struct relay_client *client, int socket);
/* Returns whether the relay has no answer overdue. It does not wait. */
bool relay_client_has_caught_up(struct relay_client *client);
/* Returns false if there is no answer. `fd` gets the descriptor that came with it, or -1. */
bool relay_client_ask(struct relay_client *client, struct relay_request request, struct relay_answer *answer, int *fd);
void relay_client_close(struct relay_client *client);
