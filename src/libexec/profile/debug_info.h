/* Finds the compilation unit for an address in a file's DWARF, within bounds on the memory that libdw takes. */
#pragma once

#include "libexec/profile/elf_file.h"
#include "libexec/profile/range_table.h"

enum debug_state {
    DEBUG_UNREAD,
    DEBUG_INDEXED,
    DEBUG_ABSENT,
    DEBUG_TOO_LARGE
};

/* It is empty when zeroed. */
struct debug_info {
    enum debug_state state;
    bool has_oversized_unit;
    struct range_table units;
    Dwarf *dwarf; /* It lasts only as long as the file is open. */
};

bool debug_info_find_unit(struct debug_info *info, const struct elf_file *file, uint64_t address, Dwarf_Die *unit);
/* Returns the rules in .debug_frame, which code without unwind tables has, or NULL. */
Dwarf_CFI *debug_info_frames(struct debug_info *info, const struct elf_file *file);
/* Call this before the file is closed. The index stays. */
void debug_info_close(struct debug_info *info);
void debug_info_free(struct debug_info *info);
