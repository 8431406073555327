#include "profile/waits/sockets.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/names.h"
#include "profile/waits/calls.h"
#include "profile/waits/holders.h"
#include "profile/waits/socket_tables.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <stdio.h>

/* From here up, Linux hands out ports by chance unless it is told otherwise. */
#define FIRST_EPHEMERAL_PORT 32768
#define IPV4_OFFSET 12

static void name_endpoint(char *text, size_t size, const char *prefix, const struct endpoint *endpoint)
{
    char address[INET6_ADDRSTRLEN];
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&endpoint->address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, endpoint->address.s6_addr + (is_ipv4 ? IPV4_OFFSET : 0), address,
              sizeof(address));
    snprintf(text, size, is_ipv4 ? "%s%s:%u" : "%s[%s]:%u", prefix, address, endpoint->port);
}

static bool is_on_this_machine(const struct inet_socket *socket)
{
    const struct in6_addr *peer = &socket->remote.address;
    return IN6_ARE_ADDR_EQUAL(peer, &socket->local.address) || IN6_IS_ADDR_LOOPBACK(peer) ||
           (IN6_IS_ADDR_V4MAPPED(peer) && peer->s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET);
}

/* Each client has a port of its own, so a server's waits add up only under the server's port. */
static bool is_accepted(const struct query *query, const struct inet_socket *socket)
{
    return (socket->is_tcp && socket_tables_has_listener(query, &socket->local)) ||
           (socket->local.port < FIRST_EPHEMERAL_PORT && socket->remote.port >= FIRST_EPHEMERAL_PORT);
}

static bool describe_inet(struct query *query, const struct inet_socket *socket, double since, struct other_end *end)
{
    *end = (struct other_end){WAIT_NETWORK, socket->is_listening ? INTEREST_LISTENER : INTEREST_CONNECTION};
    if (socket->is_listening && !socket->is_tcp && socket->local.port >= FIRST_EPHEMERAL_PORT)
        text_copy(end->target, sizeof(end->target), TARGET_UDP_PORT);
    else if (socket->is_listening)
        name_endpoint(end->target, sizeof(end->target), TARGET_LISTENING, &socket->local);
    else if (is_accepted(query, socket))
        snprintf(end->target, sizeof(end->target), TARGET_CLIENTS "port %u", socket->local.port);
    else
        name_endpoint(end->target, sizeof(end->target), "", &socket->remote);
    end->is_final = socket->is_listening || !socket->is_tcp || !is_on_this_machine(socket);
    uint32_t peer = end->is_final ? 0 : socket_tables_find_peer(query, socket, since);
    return !peer || find_socket_holder(query, peer, since, end);
}

/* An accepted socket has its listener's name. A pair without names serves as a pipe. */
static bool describe_unix(struct query *query, const struct unix_socket *socket, double since, struct other_end *end)
{
    struct unix_socket peer = {0};
    *end = (struct other_end){WAIT_NETWORK, INTEREST_CONNECTION};
    if (socket->peer)
        socket_diag_find_unix(socket->peer, &peer);
    if (socket->is_listening) {
        *end = (struct other_end){WAIT_NETWORK, INTEREST_LISTENER, .is_final = true};
        snprintf(end->target, sizeof(end->target), TARGET_LISTENING "%s", socket->name);
    } else if (*peer.name) {
        text_copy(end->target, sizeof(end->target), peer.name);
    } else if (*socket->name) {
        snprintf(end->target, sizeof(end->target), TARGET_CLIENTS "%s", socket->name);
    } else if (socket->peer) {
        *end = (struct other_end){WAIT_PIPE, INTEREST_PIPE};
    } else {
        *end =
            (struct other_end){socket->has_peer ? WAIT_NETWORK : WAIT_PIPE, INTEREST_OTHER, .target = "a UNIX socket"};
    }
    return !socket->peer || find_socket_holder(query, socket->peer, since, end);
}

static enum look_up find_unix_in_file(struct query *query, uint32_t inode, struct unix_socket *socket)
{
    struct budget *budget = &query->finder->holder_budget;
    if (!budget_has_credit(budget, query))
        return LOOK_UP_FAILED;
    double cpu_seconds = clock_own_cpu();
    bool is_found = socket_file_find_unix(query->thread->tid, inode, socket);
    budget_charge(budget, &cpu_seconds);
    return is_found ? LOOK_UP_FOUND : LOOK_UP_ABSENT;
}

bool find_socket_peer(struct query *query, const struct descriptor *descriptor, double since, struct other_end *end)
{
    uint32_t inode = (uint32_t)descriptor_key(descriptor->link);
    struct unix_socket local;
    struct inet_socket inet;
    enum look_up as_unix = socket_diag_find_unix(inode, &local);
    if (as_unix != LOOK_UP_FOUND && (!socket_tables_enter(query) || as_unix == LOOK_UP_FAILED))
        as_unix = find_unix_in_file(query, inode, &local);
    if (as_unix == LOOK_UP_FOUND)
        return describe_unix(query, &local, since, end);

    enum look_up as_inet = socket_tables_find(query, inode, since, &inet);
    if (as_inet == LOOK_UP_FOUND)
        return describe_inet(query, &inet, since, end);
    if (as_unix == LOOK_UP_ABSENT)
        *end = (struct other_end){WAIT_NETWORK, as_inet == LOOK_UP_FAILED ? INTEREST_QUEUE : INTEREST_OTHER};
    else
        *end = (struct other_end){WAIT_OTHER, INTEREST_OTHER, .target = "a socket"};
    return as_inet != LOOK_UP_FAILED && as_unix != LOOK_UP_FAILED;
}

/* The address is in the call's arguments, which saves a search. */
void describe_connect(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    union {
        sa_family_t family;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
    } address = {.local = {0}};
    size_t size = (uint32_t)query->arguments[2], path_offset = offsetof(struct sockaddr_un, sun_path);
    struct unix_socket named;
    struct endpoint peer;
    *wait = (struct wait){WAIT_NETWORK};
    if (size <= path_offset || size > sizeof(address) ||
        !query_read_memory(query, query->arguments[1], &address, size) || !query_is_still_asleep(query)) {
        describe_descriptor_call(query, rule, wait);
    } else if (address.family == AF_UNIX) {
        unix_socket_set_name(&named, address.local.sun_path, size - path_offset);
        text_copy(wait->target, sizeof(wait->target), named.name);
    } else if (address.family == AF_INET || address.family == AF_INET6) {
        const void *bytes = address.family == AF_INET ? (void *)&address.ipv4.sin_addr : &address.ipv6.sin6_addr;
        peer = endpoint_make(address.family, bytes, ntohs(address.ipv4.sin_port));
        name_endpoint(wait->target, sizeof(wait->target), "", &peer);
    }
}
