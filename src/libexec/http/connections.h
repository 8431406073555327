/* The open connections. Each has a deadline, and where there are too many, one makes way for a new one. */
#pragma once

#include "base/memory.h"

#include <netinet/in.h>
#include <stdbool.h>

#define MAX_CONNECTIONS 128

struct connection {
    int socket;
    struct in6_addr address;
    double since, deadline;
    bool was_served; /* It has passed the access rules once. */
    bool is_closing;
};

struct connections {
    struct connection **items;
    size_t count, capacity;
};

struct connection *connections_admit(struct connections *connections, int socket, const struct sockaddr *address);
void connections_remove(struct connections *connections, struct connection *connection);
void connection_begin_request(struct connection *connection);
void connection_end_request(struct connection *connection);
/* Cuts off those that are overdue, and returns the next deadline. */
double connections_sweep(struct connections *connections);
