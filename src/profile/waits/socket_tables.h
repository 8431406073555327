/* Copies of the kernel's lists of TCP and UDP sockets, which can only be read whole. */
#pragma once

#include "profile/waits/query.h"
#include "profile/waits/socket_list.h"

/* Returns whether the thread is in the profiler's own network namespace. */
bool socket_tables_enter(struct query *query);
/* These are for the namespace that was last entered. Lists that were read after `since` are not read again.
 * LOOK_UP_FAILED means that the budget is spent. */
enum look_up socket_tables_find(struct query *query, uint32_t inode, double since, struct inet_socket *socket);
/* Gives the inode of the TCP connection's other socket, or 0 if that is not on this machine. */
uint32_t socket_tables_find_peer(struct query *query, const struct inet_socket *socket, double since);
bool socket_tables_has_listener(const struct query *query, const struct endpoint *local);
