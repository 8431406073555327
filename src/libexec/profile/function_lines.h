/* The source lines and the inlined calls of one function, read in one go so that later samples need no file. */
#pragma once

#include "libexec/profile/elf_file.h"
#include "libexec/profile/name_table.h"
#include "libexec/profile/range_table.h"

/* This is a line in the function or in one that was inlined into it. */
struct source_line {
    struct code_names *names;
    uint32_t line;
    uint32_t caller; /* This counts from 1 among the calls, and is 0 in the function itself. */
};

struct line_row {
    uint64_t address; /* The row reaches to the next one. */
    struct source_line source;
};

struct function_lines {
    struct line_row *rows;
    struct source_line *calls;
    size_t row_count, call_count;
};

/* `code` is the range of the symbol that `function` names. The lines stay empty if they are too many. */
struct function_lines function_lines_read(const struct elf_file *file, Dwarf_Die *unit, struct range code,
                                          const struct code_names *function, struct name_table *names);
/* Returns NULL if there are no lines. */
const struct source_line *function_lines_find(const struct function_lines *lines, uint64_t address);
size_t function_lines_bytes(const struct function_lines *lines);
void function_lines_free(struct function_lines *lines);
