/* The symbols that a loaded program or library exports. They are read from the process's memory, since its files may
 * lie on a server that hangs, or in a container. */
#pragma once

#include "profile/address_space.h"

struct exports {
    struct address_space *space;
    bool is_32_bit;
    uint64_t bias, code_start, code_end;
    uint64_t symbols, names, hash_table;
    bool has_gnu_hash;
};

struct exported_symbol {
    uint64_t address, size;
};

/* `start` is where the file's first byte is mapped. Returns false if it has no table of symbols that can be read. */
bool exports_open(struct exports *exports, struct address_space *space, uint64_t start);
/* The address is 0 unless this file defines the symbol. */
struct exported_symbol exports_find(const struct exports *exports, const char *name);
