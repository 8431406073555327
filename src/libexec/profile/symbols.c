#include "libexec/profile/symbols.h"

#include <string.h>

#define NO_BLOCK UINT16_MAX
#define MIN_BLOCK_BITS 10
#define MAX_SYMBOLS (1 << 20)
#define MAX_NAME_BYTES 8192
#define SYMBOLS_PER_READ 1024
#define BLOCKS_PER_SCAN 64

/* This is the best symbol so far for an address. */
struct search {
    const struct symbol_index *index;
    const struct elf_file *file;
    uint64_t address;
    struct range gap, found;
    char *name;
    size_t cost;
};

static struct range range_of(const Elf64_Sym *symbol)
{
    bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
    return (struct range){symbol->st_value, symbol->st_value + (is_function ? symbol->st_size : 0)};
}

static uint64_t block_of(const struct symbol_index *index, uint64_t address)
{
    return (address - index->first_address) >> index->block_bits;
}

static void choose_blocks(struct symbol_index *index, const struct elf_file *file)
{
    GElf_Phdr segment;
    uint64_t end = 0;
    for (size_t at = 0; elf_file_next_segment(file, PT_LOAD, &at, &segment);) {
        if (!(segment.p_flags & PF_X))
            continue;
        if (!end)
            index->first_address = segment.p_vaddr;
        end = segment.p_vaddr + segment.p_memsz;
    }
    for (index->block_bits = MIN_BLOCK_BITS; block_of(index, end) >= NO_BLOCK;)
        index->block_bits++;
}

static bool read_symbols(const struct symbol_index *index, const struct elf_file *file, size_t first,
                         Elf64_Sym *symbols, size_t count)
{
    return elf_file_read(file, index->symbols.sh_offset + first * sizeof(*symbols), symbols, count * sizeof(*symbols));
}

static void add_symbol(struct symbol_index *index, size_t number, struct range range)
{
    if (range.end <= range.start || block_of(index, range.start) >= NO_BLOCK)
        return;
    if (!((range.end - range.start) >> index->block_bits))
        index->blocks[number] = (uint16_t)block_of(index, range.start);
    else if (index->long_symbols.count < NO_BLOCK)
        *ARRAY_PUSH(index->long_symbols) = (struct long_symbol){range, (uint32_t)number};
}

static bool find_table(struct symbol_index *index, const struct elf_file *file, const char *name)
{
    return elf_file_find_section(file, name, &index->symbols) &&
           index->symbols.sh_size / sizeof(Elf64_Sym) <= MAX_SYMBOLS &&
           gelf_getshdr(elf_getscn(file->elf, index->symbols.sh_link), &index->names);
}

void symbol_index_build(struct symbol_index *index, const struct elf_file *file)
{
    *index = (struct symbol_index){.is_built = true};
    choose_blocks(index, file);
    if (!find_table(index, file, ".symtab") && !find_table(index, file, ".dynsym"))
        return;
    size_t total = index->symbols.sh_size / sizeof(Elf64_Sym);
    index->count = total + BLOCKS_PER_SCAN - total % BLOCKS_PER_SCAN;
    index->blocks = memset(xmalloc(index->count * sizeof(uint16_t)), 0xff, index->count * sizeof(uint16_t));
    Elf64_Sym symbols[SYMBOLS_PER_READ];
    for (size_t first = 0; first < total; first += SYMBOLS_PER_READ) {
        size_t count = total - first < SYMBOLS_PER_READ ? total - first : SYMBOLS_PER_READ;
        if (!read_symbols(index, file, first, symbols, count))
            break;
        for (size_t i = 0; i < count; i++)
            add_symbol(index, first + i, range_of(&symbols[i]));
    }
}

static char *read_name(const struct search *search, const Elf64_Sym *symbol)
{
    const GElf_Shdr *names = &search->index->names;
    char name[MAX_NAME_BYTES + 1];
    if (symbol->st_name >= names->sh_size)
        return NULL;
    size_t room = names->sh_size - symbol->st_name, size = room < MAX_NAME_BYTES ? room : MAX_NAME_BYTES;
    if (!elf_file_read(search->file, names->sh_offset + symbol->st_name, name, size))
        return NULL;
    name[size] = '\0';
    name[strcspn(name, "@")] = '\0';
    return *name ? xstrdup(name) : NULL;
}

/* A function can have several names. The public one is exported, has the fewest leading underscores and is short. */
static size_t cost_of_name(const Elf64_Sym *symbol, const char *name)
{
    size_t is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    return is_local << 32 | strspn(name, "_") << 16 | strlen(name);
}

/* Returns whether the range has the address. If not, it bounds the gap in which the address may lie. */
static bool covers(struct search *search, struct range range)
{
    if (range.start > search->address && range.start < search->gap.end)
        search->gap.end = range.start;
    if (range.end <= search->address && range.end > search->gap.start)
        search->gap.start = range.end;
    return range_has(range, search->address);
}

static void consider(struct search *search, size_t number)
{
    Elf64_Sym symbol;
    if (!read_symbols(search->index, search->file, number, &symbol, 1) || !covers(search, range_of(&symbol)))
        return;
    char *name = read_name(search, &symbol);
    if (!name)
        return;
    size_t cost = cost_of_name(&symbol, name);
    if (search->name &&
        (symbol.st_value == search->found.start ? cost >= search->cost : symbol.st_value < search->found.start)) {
        free(name);
        return;
    }
    free(search->name);
    search->name = name;
    search->cost = cost;
    search->found = range_of(&symbol);
}

/* A short symbol that has the address starts in its block or in the one before. */
static bool is_near(uint16_t symbol_block, uint16_t block)
{
    return (uint16_t)(block - symbol_block) < 2;
}

static void consider_short_symbols(struct search *search, uint16_t block)
{
    for (size_t first = 0; first < search->index->count; first += BLOCKS_PER_SCAN) {
        const uint16_t *blocks = search->index->blocks + first;
        uint16_t near = 0;
        /* The compiler turns this loop into vector instructions. */
        for (size_t i = 0; i < BLOCKS_PER_SCAN; i++)
            near |= is_near(blocks[i], block);
        for (size_t i = 0; near && i < BLOCKS_PER_SCAN; i++)
            if (is_near(blocks[i], block) && blocks[i] != NO_BLOCK)
                consider(search, first + i);
    }
}

char *symbol_index_find(const struct symbol_index *index, const struct elf_file *file, uint64_t address,
                        struct range *range)
{
    uint64_t block = block_of(index, address), start = index->first_address + (block << index->block_bits);
    struct search search = {index, file, address, {start, start + (UINT64_C(1) << index->block_bits)}};
    if (block < NO_BLOCK)
        consider_short_symbols(&search, (uint16_t)block);
    ARRAY_EACH (symbol, index->long_symbols)
        if (covers(&search, symbol->range))
            consider(&search, symbol->number);
    *range = search.name ? search.found : search.gap;
    return search.name;
}

size_t symbol_index_bytes(const struct symbol_index *index)
{
    return index->count * sizeof(*index->blocks) + index->long_symbols.capacity * sizeof(struct long_symbol);
}

void symbol_index_free(struct symbol_index *index)
{
    free(index->blocks);
    free(index->long_symbols.items);
    *index = (struct symbol_index){0};
}
