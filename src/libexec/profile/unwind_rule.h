/* Boils a file's call frame information down to small rules, which need neither libdw nor the file. */
#pragma once

#include "libexec/profile/machine.h"

/* Lower bases are registers. The CFA, or canonical frame address, is the caller's stack pointer. */
enum {
    BASE_CFA = 64,
    BASE_ZERO,
    BASE_UNKNOWN
};

/* This is a base plus an offset, or the word that the stack has at that address. */
struct location {
    int32_t offset;
    uint8_t base;
    bool is_loaded;
};

enum rule_kind {
    RULE_NONE, /* Nothing tells where the caller is. */
    RULE_CALL,
    RULE_SIGNAL, /* The frame above was interrupted, so its pc is no return address. */
    RULE_OUTERMOST,
};

/* It gives the caller's registers, for a range of the file's addresses. */
struct unwind_rule {
    struct range range;
    enum rule_kind kind;
    struct location cfa, pc, saved[SAVED_REGISTER_COUNT];
};

/* `cfi` may be NULL. The rule's range always has the address. */
struct unwind_rule unwind_rule_read(Dwarf_CFI *cfi, uint64_t address);
/* Finds a function's code, even in a stripped file, by the index of its call frame information. */
bool unwind_index_find_function(const struct elf_file *file, uint64_t address, struct range *function);
