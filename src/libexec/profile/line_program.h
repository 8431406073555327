/* Reads a compilation unit's table of lines as a stream. libdw would keep all of it, at a hundred bytes a row, and
 * one unit can have a million rows. */
#pragma once

#include "base/memory.h"
#include "libexec/profile/elf_file.h"
#include "libexec/profile/range_table.h"

/* A read beyond the end gives zeros, and leaves `at` at the end. */
struct byte_cursor {
    const uint8_t *at, *end;
};

struct source_path {
    const char *name;
    uint64_t folder;
};

struct line_program {
    struct byte_cursor code;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, first_special;
    int line_base;
    const char *unit_folder;
    ARRAY(struct source_path) folders, files;
};

struct program_row {
    struct range range;
    uint64_t file, line;
};

/* The program is valid while libdw has the unit. It must be freed even if this fails. */
bool line_program_open(struct line_program *program, const struct elf_file *file, Dwarf_Die *unit);
/* Calls `take` with each row that lies in `code`, wholly or in part. */
void line_program_run(const struct line_program *program, struct range code,
                      void (*take)(void *context, struct program_row row), void *context);
/* Returns the path of a file by its number, or NULL. The caller frees it. */
char *line_program_path(const struct line_program *program, uint64_t file);
void line_program_free(struct line_program *program);
