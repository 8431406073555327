#include "profile/python/code_cache.h"

#include "base/text.h"
#include "profile/python/objects.h"

#define uthash_malloc(size) xmalloc(size)
/* The default hashes byte by byte, and a stack takes a search for each frame. */
#define HASH_FUNCTION(key, size, hash) ((hash) = hash_key(key))
#include <uthash.h>

#define MAX_CACHE_BYTES (3 << 20)
#define MAX_LINE_TABLE_BYTES (256 << 10)
#define ALLOCATOR_OVERHEAD 64
#define ADDRESS_BITS_ABOVE_COUNT 0xffff00000000
/* A lasting function is read again as a whole each time its age has doubled, and at least this often. */
#define LONGEST_TRUST_TICKS 512
/* Its header and its name are checked this many times as often. */
#define CHECKS_BY_AGE 8
#define LONGEST_UNCHECKED_TICKS (LONGEST_TRUST_TICKS / CHECKS_BY_AGE)
/* Once a function has been replaced, nothing in its process is trusted for this long. */
#define DISTRUST_TICKS 256

/* These are among a code object's flags. */
#define IS_FUNCTION 0x1
#define IS_GENERATOR (0x20 | 0x80 | 0x200)

struct code_key {
    const struct code_cache *cache;
    uint64_t address;
};

/* These members of a code object never change. */
struct code_header {
    uint64_t name, file, lines, constants, loaded_names, bytecode, handlers, length;
    int32_t flags, first_line, local_count, stack_size, first_traceable;
    int32_t version; /* From 3.12, no two code objects have the same, unless it is 0. */
};

struct cached_code {
    struct python_code code;
    struct code_key key;
    UT_hash_handle hh;
    uint64_t globals;
    uint64_t first_tick, read_tick, checked_tick, last_stack;
    uint32_t last_instruction, last_line;
    uint64_t opcode_address;
    uint8_t opcode;
    bool has_no_file, has_sites;
    struct call_sites sites;
    struct code_header header;
    struct line_table lines;
    size_t bytes;
};

static struct cached_code *table;
static size_t table_bytes;
static uint64_t stack_number;

static unsigned hash_key(const struct code_key *key)
{
    return (unsigned)(((key->address ^ (uintptr_t)key->cache << 16) * 0x9e3779b97f4a7c15) >> 32);
}

static struct cached_code *find(const struct code_cache *cache, uint64_t address)
{
    struct code_key key = {cache, address};
    struct cached_code *entry;
    HASH_FIND(hh, table, &key, sizeof(key), entry);
    return entry;
}

static void free_entry(struct cached_code *entry)
{
    free(entry->code.names.function);
    free(entry->code.names.file);
    free(entry->lines.data);
    free(entry->sites.items);
    free(entry);
}

static void remove_entry(struct cached_code *entry)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer does not know that only the first entry lacks `prev`.
    HASH_DELETE(hh, table, entry);
    table_bytes -= entry->bytes;
    free_entry(entry);
}

void code_cache_begin_stack(void)
{
    stack_number++;
    while (table && table_bytes > MAX_CACHE_BYTES)
        remove_entry(table); // NOLINT(clang-analyzer-unix.Malloc): this moves `table` on.
}

void code_cache_forget(const struct code_cache *cache)
{
    for (struct cached_code *entry = table, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->key.cache == cache)
            remove_entry(entry);
    }
}

/* A freed object keeps its type, but its count of references gives way to 0 or to the next free block's address. */
static bool is_freed(const struct python_layout *layout, const uint8_t *copy)
{
    uint64_t count = word_at(copy, 0);
    return !layout->is_free_threaded && (!count || (count & ADDRESS_BITS_ABOVE_COUNT));
}

static bool read_header(const struct python_runtime *runtime, uint64_t address, struct code_header *header)
{
    const struct python_layout *layout = runtime->layout;
    uint8_t copy[MAX_PYTHON_STRUCT_BYTES];
    if (address % sizeof(uint64_t) || !address_space_read(runtime->space, address, copy, layout->code.size) ||
        word_at(copy, layout->object.type) != runtime->code_type || is_freed(layout, copy))
        return false;
    *header = (struct code_header){
        word_at(copy, layout->code.name),
        word_at(copy, layout->code.file),
        word_at(copy, layout->code.lines),
        word_at(copy, layout->code.constants),
        word_at(copy, layout->code.names),
        layout->code.bytecode ? word_at(copy, layout->code.bytecode) : 0,
        layout->code.handlers ? word_at(copy, layout->code.handlers) : 0,
        layout->code.first_traceable ? word_at(copy, layout->object.size) : 0,
        int_at(copy, layout->code.flags),
        int_at(copy, layout->code.first_line),
        int_at(copy, layout->code.local_count),
        int_at(copy, layout->code.stack_size),
        layout->code.first_traceable ? int_at(copy, layout->code.first_traceable) : 0,
        layout->code.version ? int_at(copy, layout->code.version) : 0,
    };
    return true;
}

