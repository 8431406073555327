#include "profile/python/exports.h"

#include <elf.h>
#include <string.h>

#define MAX_SEGMENTS 32
#define MAX_DYNAMIC_ENTRIES 256
#define MAX_CHAIN_LENGTH 64
#define MAX_NAME_BYTES 64

static void read_dynamic_section(struct exports *exports, const Elf64_Phdr *segment)
{
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t size = segment->p_memsz < sizeof(entries) ? segment->p_memsz : sizeof(entries);
    if (!address_space_read(exports->space, exports->bias + segment->p_vaddr, entries, size))
        return;
    for (size_t i = 0; i < size / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++) {
        /* glibc's loader adds the bias in place, and musl's does not. */
        uint64_t address = entries[i].d_un.d_ptr;
        address += address < exports->bias ? exports->bias : 0;
        if (entries[i].d_tag == DT_SYMTAB) {
            exports->symbols = address;
        } else if (entries[i].d_tag == DT_STRTAB) {
            exports->names = address;
        } else if (entries[i].d_tag == DT_GNU_HASH || (entries[i].d_tag == DT_HASH && !exports->has_gnu_hash)) {
            exports->hash_table = address;
            exports->has_gnu_hash = entries[i].d_tag == DT_GNU_HASH;
        }
    }
}

bool exports_open(struct exports *exports, struct address_space *space, uint64_t start)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    *exports = (struct exports){space};
    if (!address_space_read(space, start, &header, sizeof(header)) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    exports->is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
    if (exports->is_32_bit || header.e_phnum > MAX_SEGMENTS ||
        !address_space_read(space, start + header.e_phoff, segments, header.e_phnum * sizeof(*segments)))
        return false;

    const Elf64_Phdr *dynamic = NULL;
    bool has_bias = false;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_DYNAMIC)
            dynamic = segment;
        if (segment->p_type != PT_LOAD)
            continue;
        if (!has_bias)
            exports->bias = start - (segment->p_vaddr - segment->p_offset);
        has_bias = true;
        /* A program that BOLT has rearranged has its code in two segments. */
        if (segment->p_flags & PF_X) {
            if (!exports->code_start)
                exports->code_start = exports->bias + segment->p_vaddr;
            exports->code_end = exports->bias + segment->p_vaddr + segment->p_memsz;
        }
    }
    if (dynamic)
        read_dynamic_section(exports, dynamic);
    return exports->symbols && exports->names && exports->hash_table;
}

/* Gives 0 for what cannot be read, which ends a search. */
static uint32_t table_item(const struct exports *exports, uint64_t index)
{
    uint32_t item;
    return address_space_read(exports->space, exports->hash_table + index * sizeof(item), &item, sizeof(item)) ? item
                                                                                                               : 0;
}

static struct exported_symbol symbol_if_named(const struct exports *exports, uint64_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[MAX_NAME_BYTES];
    size_t size = strlen(name) + 1;
    if (size > sizeof(found) ||
        !address_space_read(exports->space, exports->symbols + index * sizeof(symbol), &symbol, sizeof(symbol)) ||
        symbol.st_shndx == SHN_UNDEF ||
        !address_space_read(exports->space, exports->names + symbol.st_name, found, size) ||
        memcmp(found, name, size) != 0)
        return (struct exported_symbol){0};
    return (struct exported_symbol){exports->bias + symbol.st_value, symbol.st_size};
}

static struct exported_symbol find_by_gnu_hash(const struct exports *exports, const char *name)
{
    struct exported_symbol symbol = {0};
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } header;
    if (!address_space_read(exports->space, exports->hash_table, &header, sizeof(header)) || !header.bucket_count)
        return symbol;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    uint64_t buckets = 4 + 2 * (uint64_t)header.filter_words;
    uint64_t first = table_item(exports, buckets + hash % header.bucket_count);
    for (uint64_t index = first; first && index < first + MAX_CHAIN_LENGTH && !symbol.address; index++) {
        /* The lowest bit marks the end of a chain. */
        uint32_t other = table_item(exports, buckets + header.bucket_count + index - header.first_symbol);
        if ((other | 1) == (hash | 1))
            symbol = symbol_if_named(exports, index, name);
        if (other & 1)
            break;
    }
    return symbol;
}

static struct exported_symbol find_by_system_v_hash(const struct exports *exports, const char *name)
{
    struct exported_symbol symbol = {0};
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    uint64_t bucket_count = table_item(exports, 0);
    uint64_t index = bucket_count ? table_item(exports, 2 + hash % bucket_count) : 0;
    for (int i = 0; index && i < MAX_CHAIN_LENGTH && !symbol.address; i++) {
        symbol = symbol_if_named(exports, index, name);
        index = table_item(exports, 2 + bucket_count + index);
    }
    return symbol;
}

struct exported_symbol exports_find(const struct exports *exports, const char *name)
{
    if (!exports->symbols || !exports->names || !exports->hash_table)
        return (struct exported_symbol){0};
    return exports->has_gnu_hash ? find_by_gnu_hash(exports, name) : find_by_system_v_hash(exports, name);
}
