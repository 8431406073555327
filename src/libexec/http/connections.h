/* The open connections. Each has a deadline, and where there are too many, one makes way for a new one. */
#pragma once

#include "base/memory.h"

#include <netinet/in.h>
#include <stdbool.h>

#define MAX_GUESTS 128

struct guest {
    int socket;
    struct in6_addr address;
    double since, deadline;
    bool was_served; /* It has passed the access rules once. */
    bool is_leaving;
};

struct guests {
    struct guest **items;
    size_t count, capacity;
};

struct guest *guests_admit(struct guests *guests, int socket, const struct sockaddr *address);
void guests_remove(struct guests *guests, struct guest *guest);
void guest_begin_request(struct guest *guest);
void guest_end_request(struct guest *guest);
/* Cuts off those that are overdue, and returns the next deadline. */
double guests_sweep(struct guests *guests);
