/* Waits in calls that name a file by its path, or by where it is mapped. */
#include "base/text.h"
#include "profile/waits/calls.h"
#include "profile/waits/descriptor_links.h"
#include "profile/waits/wchan.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool read_folder(const struct query *query, int fd, struct descriptor *folder)
{
    char path[64];
    if (fd != AT_FDCWD)
        return descriptor_read(query->thread->tid, fd, folder);
    snprintf(path, sizeof(path), "/proc/%d/cwd", (int)query->thread->tid);
    *folder = (struct descriptor){0};
    return readlink(path, folder->link, sizeof(folder->link) - 1) > 0;
}

static bool read_path(struct query *query, const struct call_rule *rule, char *path, size_t size)
{
    char given[LINK_SIZE] = "";
    struct descriptor folder;
    uint64_t address = query->arguments[rule->first];
    size_t got = address ? address_space_read_some(query->thread->space, address, given, sizeof(given)) : 1;
    /* In a thread that has run meanwhile, that memory may hold anything, such as data that it has read. */
    if (!memchr(given, '\0', got) || !query_is_still_asleep(query))
        return false;
    if (*given == '/') {
        text_copy(path, size, given);
        return true;
    }
    if (!read_folder(query, rule->second == NO_ARGUMENT ? AT_FDCWD : (int)query->arguments[rule->second], &folder))
        return false;
    const char *rest = text_or(text_after_prefix(given, "./"), given);
    snprintf(path, size, "%s%s%s", folder.link, *rest && !text_equal(folder.link, "/") ? "/" : "", rest);
    return *path == '/';
}

void describe_path_call(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    char path[2 * LINK_SIZE];
    if (read_path(query, rule, path, sizeof(path)))
        describe_by_name(query, path, wait);
    else
        *wait = (struct wait){WAIT_STORAGE};
    /* Opening a FIFO waits until another process opens it too. */
    if (is_waiting_for_fifo(query))
        wait->kind = WAIT_PIPE;
}

void describe_mapped_file(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    const struct mapping *mapping = address_space_find(query->thread->space, query->arguments[rule->first]);
    if (mapping && *mapping->path == '/')
        describe_by_name(query, mapping->path, wait);
    else
        *wait = (struct wait){WAIT_STORAGE};
}
