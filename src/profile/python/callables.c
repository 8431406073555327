#include "profile/python/callables.h"

#include "model/built_in.h"
#include "profile/python/objects.h"

#include <stdio.h>

#define CACHED_CALLABLES 256
#define OBJECT_BYTES 160
#define MAX_WRAPPERS 2
/* These count from the end of an object's header. The first is part of NumPy's ABI, and what the others lead to is
 * checked. */
#define UFUNC_NAME 40
#define DISPATCHER_FUNCTION 24
#define BOUND_FUNCTION 0
/* Cython keeps a function's qualified name in one of so many words behind those of a built-in function. */
#define CYTHON_WORDS 6

/* These say what users import, where that is not the name without its underscores. */
static const char *const public_modules[][2] = {
    {"posix", "os"},
    {"_sre", "re"},
    {"_thread", "threading"},
    {"_posixsubprocess", "subprocess"},
    {"_posixshmem", "multiprocessing"},
    {"_elementtree", "xml"},
    {"pyexpat", "xml"},
    {"_md5", "hashlib"},
    {"_sha1", "hashlib"},
    {"_sha2", "hashlib"},
    {"_sha256", "hashlib"},
    {"_sha512", "hashlib"},
    {"_sha3", "hashlib"},
    {"_blake2", "hashlib"},
    {"_imp", "importlib"},
    {"_zstd", "compression"},
    {"_multiarray_umath", "numpy"},
};

struct object {
    uint64_t address;
    struct python_type type;
    uint8_t copy[OBJECT_BYTES]; /* What could not be read is 0. */
};

/* A method is made anew for each object, so the key has only what its name depends on. */
struct callable_key {
    const struct code_cache *cache;
    uint64_t name, owner, module;
};

static struct cached_callable {
    struct callable callable;
    struct callable_key key;
    uint64_t trusted_until;
    char function[2 * MAX_NAME_BYTES], file[MAX_NAME_BYTES];
} cached[CACHED_CALLABLES], uncached;

static uint64_t type_of(const struct code_cache *cache, uint64_t address)
{
    return address ? runtime_read_word(cache->runtime, address + cache->runtime->layout->object.type) : 0;
}

static void read_object(const struct code_cache *cache, uint64_t address, struct object *object)
{
    *object = (struct object){address};
    if (address && address % sizeof(uint64_t) == 0)
        address_space_read_some(cache->runtime->space, address, object->copy, sizeof(object->copy));
    object->type = types_get(cache, word_at(object->copy, cache->runtime->layout->object.type));
}

/* `module` may go on after a dot. It and `owner` may be NULL. */
static void set_names(struct cached_callable *entry, const char *module, const char *owner, const char *name)
{
    char top[MAX_MODULE_BYTES];
    text_copy(top, sizeof(top), text_or(module, ""));
    top[strcspn(top, ".")] = '\0';
    const char *shown = text_look_up(top, public_modules, COUNT_OF(public_modules), top + strspn(top, "_"));
    snprintf(entry->file, sizeof(entry->file), BUILT_IN_FILE_START "%s%s>", *shown ? " " : "", shown);
    snprintf(entry->function, sizeof(entry->function), "%.*s%s%.*s",
             TEXT_AT_MOST(MAX_NAME_BYTES - 1, text_or(owner, "")), owner ? "." : "",
             TEXT_AT_MOST(MAX_NAME_BYTES - 1, name));
    entry->callable =
        (struct callable){{entry->function, entry->file, NULL, LANGUAGE_PYTHON}, last_part(entry->function)};
}

static char *read_string(const struct code_cache *cache, uint64_t address)
{
    return address ? python_read_string(cache->runtime, address) : NULL;
}

/* The caller frees it. */
static char *find_cython_name(const struct code_cache *cache, const struct object *object, const char *name)
{
    for (size_t i = 0; i < CYTHON_WORDS; i++) {
        char *text = read_string(cache, word_at(object->copy, cache->runtime->layout->function.size + 8 * i));
        if (text && strchr(text, '.') && text_equal(last_part(text), name))
            return text;
        free(text);
    }
    return NULL;
}

static void name_function(struct cached_callable *entry, const struct object *object)
{
    const struct code_cache *cache = entry->key.cache;
    char name[MAX_NAME_BYTES];
    if (!read_c_name(cache->runtime, runtime_read_word(cache->runtime, entry->key.name), name))
        return;
    char *module = read_string(cache, entry->key.module);
    char *qualified = object->type.kind == OBJECT_CYTHON_FUNCTION ? find_cython_name(cache, object, name) : NULL;
    struct python_type owner = types_find_owner(cache, entry->key.owner, entry->key.name);
    if (module || !*owner.name || owner.kind == OBJECT_MODULE)
        set_names(entry, module, NULL, text_or(qualified, name));
    else
        set_names(entry, owner.module, owner.name, name);
    free(qualified);
    free(module);
}

