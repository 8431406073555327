#include "profile/waits/descriptor_links.h"

#include "base/text.h"
#include "profile/waits/file_names.h"

#include <stdio.h>
#include <unistd.h>

#define KEY_OF_PIPE (1ULL << 62)
#define KEY_OF_PATH (1ULL << 63)
#define FNV_OFFSET 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

/* The first match holds. Without a target, the name itself is the target. */
static const struct name_rule {
    const char *prefix;
    enum wait_kind kind;
    enum interest interest;
    const char *target;
} rules[] = {
    {"anon_inode:[eventfd]", WAIT_OTHER, INTEREST_WAKE_UP, "an eventfd"},
    {"anon_inode:[signalfd]", WAIT_OTHER, INTEREST_WAKE_UP, "a signal"},
    {"anon_inode:[timerfd]", WAIT_SLEEP, INTEREST_TIMER, ""},
    {"anon_inode:[eventpoll]", WAIT_OTHER, INTEREST_OTHER, "epoll"},
    {"anon_inode:[io_uring]", WAIT_OTHER, INTEREST_OTHER, "io_uring"},
    {"anon_inode:inotify", WAIT_OTHER, INTEREST_OTHER, "changes to files"},
    {"anon_inode:[fanotify]", WAIT_OTHER, INTEREST_OTHER, "changes to files"},
    {"anon_inode:[infinibandevent]", WAIT_NETWORK, INTEREST_LISTENER, "InfiniBand"},
    {"anon_inode:sync_file", WAIT_GPU, INTEREST_GPU, ""},
    {"/dev/infiniband/", WAIT_NETWORK, INTEREST_LISTENER},
    {"/dev/nvidia", WAIT_GPU, INTEREST_GPU},
    {"/dev/kfd", WAIT_GPU, INTEREST_GPU},
    {"/dev/dri/", WAIT_GPU, INTEREST_GPU},
    {"/dev/dxg", WAIT_GPU, INTEREST_GPU},
    {"/dev/pts/", WAIT_TERMINAL, INTEREST_TERMINAL},
    {"/dev/ptmx", WAIT_TERMINAL, INTEREST_TERMINAL},
    {"/dev/tty", WAIT_TERMINAL, INTEREST_TERMINAL},
    {"/dev/console", WAIT_TERMINAL, INTEREST_TERMINAL},
    {"/dev/shm/", WAIT_STORAGE},
    {"/dev/sd", WAIT_STORAGE},
    {"/dev/vd", WAIT_STORAGE},
    {"/dev/xvd", WAIT_STORAGE},
    {"/dev/nvme", WAIT_STORAGE},
    {"/dev/mmcblk", WAIT_STORAGE},
    {"/dev/md", WAIT_STORAGE},
    {"/dev/dm-", WAIT_STORAGE},
    {"/dev/loop", WAIT_STORAGE},
    {"/dev/", WAIT_OTHER, INTEREST_OTHER},
    {"/proc/", WAIT_OTHER, INTEREST_OTHER, "a file in /proc"},
    {"/sys/", WAIT_OTHER, INTEREST_OTHER, "a file in /sys"},
    {"/", WAIT_STORAGE},
    {"", WAIT_OTHER, INTEREST_OTHER},
};

static const struct name_rule *find_rule(const char *name)
{
    const struct name_rule *rule = rules;
    while (!text_starts_with(name, rule->prefix))
        rule++;
    return rule;
}

bool link_is_file(const char *link)
{
    return find_rule(link)->kind == WAIT_STORAGE;
}

bool descriptor_read(pid_t tid, int fd, struct descriptor *descriptor)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)tid, fd);
    ssize_t size = readlink(path, descriptor->link, sizeof(descriptor->link) - 1);
    descriptor->fd = fd;
    descriptor->link[size > 0 ? size : 0] = '\0';
    return size > 0;
}

uint64_t descriptor_key(const char *link)
{
    const char *inode;
    if ((inode = text_after_prefix(link, "socket:[")))
        return strtoull(inode, NULL, 10);
    if ((inode = text_after_prefix(link, "pipe:[")))
        return strtoull(inode, NULL, 10) | KEY_OF_PIPE;
    if (!link_is_file(link))
        return 0;
    uint64_t hash = FNV_OFFSET;
    for (; *link; link++)
        hash = (hash ^ (unsigned char)*link) * FNV_PRIME;
    return hash | KEY_OF_PATH;
}

enum interest describe_by_name(struct query *query, const char *name, struct wait *wait)
{
    const struct name_rule *rule = find_rule(name);
    wait_set(wait, rule->kind, "%s", text_or(rule->target, name));
    if (rule->kind == WAIT_STORAGE)
        file_names_shorten(query->finder, wait->target);
    return rule->interest;
}
