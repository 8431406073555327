/* What is read of Python's types. All processes share one cache of bounded size. */
#pragma once

#include "profile/python/code_cache.h"

#define MAX_NAME_BYTES 96
#define MAX_MODULE_BYTES 48
/* A class can be freed and another made at its address, so what is known of one is read again after this long. */
#define TYPE_TRUST_TICKS 64

/* This says what a type's instances are. */
enum object_kind {
    OBJECT_OTHER,
    OBJECT_FUNCTION,   /* It is a built-in function, or a built-in method with its object. */
    OBJECT_DESCRIPTOR, /* It is a built-in method without an object. */
    OBJECT_TYPE,
    OBJECT_MODULE,
    OBJECT_BOUND_METHOD,
    OBJECT_CYTHON_FUNCTION,
    OBJECT_UFUNC,
    OBJECT_DISPATCHER, /* NumPy wraps many of its functions in one. */
    OBJECT_LOCK,
    OBJECT_SEQUENCE, /* It is searched item by item. */
};

struct python_type {
    enum object_kind kind;
    uint64_t methods, base;
    char name[MAX_NAME_BYTES];     /* It is empty if no type is there. */
    char module[MAX_MODULE_BYTES]; /* This is the top-level one, or is empty. */
    bool is_in_c;
};

struct python_type types_get(const struct code_cache *cache, uint64_t address);
/* Gives the type among this one and its bases whose table has the method with this definition, or else this one. */
struct python_type types_find_owner(const struct code_cache *cache, uint64_t address, uint64_t definition);
void types_forget(const struct code_cache *cache);
/* Reads a text of C. Returns false unless it fits, and looks like a name. */
bool read_c_name(const struct python_runtime *runtime, uint64_t address, char name[MAX_NAME_BYTES]);
/* Gives the installed package whose library has this address, "builtins" for the interpreter, or else "". */
void find_module_at(const struct python_runtime *runtime, uint64_t address, char module[MAX_MODULE_BYTES]);

static inline const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static inline size_t cache_place(const struct code_cache *cache, uint64_t address, size_t count)
{
    return (((address ^ (uintptr_t)cache << 16) * 0x9e3779b97f4a7c15) >> 32) % count;
}
