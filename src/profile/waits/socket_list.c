#include "profile/waits/socket_list.h"

#include "base/scan.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define REPLY_BYTES 32768
#define WORD_DIGITS 8
#define UNIX_FLAG_LISTENING 0x10000

struct endpoint endpoint_make(int family, const void *address, uint16_t port)
{
    struct endpoint endpoint = {.address.s6_addr = {[10] = 0xff, 0xff}, .port = port};
    size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    memcpy(endpoint.address.s6_addr + sizeof(endpoint.address) - size, address, size);
    return endpoint;
}

void unix_socket_set_name(struct unix_socket *socket, const char *name, size_t size)
{
    memset(socket->name, 0, sizeof(socket->name));
    memcpy(socket->name, name, size < sizeof(socket->name) ? size : sizeof(socket->name) - 1);
    if (size && !*name)
        *socket->name = '@';
}

typedef void reply_reader(const struct nlmsghdr *reply, void *context);

/* Returns 0 or the error. The kernel makes each part of its reply as the one before is read, so nothing waits. */
static int ask(void *body, size_t size, int flags, reply_reader *read_reply, void *context)
{
    static _Alignas(struct nlmsghdr) char replies[REPLY_BYTES];
    static int fd = -1;
    struct nlmsghdr header = {NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags};
    if (fd < 0 && (fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG)) < 0)
        return EPROTONOSUPPORT;
    bool is_sent = writev(fd, (struct iovec[]){{&header, sizeof(header)}, {body, size}}, 2) > 0;
    for (ssize_t left; is_sent && (left = recv(fd, replies, sizeof(replies), 0)) > 0;) {
        for (struct nlmsghdr *reply = (struct nlmsghdr *)replies; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return reply->nlmsg_len >= NLMSG_LENGTH(sizeof(int)) ? -*(int *)NLMSG_DATA(reply) : 0;
            read_reply(reply, context);
        }
        if (!flags)
            return 0;
    }
    /* The rest of this reply must not be taken for the next. */
    close(fd);
    fd = -1;
    return EIO;
}

struct inet_request {
    const struct inet_list *list;
    inet_visitor *visit;
    void *context;
};

static void visit_socket(const struct inet_request *request, struct inet_socket *socket, unsigned long state)
{
    socket->is_tcp = request->list->protocol == IPPROTO_TCP;
    socket->is_listening = socket->is_tcp ? state == TCP_LISTEN : !socket->remote.port;
    if (state != TCP_TIME_WAIT)
        request->visit(socket, request->context);
}

static void read_inet_reply(const struct nlmsghdr *reply, void *context)
{
    const struct inet_diag_msg *row = NLMSG_DATA(reply);
    struct inet_socket socket = {row->idiag_inode,
                                 endpoint_make(row->idiag_family, row->id.idiag_src, ntohs(row->id.idiag_sport)),
                                 endpoint_make(row->idiag_family, row->id.idiag_dst, ntohs(row->id.idiag_dport))};
    visit_socket(context, &socket, row->idiag_state);
}

bool socket_diag_list(const struct inet_list *list, inet_visitor *visit, void *context)
{
    /* Later states than these are not of sockets that a thread could wait for, and some take long to list. */
    uint32_t states = ((1U << (TCP_CLOSING + 1)) - 1) & ~(1U << TCP_TIME_WAIT);
    struct inet_diag_req_v2 body = {list->family, list->protocol, .idiag_states = states};
    return !ask(&body, sizeof(body), NLM_F_DUMP, read_inet_reply, &(struct inet_request){list, visit, context});
}

