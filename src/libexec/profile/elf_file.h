/* An open program, library or file of debug information. It may be cut short or rewritten at any moment. */
#pragma once

#include "libexec/profile/range_table.h"

#include <elfutils/libdw.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>

struct build_id {
    uint8_t bytes[32];
    size_t size;      /* It is 0 if the file has none. */
    uint64_t address; /* The bytes are loaded here. */
};

struct elf_file {
    Elf *elf;
    int fd; /* It is -1 for the vDSO. */
    char *image;
    size_t size;
    struct range headers; /* The sections' headers lie at these offsets. */
    struct stat status;
    struct build_id build_id;
    bool may_stay_open; /* Holding it open keeps the job neither from removing its folder nor from unmounting that. */
    /* It was cut short under a read, which then got zeros. Nothing that came from it since can be trusted. */
    volatile sig_atomic_t is_damaged;
    struct elf_file *next;
};

/* Returns NULL unless it is a regular file in this machine's own format. */
struct elf_file *elf_file_open(const char *path);
/* The kernel maps the same image into every 64-bit process, so this reads our own. */
struct elf_file *elf_file_open_vdso(void);
/* Returns whether all of it could be read. This maps no page. */
bool elf_file_read(const struct elf_file *file, uint64_t offset, void *data, size_t size);
/* Reads what is loaded at `address`, up to the end of its segment, and returns how much that was. */
size_t elf_file_read_loaded(const struct elf_file *file, uint64_t address, void *data, size_t size);
/* Steps through the segments of one type. `*index` starts at 0. */
bool elf_file_next_segment(const struct elf_file *file, uint32_t type, size_t *index, GElf_Phdr *segment);
/* Steps through the sections that have contents, and returns each one's name. `*section` starts as NULL. */
const char *elf_file_next_section(const struct elf_file *file, Elf_Scn **section, GElf_Shdr *header);
Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
bool elf_file_has_changed(const struct elf_file *file);
/* The pages that libdw has touched count as our memory until this is called. */
void elf_file_release_pages(const struct elf_file *file);
/* Closes `*file`, if there is one, and sets it to NULL. */
void elf_file_close(struct elf_file **file);

bool build_ids_are_equal(const struct build_id *a, const struct build_id *b);
/* Returns whether both describe one file, and it was not written in between. */
bool file_versions_are_equal(const struct stat *a, const struct stat *b);
