#include "profile/address_space.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define READ_BYTES 16384
#define MAX_MAPS_BYTES (16UL << 20)
/* The mappings are read again after this long, and after so many times what the last reading cost. */
#define SHORTEST_AGE_SECONDS 2.0
#define AGE_BY_COST 4000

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

static void read_mappings(struct address_space *space)
{
    double cpu_before = clock_own_cpu();
    uint64_t code_before = sum_up_code(space);
    struct buffer *text = &space->text;
    buffer_truncate(text, 0);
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
    space->code_version += sum_up_code(space) != code_before;
    space->may_reread = false;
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
    space->may_reread = true;
    if (age > fmax(SHORTEST_AGE_SECONDS, space->read_cost * AGE_BY_COST))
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

size_t address_space_read_some(struct address_space *space, uint64_t address, void *data, size_t size)
{
    const struct mapping *mapping = space->memory >= 0 ? address_space_find(space, address) : NULL;
    if (!mapping || !mapping->is_ordinary || address > INT64_MAX)
        return 0;
    uint64_t room = mapping->end - address;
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
    buffer_free(&space->text);
    free(space->mappings.items);
    *space = (struct address_space){.memory = -1, .maps = -1};
}