/* Returns an entry that is not yet in the table, or NULL. */
static struct cached_code *read_entry(const struct python_runtime *runtime, const struct code_header *header)
{
    struct cached_code *entry = xcalloc(1, sizeof(*entry));
    struct code_names *names = &entry->code.names;
    if (!(names->function = python_read_string(runtime, header->name)) ||
        !(names->file = python_read_string(runtime, header->file))) {
        free_entry(entry);
        return NULL;
    }
    names->language = LANGUAGE_PYTHON;
    entry->code.loaded_names = header->loaded_names;
    entry->code.length = (uint32_t)header->length;
    entry->code.first_traceable = (uint32_t)header->first_traceable;
    entry->code.frame_size =
        runtime->layout->frame.locals + 8 * ((uint32_t)header->local_count + (uint32_t)header->stack_size);
    entry->code.local_count = (uint32_t)header->local_count;
    entry->code.is_generator = header->flags & IS_GENERATOR;
    entry->header = *header;
    entry->lines.first_line = header->first_line;
    entry->lines.data = python_read_bytes(runtime, header->lines, MAX_LINE_TABLE_BYTES, &entry->lines.size);
    entry->last_instruction = UINT32_MAX;
    entry->has_no_file = *names->file == '<' && !text_starts_with(names->file, "<frozen ");
    entry->bytes =
        sizeof(*entry) + strlen(names->function) + strlen(names->file) + entry->lines.size + ALLOCATOR_OVERHEAD;
    return entry;
}

static bool has_same_content(const struct cached_code *a, const struct cached_code *b)
{
    return text_equal(a->code.names.function, b->code.names.function) &&
           text_equal(a->code.names.file, b->code.names.file) && a->lines.size == b->lines.size &&
           (!a->lines.size || memcmp(a->lines.data, b->lines.data, a->lines.size) == 0);
}

static bool has_same_name(const struct code_cache *cache, const struct cached_code *entry)
{
    char *name = python_read_string(cache->runtime, entry->header.name);
    bool is_same = text_equal(name, entry->code.names.function);
    free(name);
    return is_same;
}

static bool is_due_for_check(const struct code_cache *cache, const struct cached_code *entry)
{
    uint64_t unchecked = cache->tick - entry->checked_tick;
    return unchecked * CHECKS_BY_AGE > entry->checked_tick - entry->first_tick || unchecked > LONGEST_UNCHECKED_TICKS;
}

static bool is_in_doubt(const struct code_cache *cache, const struct cached_code *entry, uint64_t globals,
                        enum code_place place)
{
    /* The body of a module or a class is freed once it has run, and so is most code that has no file. */
    bool is_transient = entry->has_no_file || (!(entry->header.flags & IS_FUNCTION) && place != CODE_OUTERMOST);
    uint64_t unread = cache->tick - entry->read_tick;
    return is_transient || entry->globals != globals || entry->read_tick < cache->doubted_before ||
           unread > entry->read_tick - entry->first_tick || unread > LONGEST_TRUST_TICKS;
}

static void replace(struct code_cache *cache, uint64_t address, struct cached_code *old, struct cached_code *entry)
{
    /* A body that runs may define functions in place of others. */
    uint64_t doubted_before = old && (old->header.flags & IS_FUNCTION) ? cache->tick + DISTRUST_TICKS
                              : !(entry->header.flags & IS_FUNCTION)   ? cache->tick
                                                                       : 0;
    if (doubted_before > cache->doubted_before)
        cache->doubted_before = doubted_before;
    if (old)
        remove_entry(old);
    entry->key = (struct code_key){cache, address};
    entry->first_tick = cache->tick;
    HASH_ADD(hh, table, key, sizeof(entry->key), entry);
    table_bytes += entry->bytes;
}

