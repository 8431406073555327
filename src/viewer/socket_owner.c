#include "viewer/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A table that changes while it is read can skip a row. */
#define TABLE_ATTEMPTS 3

struct socket_facts {
    unsigned long state, owner, inode;
};

static bool ask_sock_diag(const struct sockaddr_in *local, const struct sockaddr_in *remote, struct socket_facts *facts)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                 {AF_INET, IPPROTO_TCP, .idiag_states = ~0U,
                  .id = {local->sin_port,
                         remote->sin_port,
                         {local->sin_addr.s_addr},
                         {remote->sin_addr.s_addr},
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool found = send(fd, &request, sizeof(request), 0) == sizeof(request) &&
                 recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) &&
                 reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    *facts = (struct socket_facts){reply.body.idiag_state, reply.body.idiag_uid, reply.body.idiag_inode};
    return found;
}

static bool read_row(char *row, struct socket_facts *facts)
{
    enum {
        STATE = 3,
        OWNER = 7,
        INODE = 9,
        FIELDS
    };
    char *fields[FIELDS], *rest;
    for (size_t i = 0; i < FIELDS; i++)
        if (!(fields[i] = strtok_r(i ? NULL : row, " ", &rest)))
            return false;
    *facts = (struct socket_facts){strtoul(fields[STATE], NULL, 16), strtoul(fields[OWNER], NULL, 10),
                                   strtoul(fields[INODE], NULL, 10)};
    return true;
}

/* `prefix` is what stands before an IPv4 address in that table. */
static bool search_table(const char *path, const char *prefix, const struct sockaddr_in *local,
                         const struct sockaddr_in *remote, struct socket_facts *facts)
{
    char wanted[96], row[256];
    snprintf(wanted, sizeof(wanted), ": %s%08X:%04X %s%08X:%04X ", prefix, local->sin_addr.s_addr,
             ntohs(local->sin_port), prefix, remote->sin_addr.s_addr, ntohs(remote->sin_port));
    FILE *table = fopen(path, "re");
    bool found = false;
    while (table && !found && fgets(row, sizeof(row), table))
        found = strstr(row, wanted) && read_row(row, facts);
    if (table)
        fclose(table);
    return found;
}

/* The tables are slower on a busy machine, but a sandbox or a kernel without the module tcp_diag has nothing else. */
static bool search_tables(const struct sockaddr_in *local, const struct sockaddr_in *remote, struct socket_facts *facts)
{
    char mapped[32];
    snprintf(mapped, sizeof(mapped), "%016X%08X", 0, htonl(0xFFFF));
    for (int attempt = 0; attempt < (remote->sin_port ? TABLE_ATTEMPTS : 1); attempt++)
        if (search_table("/proc/self/net/tcp", "", local, remote, facts) ||
            (remote->sin_port && search_table("/proc/self/net/tcp6", mapped, local, remote, facts)))
            return true;
    return false;
}

bool socket_owner_find(const struct sockaddr_in *local, const struct sockaddr_in *remote, uid_t *owner)
{
    struct socket_facts facts;
    if (!ask_sock_diag(local, remote, &facts) && !search_tables(local, remote, &facts))
        return false;
    *owner = (uid_t)facts.owner;
    /* A closed socket has no inode and reads as root's. For a connection that is gone, sock_diag may give a listener.
     */
    return facts.inode && (facts.state == TCP_LISTEN) == !remote->sin_port;
}
