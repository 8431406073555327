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
#define AGE_BY_COST 16000
/* Changed ones are read again far sooner, unless that is dear and the kernel can confirm a single mapping. */
#define SUSPECT_AGE_BY_COST 500
#define DEAR_AGE_BY_COST 4000
#define DEAR_SECONDS 0.001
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
    struct mapping_query query = {.size = sizeof(query)};
    space->can_query = ioctl(space->maps, QUERY_MAPPING, &query) == 0 || errno == ENOENT;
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
    space->confirmed_start = space->confirmed_end = 0;
    bool is_due =
        space->can_query && space->read_cost > DEAR_SECONDS ? age > space->read_cost * DEAR_AGE_BY_COST : is_affordable;
    if ((space->is_suspect && is_due) || age > fmax(SHORTEST_AGE_SECONDS, space->read_cost * AGE_BY_COST))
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

/* Asks the kernel about one address, which costs far less than reading all the mappings. */
static void confirm(struct address_space *space, uint64_t address)
{
    struct mapping_query query = {.size = sizeof(query), .address = address};
    space->confirmed_start = space->confirmed_end = 0;
    if (ioctl(space->maps, QUERY_MAPPING, &query) != 0 ||
        (query.flags & (QUERIED_READABLE | QUERIED_SHARED)) != QUERIED_READABLE)
        return;
    /* Only its path tells a file from a device. */
    const struct mapping *file = query.inode ? address_space_find(space, address) : NULL;
    if (query.inode &&
        !(file && file->is_ordinary && file->inode == query.inode && file->device == makedev(query.major, query.minor)))
        return;
    space->confirmed_start = query.start;
    space->confirmed_end = query.end;
}

/* Returns where the ordinary mapping that has `address` ends, or 0. */
static uint64_t find_readable_end(struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = space->can_query ? search(space, address) : address_space_find(space, address);
    bool is_listed = mapping && mapping->is_ordinary;
    if (!space->can_query || (is_listed && !space->is_suspect))
        return is_listed ? mapping->end : 0;
    if (address < space->confirmed_start || address >= space->confirmed_end)
        confirm(space, address);
    return space->confirmed_end;
}

size_t address_space_read_some(struct address_space *space, uint64_t address, void *data, size_t size)
{
    uint64_t end = space->memory >= 0 && address <= INT64_MAX ? find_readable_end(space, address) : 0;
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
