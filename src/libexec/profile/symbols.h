/* Finds the function at an address. A library can have half a million symbols, so the index takes two bytes for each:
 * the number of the block of addresses in which it starts. */
#pragma once

#include "base/memory.h"
#include "libexec/profile/elf_file.h"
#include "libexec/profile/range_table.h"

struct long_symbol {
    struct range range;
    uint32_t number;
};

/* It is empty when zeroed. */
struct symbol_index {
    bool is_built;
    GElf_Shdr symbols, names;
    uint64_t first_address;
    unsigned block_bits;
    uint16_t *blocks;
    size_t count;
    ARRAY(struct long_symbol) long_symbols; /* These are longer than a block. */
};

void symbol_index_build(struct symbol_index *index, const struct elf_file *file);
/* Returns the symbol's name, which the caller frees, or NULL. `range` gets the addresses with the same answer. */
char *symbol_index_find(const struct symbol_index *index, const struct elf_file *file, uint64_t address,
                        struct range *range);
size_t symbol_index_bytes(const struct symbol_index *index);
void symbol_index_free(struct symbol_index *index);
