/* What is known of one program or library, for all the processes that map it. Its file is read only for an address
 * that is new. The addresses here are the file's own. */
#pragma once

#include "libexec/profile/debug_info.h"
#include "libexec/profile/go_table.h"
#include "libexec/profile/name_table.h"
#include "libexec/profile/symbols.h"
#include "libexec/profile/unwind_rule.h"
#include "profile/address_space.h"

struct module {
    char *path;
    uint64_t device, inode; /* These are as the mappings show them. */
    struct stat status;
    struct build_id build_id;
    bool is_system;     /* It is a part of the C library, or the vDSO. */
    bool is_unreadable; /* It is generated code, or its file was out of reach from the start. */
    bool omits_lines;
    size_t users;
    uint64_t last_sample;

    struct elf_file *file, *debug_file;
    Dwarf_CFI *cfi;
    size_t libdw_bytes;  /* The heap has grown by this much while libdw read the open files. */
    bool was_read;       /* The current sample has used the file. */
    bool has_debug_file; /* This is valid once the symbols are indexed. */
    unsigned opens_to_skip;

    struct range_table rules, functions, calls, frames;
    struct symbol_index symbols;
    struct stat symbols_status; /* The symbols and the debug information were indexed from this file. */
    struct debug_info debug;
    struct go_table go;
    struct name_table names;
    size_t line_bytes;
};

/* This is a module as one process has mapped it. */
struct mapped_module {
    struct range range;
    uint64_t bias; /* An address in the process lies this far above the file's. */
    struct module *module;
    struct address_space *space;
    uint64_t offset;
};

/* This is what tells a frame's size when the frame pointer is unknown. */
struct frame_layout {
    uint64_t function; /* This is its start, or 0 if that is unknown. */
    struct frame_size size;
};

/* It takes over `file`, which may be NULL. */
struct module *module_new(const struct mapping *mapping, struct elf_file *file);
/* The rule is valid until the next call. */
const struct unwind_rule *module_rule(const struct mapped_module *mapped, uint64_t address);
struct call_site module_call_before(const struct mapped_module *mapped, uint64_t return_address);
/* `rule` holds at `address`, which is `pc` or the byte before it. */
struct frame_layout module_frame_layout(const struct mapped_module *mapped, uint64_t address, uint64_t pc,
                                        const struct unwind_rule *rule);
/* Adds the function at the address, after those that were inlined there. */
void module_add_frames(const struct mapped_module *mapped, uint64_t address, struct seen_stack *stack);

size_t module_table_bytes(const struct module *module);
void module_close_files(struct module *module);
/* This ends the life of the names that it has given. */
void module_clear_tables(struct module *module, bool with_indexes);
void module_free(struct module *module);
