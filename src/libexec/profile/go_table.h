/* Finds a function in the tables by which Go's runtime walks its own stacks. Stripping leaves them, and they need no
 * decompressing, unlike Go's DWARF. This reads those of Go 1.18 and later, and trusts no offset in them. */
#pragma once

#include "libexec/profile/elf_file.h"

/* It is unread when zeroed. It holds offsets in the file, so it outlasts the file's closing. */
struct go_table {
    bool is_read;
    const struct go_layout *layout; /* It is NULL if the file has no such tables. */
    struct range names, units, files, values, functions, index, function_data;
    uint64_t text; /* The code starts at this address. */
};

/* Steps through a value that changes along a function's code. */
struct go_values {
    const uint8_t *at, *end;
    struct range range; /* The value holds at these addresses. */
    int32_t value;
};

/* It is valid while the file is open. */
struct go_function {
    const struct go_table *table;
    const struct elf_file *file;
    struct range code;
    const char *name;
    bool is_outermost, switches_stacks;
    struct go_values frame_sizes, files, lines, inlined_calls;
    uint32_t unit, inlining_tree;
};

struct go_inlined_call {
    const char *name; /* It is NULL if the call cannot be read. */
    uint64_t address; /* The instruction here has the line that made the call. */
};

bool go_table_find(struct go_table *table, const struct elf_file *file, uint64_t address, struct go_function *function);
/* Moves forward to an address in the function. Returns false if the values end before it. */
bool go_values_seek(struct go_values *values, uint64_t address);
/* These take a value of the function's `files` and `inlined_calls`. A file that cannot be read is NULL. */
const char *go_function_file(const struct go_function *function, uint32_t number);
struct go_inlined_call go_function_inlined_call(const struct go_function *function, uint32_t number);