static void name_descriptor(struct cached_callable *entry)
{
    struct python_type owner = types_get(entry->key.cache, entry->key.owner);
    char *name = read_string(entry->key.cache, entry->key.name);
    if (name && *owner.name)
        set_names(entry, owner.module, owner.name, name);
    free(name);
}

/* Other packages make ufuncs too, and only the file that holds a ufunc's name tells whose it is. */
static void name_ufunc(struct cached_callable *entry)
{
    const struct python_runtime *runtime = entry->key.cache->runtime;
    char name[MAX_NAME_BYTES], module[MAX_MODULE_BYTES];
    if (!read_c_name(runtime, entry->key.name, name))
        return;
    find_module_at(runtime, entry->key.name, module);
    set_names(entry, module, NULL, name);
}

static void name_type(struct cached_callable *entry)
{
    struct python_type type = types_get(entry->key.cache, entry->key.name);
    if (type.is_in_c)
        set_names(entry, type.module, NULL, type.name);
}

/* A method of a class has the class in the place of an object. */
static uint64_t find_class(const struct code_cache *cache, uint64_t self)
{
    uint64_t type = type_of(cache, self);
    return types_get(cache, type).kind == OBJECT_TYPE ? self : type;
}

/* The key's name is 0 for what has none. */
static struct callable_key key_of(const struct code_cache *cache, const struct object *object)
{
    const struct python_layout *layout = cache->runtime->layout;
    const uint8_t *copy = object->copy;
    uint64_t module = word_at(copy, layout->function.module);
    switch (object->type.kind) {
    case OBJECT_FUNCTION:
        return (struct callable_key){cache, word_at(copy, layout->function.definition),
                                     module ? 0 : find_class(cache, word_at(copy, layout->function.self)), module};
    case OBJECT_CYTHON_FUNCTION:
        return (struct callable_key){cache, word_at(copy, layout->function.definition), 0, module};
    case OBJECT_DESCRIPTOR:
        return (struct callable_key){cache, word_at(copy, layout->descriptor.name),
                                     word_at(copy, layout->descriptor.owner)};
    case OBJECT_UFUNC:
        return (struct callable_key){cache, word_at(copy, layout->object.size + UFUNC_NAME)};
    case OBJECT_TYPE:
        return (struct callable_key){cache, object->address};
    default:
        return (struct callable_key){cache};
    }
}

struct callable *callable_at(const struct code_cache *cache, uint64_t address)
{
    struct object object;
    read_object(cache, address, &object);
    for (int i = 0; i < MAX_WRAPPERS; i++) {
        if (object.type.kind == OBJECT_BOUND_METHOD || object.type.kind == OBJECT_DISPATCHER) {
            size_t offset = object.type.kind == OBJECT_DISPATCHER ? DISPATCHER_FUNCTION : BOUND_FUNCTION;
            read_object(cache, word_at(object.copy, cache->runtime->layout->object.size + offset), &object);
        }
    }
    struct callable_key key = key_of(cache, &object);
    if (!key.name)
        return NULL;
    struct cached_callable *entry = &cached[cache_place(cache, key.name + key.owner, CACHED_CALLABLES)];
    if (memcmp(&entry->key, &key, sizeof(key)) != 0 || cache->tick > entry->trusted_until) {
        *entry = (struct cached_callable){.key = key, .trusted_until = cache->tick + TYPE_TRUST_TICKS};
        if (object.type.kind == OBJECT_DESCRIPTOR)
            name_descriptor(entry);
        else if (object.type.kind == OBJECT_UFUNC)
            name_ufunc(entry);
        else if (object.type.kind == OBJECT_TYPE)
            name_type(entry);
        else
            name_function(entry, &object);
    }
    return entry->callable.own_name ? &entry->callable : NULL;
}

struct callable *callable_that_enters(const struct code_cache *cache, uint64_t address)
{
    struct object object;
    read_object(cache, address, &object);
    if (object.type.kind == OBJECT_FUNCTION)
        read_object(cache, word_at(object.copy, cache->runtime->layout->function.self), &object);
    if (object.type.kind != OBJECT_LOCK)
        return NULL;
    set_names(&uncached, object.type.module, object.type.name, "__enter__");
    return &uncached.callable;
}

struct callable *callable_that_searches(const struct code_cache *cache, uint64_t address)
{
    if (types_get(cache, type_of(cache, address)).kind != OBJECT_SEQUENCE)
        return NULL;
    set_names(&uncached, BUILTINS_MODULE, NULL, "operator in");
    return &uncached.callable;
}

void callables_forget(const struct code_cache *cache)
{
    types_forget(cache);
    for (size_t i = 0; i < CACHED_CALLABLES; i++)
        if (cached[i].key.cache == cache)
            cached[i].key.cache = NULL;
}
