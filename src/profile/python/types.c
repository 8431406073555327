#include "profile/python/types.h"

#include "model/built_in.h"

#define CACHED_TYPES 256
#define MAX_BASES 8
#define MAX_METHODS 1024
/* A method's definition has a name, a function, flags and a description. */
#define DEFINITION_BYTES 32
/* These are among a type's flags. */
#define IS_ON_HEAP (1 << 9)
#define IS_METACLASS (1u << 31)
#define PACKAGES_FOLDER "-packages/"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_." DIGITS

static const struct {
    const char *name;
    enum object_kind kind;
} kinds[] = {
    {"builtin_function_or_method", OBJECT_FUNCTION},
    {"builtin_method", OBJECT_FUNCTION},
    {"method_descriptor", OBJECT_DESCRIPTOR},
    {"wrapper_descriptor", OBJECT_DESCRIPTOR},
    {"module", OBJECT_MODULE},
    {"method", OBJECT_BOUND_METHOD},
    {"numpy.ufunc", OBJECT_UFUNC},
    {"numpy._ArrayFunctionDispatcher", OBJECT_DISPATCHER},
    {"_thread.lock", OBJECT_LOCK},
    {"_thread.RLock", OBJECT_LOCK},
    {"list", OBJECT_SEQUENCE},
    {"tuple", OBJECT_SEQUENCE},
};

static struct cached_type {
    const struct code_cache *cache;
    uint64_t address, trusted_until;
    struct python_type type;
} cached[CACHED_TYPES];

bool read_c_name(const struct python_runtime *runtime, uint64_t address, char name[MAX_NAME_BYTES])
{
    size_t size = address ? address_space_read_some(runtime->space, address, name, MAX_NAME_BYTES) : 0;
    if (memchr(name, '\0', size) && *name && !name[strspn(name, NAME_CHARACTERS)])
        return true;
    *name = '\0';
    return false;
}

void find_module_at(const struct python_runtime *runtime, uint64_t address, char module[MAX_MODULE_BYTES])
{
    const struct mapping *mapping = address_space_find(runtime->space, runtime->code.start);
    uint64_t interpreter = mapping ? mapping->inode : 0;
    mapping = address_space_find(runtime->space, address);
    const char *folder = mapping ? strstr(mapping->path, PACKAGES_FOLDER) : NULL;
    bool is_interpreter = mapping && interpreter && mapping->inode == interpreter;
    text_copy(module, MAX_MODULE_BYTES,
              is_interpreter ? BUILTINS_MODULE
              : folder       ? folder + strlen(PACKAGES_FOLDER)
                             : "");
    module[strcspn(module, "/.")] = '\0';
}

static enum object_kind kind_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(name, kinds[i].name))
            return kinds[i].kind;
    /* Each version of Cython has a module of its own for this type. */
    return text_ends_with(name, "cython_function_or_method") ? OBJECT_CYTHON_FUNCTION : OBJECT_OTHER;
}

static struct python_type read_type(const struct python_runtime *runtime, uint64_t address, bool *is_on_heap)
{
    const struct python_layout *layout = runtime->layout;
    struct python_type type = {0};
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    *is_on_heap = true;
    if (!address || address % sizeof(uint64_t) ||
        !address_space_read(runtime->space, address, copy, layout->type.base + sizeof(uint64_t)) ||
        !read_c_name(runtime, word_at(copy, layout->type.name), type.name))
        return type;
    uint64_t flags = word_at(copy, layout->type.flags);
    *is_on_heap = flags & IS_ON_HEAP;
    type.methods = word_at(copy, layout->type.methods);
    type.base = word_at(copy, layout->type.base);
    /* A class statement gives a name without the module. */
    type.is_in_c = !*is_on_heap || strchr(type.name, '.');
    type.kind = flags & IS_METACLASS ? OBJECT_TYPE : type.is_in_c ? kind_of(type.name) : OBJECT_OTHER;
    const char *name = last_part(type.name);
    if (name > type.name) {
        text_copy(type.module, sizeof(type.module), type.name);
        type.module[strcspn(type.module, ".")] = '\0';
        memmove(type.name, name, strlen(name) + 1);
    } else if (type.is_in_c) {
        find_module_at(runtime, word_at(copy, layout->type.name), type.module);
    }
    return type;
}

struct python_type types_get(const struct code_cache *cache, uint64_t address)
{
    struct cached_type *entry = &cached[cache_place(cache, address, CACHED_TYPES)];
    if (entry->cache != cache || entry->address != address || cache->tick > entry->trusted_until) {
        bool is_on_heap;
        struct python_type type = read_type(cache->runtime, address, &is_on_heap);
        *entry = (struct cached_type){cache, address, is_on_heap ? cache->tick + TYPE_TRUST_TICKS : UINT64_MAX, type};
    }
    return entry->type;
}

/* A table ends with a definition that has no name. */
static bool has_method(const struct python_runtime *runtime, uint64_t table, uint64_t definition)
{
    static uint8_t copy[MAX_METHODS * DEFINITION_BYTES];
    uint64_t size = definition - table;
    if (!table || size > sizeof(copy) || size % DEFINITION_BYTES ||
        (size && !address_space_read(runtime->space, table, copy, size)))
        return false;
    for (size_t at = 0; at < size; at += DEFINITION_BYTES)
        if (!word_at(copy, at))
            return false;
    return true;
}

struct python_type types_find_owner(const struct code_cache *cache, uint64_t address, uint64_t definition)
{
    struct python_type first = types_get(cache, address), type = first;
    for (int i = 0; i < MAX_BASES && type.base; i++, type = types_get(cache, type.base))
        if (has_method(cache->runtime, type.methods, definition))
            return type;
    return first;
}

void types_forget(const struct code_cache *cache)
{
    for (size_t i = 0; i < CACHED_TYPES; i++)
        if (cached[i].cache == cache)
            cached[i].cache = NULL;
}
