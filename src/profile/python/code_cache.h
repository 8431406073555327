/* What has been read of code objects. All processes share one cache of bounded size.
 *
 * A code object can be freed, and another made at its address. Reading each again at every sample would cost more than
 * all the rest, so that is done for the kinds that come and go, and for the others on any sign of change,
 * and more rarely the longer they have lasted.
 */
#pragma once

#include "profile/python/call_sites.h"
#include "profile/python/lines.h"
#include "profile/python/runtime.h"

struct python_code {
    struct code_names names;
    uint64_t loaded_names;            /* This is the address of a tuple. */
    uint32_t length, first_traceable; /* These count units of two bytes, and are 0 before 3.11. */
    uint32_t frame_size, local_count;
    uint32_t suspicion; /* It rises when another generator takes this one's place during a read. */
    bool is_generator;  /* Coroutines count too. */
};

/* This is one process's share of the cache. It is empty when zeroed but for `runtime`. */
struct code_cache {
    const struct python_runtime *runtime;
    uint64_t tick;           /* Count this up at each tick. */
    uint64_t doubted_before; /* What was last read before this tick is read again. */
};

enum code_place {
    CODE_BETWEEN,
    CODE_INNERMOST,
    CODE_OUTERMOST,
};

/* Call this before each stack. Results stay valid until the next call, for any process. */
void code_cache_begin_stack(void);
/* Returns NULL if no code object is there. `globals` are those of the frame that runs it. */
struct python_code *code_cache_get(struct code_cache *cache, uint64_t address, uint64_t globals, enum code_place place);
/* This does not check what it knows already. The result is valid until the next search. */
struct python_code *code_cache_peek(struct code_cache *cache, uint64_t address, uint64_t globals);
/* `instruction` is an address. */
bool code_cache_is_return(const struct code_cache *cache, struct python_code *code, uint64_t instruction);
uint32_t code_cache_line(const struct code_cache *cache, struct python_code *code, uint32_t instruction);
/* The bytecode is read at the first call. */
struct call_sites *code_cache_call_sites(const struct code_cache *cache, struct python_code *code);
void code_cache_forget(const struct code_cache *cache);
