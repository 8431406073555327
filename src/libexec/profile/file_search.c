#include "libexec/profile/file_search.h"

#include "base/text.h"
#include "libexec/profile/mounts.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DELETED_MARK " (deleted)"
#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_CHECKSUM_BYTES (32UL << 20)

char *mapping_file_path(const struct mapping *mapping)
{
    char *path = xstrdup(mapping->path);
    if (text_ends_with(path, DELETED_MARK))
        path[strlen(path) - strlen(DELETED_MARK)] = '\0';
    return path;
}

bool mapping_find_bias(const struct mapping *mapping, const struct elf_file *file, uint64_t *bias)
{
    GElf_Phdr segment;
    for (size_t index = 0; elf_file_next_segment(file, PT_LOAD, &index, &segment);) {
        if ((segment.p_flags & PF_X) && segment.p_offset < mapping->offset + (mapping->end - mapping->start) &&
            mapping->offset < segment.p_offset + segment.p_filesz) {
            *bias = mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
            return true;
        }
    }
    return false;
}

static struct elf_file *open_formatted(const char *format, ...) PRINTF_LIKE(1);
static struct elf_file *open_formatted(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(path, sizeof(path), format, arguments);
    va_end(arguments);
    return elf_file_open(path);
}

/* On overlayfs and btrfs, stat gives another device than the mappings show. There the inode alone counts, but only
 * if no build ID can tell and `trusts_inode` says that the path still leads to the mapped file. */
static struct elf_file *keep_if_mapped(struct elf_file *file, struct address_space *space,
                                       const struct mapping *mapping, bool trusts_inode)
{
    if (!file || (file->status.st_ino == mapping->inode && file->status.st_dev == mapping->device))
        return file;
    struct build_id loaded = {.size = file->build_id.size};
    uint64_t bias;
    bool is_mapped = trusts_inode && file->status.st_ino == mapping->inode;
    if (loaded.size && mapping_find_bias(mapping, file, &bias) &&
        address_space_read(space, bias + file->build_id.address, loaded.bytes, loaded.size))
        is_mapped = build_ids_are_equal(&loaded, &file->build_id);
    if (!is_mapped)
        elf_file_close(&file);
    return file;
}

static struct elf_file *note_mount(struct elf_file *file, pid_t pid)
{
    if (file)
        file->may_stay_open = mount_allows_holding(file->fd, pid);
    return file;
}

struct elf_file *open_mapped_file(struct address_space *space, const struct mapping *mapping)
{
    /* A 32-bit process has a vDSO of its own kind. */
    if (text_equal(mapping->path, "[vdso]"))
        return mapping->start > UINT32_MAX ? elf_file_open_vdso() : NULL;
    int pid = space->pid;
    char *path = mapping_file_path(mapping);
    bool is_deleted = !text_equal(path, mapping->path);
    struct elf_file *file = keep_if_mapped(open_formatted("/proc/%d/root%s", pid, path), space, mapping, !is_deleted);
    /* After a chroot, the mappings show the path from our own root. */
    if (!file)
        file = keep_if_mapped(elf_file_open(path), space, mapping, false);
    if (!file)
        file = keep_if_mapped(open_formatted("/proc/%d/exe", pid), space, mapping, true);
    /* Only root may follow this link. */
    if (!file)
        file =
            keep_if_mapped(open_formatted("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end),
                           space, mapping, true);
    free(path);
    return note_mount(file, pid);
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
    uint8_t bytes[16384];
    uLong sum = 0;
    for (size_t at = 0, size; at < file->size; at += size) {
        size = file->size - at < sizeof(bytes) ? file->size - at : sizeof(bytes);
        if (file->size > MAX_CHECKSUM_BYTES || !elf_file_read(file, at, bytes, size))
            return false;
        sum = crc32(sum, bytes, (uInt)size);
    }
    return sum == wanted;
}

static struct elf_file *open_by_build_id(pid_t pid, const struct build_id *id)
{
    char digits[2 * sizeof(id->bytes) + 1] = "";
    if (!id->size)
        return NULL;
    for (size_t i = 0; i < id->size; i++)
        snprintf(digits + 2 * i, 3, "%02x", id->bytes[i]);
    struct elf_file *debug =
        open_formatted("/proc/%d/root" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", (int)pid, digits, digits + 2);
    if (debug && !build_ids_are_equal(&debug->build_id, id))
        elf_file_close(&debug);
    return debug;
}

static struct elf_file *open_by_link(pid_t pid, const char *path, const struct elf_file *file)
{
    /* These go before and after the file's own folder. */
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    char name[NAME_MAX + 8] = "";
    uint32_t checksum;
    GElf_Shdr link;
    if (!elf_file_find_section(file, ".gnu_debuglink", &link) || link.sh_size >= sizeof(name) ||
        link.sh_size <= sizeof(checksum) || !elf_file_read(file, link.sh_offset, name, link.sh_size))
        return NULL;
    memcpy(&checksum, name + link.sh_size - sizeof(checksum), sizeof(checksum));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct elf_file *debug = open_formatted("/proc/%d/root%s%.*s%s%s", (int)pid, places[i][0],
                                                (int)(text_basename(path) - path), path, places[i][1], name);
        if (debug && !file_versions_are_equal(&debug->status, &file->status) &&
            (file->build_id.size ? build_ids_are_equal(&debug->build_id, &file->build_id)
                                 : has_checksum(debug, checksum)))
            return debug;
        elf_file_close(&debug);
    }
    return NULL;
}

struct elf_file *open_debug_file(pid_t pid, const char *path, const struct elf_file *file)
{
    struct elf_file *debug = open_by_build_id(pid, &file->build_id);
    return note_mount(debug ? debug : open_by_link(pid, path, file), pid);
}