struct python_code *code_cache_get(struct code_cache *cache, uint64_t address, uint64_t globals, enum code_place place)
{
    struct cached_code *entry = find(cache, address);
    /* An outer frame of this stack holds on to it, so it must not be replaced. */
    if (entry && entry->last_stack == stack_number)
        return &entry->code;
    bool has_doubt = !entry || is_in_doubt(cache, entry, globals, place);
    bool is_due = entry && is_due_for_check(cache, entry);
    if (has_doubt || is_due || place == CODE_INNERMOST ||
        (place == CODE_OUTERMOST && !(entry->header.flags & IS_FUNCTION))) {
        struct code_header header;
        if (!read_header(cache->runtime, address, &header))
            return NULL;
        bool has_same_header = entry && memcmp(&header, &entry->header, sizeof(header)) == 0;
        /* The allocator often gives new strings the addresses of the old ones too. */
        if (!has_same_header || (!header.version && (has_doubt || (is_due && !has_same_name(cache, entry))))) {
            struct cached_code *fresh = read_entry(cache->runtime, &header);
            if (!fresh)
                return NULL;
            if (has_same_header && has_same_content(entry, fresh)) {
                free_entry(fresh);
            } else if (!read_header(cache->runtime, address, &header) ||
                       memcmp(&header, &fresh->header, sizeof(header)) != 0) {
                /* It was freed meanwhile, so other strings may have been read in place of its names. */
                free_entry(fresh);
                return NULL;
            } else {
                replace(cache, address, entry, fresh);
                entry = fresh;
                has_doubt = true;
            }
        }
        entry->globals = globals;
        if (has_doubt || is_due || header.version)
            entry->checked_tick = cache->tick;
        if (has_doubt || header.version)
            entry->read_tick = cache->tick;
    }
    entry->last_stack = stack_number;
    return &entry->code;
}

struct python_code *code_cache_peek(struct code_cache *cache, uint64_t address, uint64_t globals)
{
    struct cached_code *entry = find(cache, address);
    return entry ? &entry->code : code_cache_get(cache, address, globals, CODE_BETWEEN);
}

bool code_cache_is_return(const struct code_cache *cache, struct python_code *code, uint64_t instruction)
{
    const struct python_layout *layout = cache->runtime->layout;
    struct cached_code *entry = (struct cached_code *)code;
    if (instruction != entry->opcode_address)
        entry->opcode = (uint8_t)runtime_read_word(cache->runtime, instruction);
    entry->opcode_address = instruction;
    return entry->opcode == layout->opcode.return_value || entry->opcode == layout->opcode.return_constant;
}

uint32_t code_cache_line(const struct code_cache *cache, struct python_code *code, uint32_t instruction)
{
    struct cached_code *entry = (struct cached_code *)code;
    if (instruction != entry->last_instruction)
        entry->last_line = line_table_find(&entry->lines, cache->runtime->layout->minor, instruction);
    entry->last_instruction = instruction;
    return entry->last_line;
}

struct call_sites *code_cache_call_sites(const struct code_cache *cache, struct python_code *code)
{
    const struct python_runtime *runtime = cache->runtime;
    struct cached_code *entry = (struct cached_code *)code;
    if (entry->has_sites || entry->header.length > MAX_BYTECODE_BYTES / 2)
        return &entry->sites;
    entry->has_sites = true;
    struct bytecode bytecode = {runtime->layout->minor, .size = 2 * entry->header.length,
                                .stack_size = entry->header.stack_size};
    uint8_t *data, *handlers = NULL;
    if (runtime->layout->code.bytecode) {
        data = python_read_bytes(runtime, entry->header.bytecode, MAX_BYTECODE_BYTES, &bytecode.size);
    } else {
        handlers = python_read_bytes(runtime, entry->header.handlers, MAX_BYTECODE_BYTES, &bytecode.handlers_size);
        data = xmalloc(bytecode.size + 1);
        if (!address_space_read(runtime->space, entry->key.address + runtime->layout->code.size, data, bytecode.size))
            bytecode.size = 0;
    }
    bytecode.data = data;
    bytecode.handlers = handlers;
    call_sites_find(&bytecode, &entry->sites);
    free(data);
    free(handlers);
    entry->bytes += entry->sites.capacity * sizeof(*entry->sites.items);
    table_bytes += entry->sites.capacity * sizeof(*entry->sites.items);
    return &entry->sites;
}
