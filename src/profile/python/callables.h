/* Names the objects that Python can call and that are written in C. All processes share one cache of bounded size. */
#pragma once

#include "profile/python/types.h"

struct callable {
    struct code_names names;
    const char *own_name; /* This is the end of the function's name, without its class. */
};

/* Each returns NULL for any other object. The result is valid until the next call. */
struct callable *callable_at(const struct code_cache *cache, uint64_t address);
/* Gives a lock's __enter__, for the lock or for one of its methods. */
struct callable *callable_that_enters(const struct code_cache *cache, uint64_t address);
/* Gives the operator `in`, for a list or a tuple. */
struct callable *callable_that_searches(const struct code_cache *cache, uint64_t address);
void callables_forget(const struct code_cache *cache);
