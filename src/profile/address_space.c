#include "profile/address_space.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/job/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define READ_BYTES 16384
#define MAX_MAPS_BYTES (16UL << 20)
/* The mappings are read again after this long, and after so many times what the last reading cost. */
#define SHORTEST_AGE_SECONDS 2.0
#define AGE_BY_COST 4000
#define SUSPECT_AGE_BY_COST 500
#define MOST_STACK_BYTES (8UL << 20)

/* This is the argument of PROCMAP_QUERY, which came with Linux 6.11 and so is in few systems' headers. */
struct mapping_query {
    uint64_t size, options, address;
    uint64_t start, end, flags, page_size, offset, inode;
    uint32_t major, minor;
    uint64_t unused[3];
};
#define QUERY_MAPPING _IOWR('f', 17, struct mapping_query)
#define QUERIED_READABLE 1U
#define QUERIED_SHARED 8U

void address_space_limit_stack_growth(void)
{
    helper_lower_limit(RLIMIT_STACK, MOST_STACK_BYTES);
}

static bool is_ordinary(const char *permissions, const char *path)
{
    bool is_device = text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/shm/");
    bool is_file = *path == '/' && !is_device && !text_starts_with(path, "/sys/") && !text_starts_with(path, "/proc/");
    bool is_anonymous = !*path || text_starts_with(path, "[anon:") ||
                        text_is_one_of(path, (const char *const[]){"[heap]", "[stack]", "[vdso]", NULL});
    return permissions[0] == 'r' && permissions[3] == 'p' && (is_file || is_anonymous);
}

static bool parse_mapping(char *line, struct mapping *mapping)
{
    char *cursor;
    mapping->start = strtoull(line, &cursor, 16);
    if (*cursor != '-')
        return false;
    mapping->end = strtoull(cursor + 1, &cursor, 16);
    const char *permissions = cursor + 1;
    if (strnlen(cursor, 6) < 6)
        return false;
    mapping->offset = strtoull(permissions + 4, &cursor, 16);
    unsigned long major = strtoul(cursor, &cursor, 16);
    if (*cursor != ':')
        return false;
    mapping->device = makedev(major, strtoul(cursor + 1, &cursor, 16));
    mapping->inode = strtoull(cursor, &cursor, 10);
    mapping->path = cursor + strspn(cursor, " ");
    mapping->is_executable = permissions[2] == 'x';
    mapping->is_ordinary = is_ordinary(permissions, mapping->path);
    return true;
}

static uint64_t sum_up_code(const struct address_space *space)
{
    uint64_t sum = 0;
    ARRAY_EACH (mapping, space->mappings)
        if (mapping->is_executable && mapping->inode)
            sum = sum * 31 + (mapping->start ^ mapping->inode);
    return sum;
}

static struct mapped_pages count_pages(struct address_space *space)
{
    char text[128];
    const char *cursor = text;
    uint64_t values[6] = {0};
    if (job_process_read_file(&space->statm_fd, space->pid, 0, "statm", text, sizeof(text)))
        scan_u64s(&cursor, values, COUNT_OF(values));
    return (struct mapped_pages){values[0], values[5]};
}

/* A library's mappings follow each other and share one copy of its path, which is a small part of the whole text. */
static void keep_paths(struct address_space *space)
{
    size_t size = 1;
    const char *last = "";
    ARRAY_EACH (mapping, space->mappings) {
        size += text_equal(mapping->path, last) ? 0 : strlen(mapping->path) + 1;
        last = mapping->path;
    }
    free(space->paths);
    last = space->paths = xcalloc(size, 1);
    char *next = space->paths + 1;
    ARRAY_EACH (mapping, space->mappings) {
        if (!text_equal(mapping->path, last)) {
            last = next;
            next = stpcpy(next, mapping->path) + 1;
        }
        mapping->path = last;
    }
}

static void read_mappings(struct address_space *space)
{
    double cpu_before = clock_own_cpu();
    uint64_t code_before = sum_up_code(space);
    struct buffer *text = &(struct buffer){0};
    space->pages = count_pages(space);
    for (ssize_t size; text->size < MAX_MAPS_BYTES && (size = pread(space->maps, buffer_reserve(text, READ_BYTES),
                                                                    READ_BYTES, (off_t)text->size)) > 0;)
        buffer_truncate(text, text->size + (size_t)size);

    space->mappings.count = 0;
    uint64_t last_end = 0;
    for (char *line = text->data, *end; text->size && (end = strchr(line, '\n')); line = end + 1) {
        struct mapping mapping;
        *end = '\0';
        /* The file is read in pieces, between which a mapping can grow and so be listed twice. */
        if (parse_mapping(line, &mapping) && mapping.end > last_end) {
            mapping.start = mapping.start > last_end ? mapping.start : last_end;
            last_end = mapping.end;
            *ARRAY_PUSH(space->mappings) = mapping;
        }
    }
    keep_paths(space);
    buffer_free(text);
    space->code_version += sum_up_code(space) != code_before;
    space->may_reread = space->is_suspect = false;
    space->read_time = clock_monotonic();
    space->read_cost = clock_own_cpu() - cpu_before;
}

