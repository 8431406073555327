/* The kernel's lists of sockets, from sock_diag or from /proc. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

/* An IPv4 address is kept in its IPv6 form. */
struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

struct inet_socket {
    uint32_t inode; /* It is 0 for a connection that has not been accepted yet. */
    struct endpoint local, remote;
    bool is_tcp, is_listening;
};

struct unix_socket {
    bool is_listening, has_peer;
    uint32_t peer;                                              /* It is 0 until the connection is accepted. */
    char name[sizeof(((struct sockaddr_un *)0)->sun_path) + 1]; /* An abstract name starts with '@'. */
};

struct inet_list {
    const char *name; /* This is its file in /proc/PID/net. */
    uint8_t family, protocol;
};

typedef void inet_visitor(const struct inet_socket *socket, void *context);

enum look_up {
    LOOK_UP_FAILED,
    LOOK_UP_ABSENT,
    LOOK_UP_FOUND,
};

/* `address` has as many bytes as the family's addresses. */
struct endpoint endpoint_make(int family, const void *address, uint16_t port);
void unix_socket_set_name(struct unix_socket *socket, const char *name, size_t size);

/* These two see only our own network namespace, and need modules that a kernel may lack. */
bool socket_diag_list(const struct inet_list *list, inet_visitor *visit, void *context);
enum look_up socket_diag_find_unix(uint32_t inode, struct unix_socket *socket);
/* These two are slower, and give no UNIX socket's peer. */
void socket_file_list(pid_t tid, const struct inet_list *list, inet_visitor *visit, void *context);
bool socket_file_find_unix(pid_t tid, uint32_t inode, struct unix_socket *socket);