static void read_unix_reply(const struct nlmsghdr *reply, void *context)
{
    struct unix_socket *socket = context;
    const struct unix_diag_msg *row = NLMSG_DATA(reply);
    ssize_t left = (ssize_t)reply->nlmsg_len - (ssize_t)NLMSG_LENGTH(sizeof(*row));
    socket->is_listening = row->udiag_state == TCP_LISTEN;
    for (const struct rtattr *part = (const struct rtattr *)(row + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left)) {
        if (part->rta_type == UNIX_DIAG_NAME)
            unix_socket_set_name(socket, RTA_DATA(part), RTA_PAYLOAD(part));
        if (part->rta_type == UNIX_DIAG_PEER) {
            socket->has_peer = true;
            memcpy(&socket->peer, RTA_DATA(part), sizeof(socket->peer));
        }
    }
}

static int ask_for_unix(uint32_t inode, struct unix_socket *socket)
{
    struct unix_diag_req body = {AF_UNIX, .udiag_ino = inode, .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                 .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    *socket = (struct unix_socket){0};
    return ask(&body, sizeof(body), 0, read_unix_reply, socket);
}

enum look_up socket_diag_find_unix(uint32_t inode, struct unix_socket *socket)
{
    /* A kernel without the module also answers ENOENT, but one with it refuses the inode 0 in another way. */
    static int answer_for_nothing = -1;
    if (answer_for_nothing < 0)
        answer_for_nothing = ask_for_unix(0, socket);
    if (answer_for_nothing != EINVAL)
        return LOOK_UP_FAILED;
    int code = ask_for_unix(inode, socket);
    return !code ? LOOK_UP_FOUND : code == ENOENT ? LOOK_UP_ABSENT : LOOK_UP_FAILED;
}

static FILE *open_list(pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/net/%s", (int)tid, name);
    return fopen(path, "re");
}

/* The text is like "0100007F:1F90": the address as words in the machine's order, and the port. */
static bool scan_endpoint(const char **cursor, int family, struct endpoint *endpoint)
{
    char text[48], digits[WORD_DIGITS + 1] = "";
    uint32_t words[4];
    size_t count = family == AF_INET ? 1 : 4;
    if (!scan_word(cursor, text, sizeof(text)) || strchr(text, ':') != text + count * WORD_DIGITS)
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)strtoul(memcpy(digits, text + i * WORD_DIGITS, WORD_DIGITS), NULL, 16);
    *endpoint = endpoint_make(family, words, (uint16_t)strtoul(text + count * WORD_DIGITS + 1, NULL, 16));
    return true;
}

void socket_file_list(pid_t tid, const struct inet_list *list, inet_visitor *visit, void *context)
{
    FILE *file = open_list(tid, list->name);
    if (!file)
        return;
    for (char line[256], state[8]; fgets(line, sizeof(line), file);) {
        const char *cursor = line;
        struct inet_socket socket;
        uint64_t inode;
        scan_skip_words(&cursor, 1);
        if (!scan_endpoint(&cursor, list->family, &socket.local) ||
            !scan_endpoint(&cursor, list->family, &socket.remote) || !scan_word(&cursor, state, sizeof(state)))
            continue;
        scan_skip_words(&cursor, 5);
        socket.inode = scan_u64(&cursor, &inode) ? (uint32_t)inode : 0;
        visit_socket(&(struct inet_request){list, visit, context}, &socket, strtoul(state, NULL, 16));
    }
    fclose(file);
}

bool socket_file_find_unix(pid_t tid, uint32_t inode, struct unix_socket *socket)
{
    FILE *file = open_list(tid, "unix");
    bool is_found = false;
    if (!file)
        return false;
    for (char line[256], flags[16]; !is_found && fgets(line, sizeof(line), file);) {
        const char *cursor = line;
        uint64_t number;
        scan_skip_words(&cursor, 3);
        if (!scan_word(&cursor, flags, sizeof(flags)))
            continue;
        scan_skip_words(&cursor, 2);
        if (!(is_found = scan_u64(&cursor, &number) && number == inode))
            continue;
        *socket = (struct unix_socket){.is_listening = strtoul(flags, NULL, 16) & UNIX_FLAG_LISTENING};
        cursor += *cursor == ' ';
        unix_socket_set_name(socket, cursor, strcspn(cursor, "\n"));
    }
    fclose(file);
    return is_found;
}
