/* Finds the instructions that call, and where on the stack of values each has its callable.
 *
 * A frame that runs keeps the top of that stack in a register, and old values lie above it. But the depth at each
 * instruction is fixed, so it follows from the bytecode.
 */
#pragma once

#include "base/memory.h"

#include <stdint.h>

/* Only code that runs once, such as a module of tables, is likely to be longer. */
#define MAX_BYTECODE_BYTES (32 << 10)

enum site_kind {
    SITE_CALL,
    SITE_CALL_AFTER_NULL, /* If a NULL is in its slot, the callable is in the next. */
    SITE_WITH,            /* Its slot has the context manager, or that one's __exit__. */
    SITE_SEARCH,          /* Its slot has the container. */
};

enum load_kind {
    LOAD_UNKNOWN,
    LOAD_NAME,      /* The number is a place among the code's names. */
    LOAD_NAME_HASH, /* The number is the hash of the loaded name. */
    LOAD_TRUE_NAME, /* The number is the hash of a loaded name that is known to be no alias. */
    LOAD_LOCAL,     /* The number is a variable's. */
};

/* This says how the bytecode got a callable. */
struct load {
    enum load_kind kind;
    uint32_t number;
};

struct call_site {
    uint16_t instruction, slot;
    enum site_kind kind;
    struct load load;
};

/* They are in the order of their instructions. */
struct call_sites {
    struct call_site *items;
    size_t count, capacity;
};

struct bytecode {
    unsigned minor;
    const uint8_t *data, *handlers; /* The table of exception handlers exists from 3.11. */
    size_t size, handlers_size;
    int32_t stack_size;
};

/* Adds none if the depths contradict each other. The caller frees the items. */
void call_sites_find(const struct bytecode *code, struct call_sites *sites);
/* `instruction` counts units of two bytes. Returns NULL if it is no site. */
struct call_site *call_sites_at(const struct call_sites *sites, uint32_t instruction);
