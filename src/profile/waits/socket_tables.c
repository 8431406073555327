#include "profile/waits/socket_tables.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_ROWS 8192
#define NAMESPACE_NAME_SIZE 32
/* A UDP socket can be connected anew, and a socket's number comes round again. */
#define LONGEST_ROW_SECONDS 60.0

static const struct inet_list lists[] = {
    {"tcp", AF_INET, IPPROTO_TCP},
    {"tcp6", AF_INET6, IPPROTO_TCP},
    {"udp", AF_INET, IPPROTO_UDP},
    {"udp6", AF_INET6, IPPROTO_UDP},
};

struct socket_table {
    double time;
    uint32_t wanted; /* This socket is kept even if the table is full. */
    ARRAY(struct inet_socket) rows;
};

struct socket_tables {
    char own_namespace[NAMESPACE_NAME_SIZE], namespace[NAMESPACE_NAME_SIZE];
    struct socket_table tables[COUNT_OF(lists)];
};

static void read_namespace(pid_t tid, char name[NAMESPACE_NAME_SIZE])
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/ns/net", (int)tid);
    ssize_t size = readlink(path, name, NAMESPACE_NAME_SIZE - 1);
    name[size > 0 ? size : 0] = '\0';
}

bool socket_tables_enter(struct query *query)
{
    struct socket_tables *all = query->finder->socket_tables;
    char namespace[NAMESPACE_NAME_SIZE];
    if (!all) {
        all = query->finder->socket_tables = xcalloc(1, sizeof(*all));
        read_namespace(getpid(), all->own_namespace);
    }
    read_namespace(query->thread->tid, namespace);
    if (!text_equal(namespace, all->namespace)) {
        text_copy(all->namespace, sizeof(all->namespace), namespace);
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            all->tables[i].time = 0;
            all->tables[i].rows.count = 0;
        }
    }
    return text_equal(namespace, all->own_namespace);
}

static void add_row(const struct inet_socket *socket, void *context)
{
    struct socket_table *table = context;
    if (table->rows.count < MAX_ROWS)
        *ARRAY_PUSH(table->rows) = *socket;
    else if (socket->inode == table->wanted)
        table->rows.items[MAX_ROWS - 1] = *socket;
}

/* Returns false if the budget is spent. A full table may lack what is wanted, however new it is. */
static bool update_table(struct query *query, size_t place, uint32_t wanted, double since)
{
    struct socket_tables *all = query->finder->socket_tables;
    struct socket_table *table = &all->tables[place];
    if (table->time > since && (table->rows.count < MAX_ROWS || table->wanted == wanted))
        return true;
    if (!budget_has_credit(&query->finder->socket_budget, query))
        return false;
    double cpu_seconds = clock_own_cpu();
    table->time = query->now;
    table->wanted = wanted;
    table->rows.count = 0;
    if (!text_equal(all->namespace, all->own_namespace) || !socket_diag_list(&lists[place], add_row, table)) {
        table->rows.count = 0;
        socket_file_list(query->thread->tid, &lists[place], add_row, table);
    }
    budget_charge(&query->finder->socket_budget, &cpu_seconds);
    return true;
}

static bool search_table(const struct socket_table *table, uint32_t inode, struct inet_socket *socket)
{
    ARRAY_EACH (row, table->rows) {
        if (row->inode == inode) {
            *socket = *row;
            return true;
        }
    }
    return false;
}

enum look_up socket_tables_find(struct query *query, uint32_t inode, double since, struct inet_socket *socket)
{
    const struct socket_table *tables = query->finder->socket_tables->tables;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (query->now - tables[i].time < LONGEST_ROW_SECONDS && search_table(&tables[i], inode, socket))
            return LOOK_UP_FOUND;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!update_table(query, i, inode, since))
            return LOOK_UP_FAILED;
        if (search_table(&tables[i], inode, socket))
            return LOOK_UP_FOUND;
    }
    return LOOK_UP_ABSENT;
}

static bool endpoints_equal(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

static uint32_t search_for_peer(const struct socket_table *table, const struct inet_socket *socket)
{
    ARRAY_EACH (row, table->rows)
        if (row->is_tcp && endpoints_equal(&row->local, &socket->remote) &&
            endpoints_equal(&row->remote, &socket->local))
            return row->inode;
    return 0;
}

uint32_t socket_tables_find_peer(struct query *query, const struct inet_socket *socket, double since)
{
    const struct socket_table *tables = query->finder->socket_tables->tables;
    uint32_t inode = 0;
    for (size_t i = 0; !inode && i < COUNT_OF(lists); i++)
        inode = search_for_peer(&tables[i], socket);
    /* An IPv6 listener takes IPv4 connections too, so the other socket may be in either list. */
    for (size_t i = 0; !inode && i < COUNT_OF(lists); i++)
        if (lists[i].protocol == IPPROTO_TCP && update_table(query, i, socket->inode, since))
            inode = search_for_peer(&tables[i], socket);
    return inode;
}

bool socket_tables_has_listener(const struct query *query, const struct endpoint *local)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        ARRAY_EACH (row, query->finder->socket_tables->tables[i].rows)
            if (row->is_tcp && row->is_listening && row->local.port == local->port)
                return true;
    return false;
}