void address_space_open(struct address_space *space, pid_t pid, int memory)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/maps", (int)pid);
    *space = (struct address_space){pid, memory, open(path, O_RDONLY | O_CLOEXEC)};
    read_mappings(space);
}

/* Both files stay bound to the address space that they were opened for, and read as empty once that is gone. */
static bool is_alive(const struct address_space *space)
{
    char byte;
    /* Nothing is mapped at 0, so this fails with EIO and touches no page. */
    if (space->memory >= 0)
        return pread(space->memory, &byte, 1, 0) != 0;
    return space->maps < 0 || pread(space->maps, &byte, 1, 0) > 0;
}

bool address_space_begin_tick(struct address_space *space, double now)
{
    if (!is_alive(space))
        return false;
    double age = now - space->read_time;
    struct mapped_pages pages = count_pages(space), known = space->pages;
    bool is_affordable = age > space->read_cost * SUSPECT_AGE_BY_COST;
    /* A garbled pointer must not cost a reading at each tick. */
    space->may_reread = is_affordable || memcmp(&pages, &known, sizeof(pages)) != 0;
    /* Allocators change only the private, writable part. */
    space->is_suspect |= !pages.all || pages.all - pages.private_writable != known.all - known.private_writable;
    if ((space->is_suspect && is_affordable) || age > fmax(SHORTEST_AGE_SECONDS, space->read_cost * AGE_BY_COST))
        read_mappings(space);
    return true;
}

static int compare_with_mapping(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = item;
    return address < mapping->start ? -1 : address >= mapping->end;
}

static const struct mapping *search(const struct address_space *space, uint64_t address)
{
    if (!space->mappings.count)
        return NULL;
    return bsearch(&address, space->mappings.items, space->mappings.count, sizeof(struct mapping),
                   compare_with_mapping);
}

const struct mapping *address_space_find(struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = search(space, address);
    /* An allocator reserves its arenas without access, and opens them as it needs them. */
    bool may_be_stale = !mapping || (!mapping->is_ordinary && !mapping->inode);
    if (!may_be_stale || !space->may_reread || address < (uint64_t)getpagesize())
        return mapping;
    read_mappings(space);
    return search(space, address);
}

const struct mapping *address_space_find_code(struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (mapping && !mapping->is_executable && space->is_suspect && space->may_reread) {
        read_mappings(space);
        mapping = search(space, address);
    }
    return mapping && mapping->is_executable ? mapping : NULL;
}

/* Returns where the mapping ends now, or 0 if another has taken its place. An older kernel cannot tell. */
static uint64_t confirm_end(const struct address_space *space, const struct mapping *mapping, uint64_t address)
{
    struct mapping_query query = {.size = sizeof(query), .address = address};
    if (ioctl(space->maps, QUERY_MAPPING, &query) != 0)
        return errno == ENOENT ? 0 : mapping->end;
    bool is_same = query.inode == mapping->inode && makedev(query.major, query.minor) == mapping->device &&
                   (query.flags & (QUERIED_READABLE | QUERIED_SHARED)) == QUERIED_READABLE;
    return is_same ? query.end : 0;
}

size_t address_space_read_some(struct address_space *space, uint64_t address, void *data, size_t size)
{
    const struct mapping *mapping = space->memory >= 0 ? address_space_find(space, address) : NULL;
    if (!mapping || !mapping->is_ordinary || address > INT64_MAX)
        return 0;
    uint64_t end = space->is_suspect ? confirm_end(space, mapping, address) : mapping->end;
    if (!end)
        return 0;
    uint64_t room = end - address;
    ssize_t got = pread(space->memory, data, size < room ? size : room, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

bool address_space_read(struct address_space *space, uint64_t address, void *data, size_t size)
{
    for (size_t done = 0, got; done < size; done += got)
        if (!(got = address_space_read_some(space, address + done, (char *)data + done, size - done)))
            return false;
    return true;
}

void address_space_close(struct address_space *space)
{
    if (space->memory >= 0)
        close(space->memory);
    if (space->maps >= 0)
        close(space->maps);
    job_process_close_file(&space->statm_fd);
    free(space->paths);
    free(space->mappings.items);
    *space = (struct address_space){.memory = -1, .maps = -1};
}
