#include "libexec/profile/go_table.h"

#include "base/memory.h"
#include "base/varint.h"
#include "libexec/profile/machine.h"

#include <string.h>

#define MAX_SEARCHED_BYTES (1 << 20)
#define MAX_HEADER_BYTES 256
#define MAX_NAME_BYTES 512
#define MAX_VALUES_BYTES (256 << 10)
#define INDEX_ENTRY_BYTES 8

/* These words of the runtime's moduledata lead to the tables. Each table has an address, a length and a capacity. */
enum {
    WORD_HEADER = 0,
    WORD_NAMES = 1,
    WORD_UNITS = 4,
    WORD_FILES = 7,
    WORD_VALUES = 10,
    WORD_FUNCTIONS = 13,
    WORD_INDEX = 16,
    WORD_CODE_END = 21,
    WORD_TEXT = 22,
    MODULE_WORDS = 41
};
/* These are offsets in a function's record. Its last byte counts the data, whose list follows that of its values. */
enum {
    RECORD_ENTRY = 0,
    RECORD_NAME = 4,
    RECORD_FRAME_SIZES = 16,
    RECORD_FILES = 20,
    RECORD_LINES = 24,
    RECORD_VALUES_COUNT = 28,
    RECORD_UNIT = 32
};
enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2
};
#define VALUES_OF_INLINING 2
#define DATA_OF_INLINING 3

/* The address of an inlined call follows its name. */
static const struct go_layout {
    uint32_t magic, function_data_word, record_bytes, call_bytes, call_name;
} layouts[] = {
    {0xfffffff0, 38, 40, 20, 12}, /* Go 1.18 and 1.19 have this. */
    {0xfffffff1, 40, 44, 16, 4},
};

static uint64_t size_of(struct range part)
{
    return part.end - part.start;
}

/* Returns the offsets of what is loaded at an address, up to `size` bytes or the end of its segment. */
static struct range loaded_part(const struct elf_file *file, uint64_t address, uint64_t size)
{
    GElf_Phdr segment;
    for (size_t index = 0; elf_file_next_segment(file, PT_LOAD, &index, &segment);) {
        uint64_t within = address - segment.p_vaddr, rest = segment.p_filesz - within;
        if (within < segment.p_filesz && segment.p_offset <= file->size &&
            segment.p_filesz <= file->size - segment.p_offset)
            return (struct range){segment.p_offset + within, segment.p_offset + within + (size < rest ? size : rest)};
    }
    return (struct range){0};
}

/* Beyond the part's end, this gives a number that is no offset in any table. */
static uint32_t number_at(const struct elf_file *file, struct range part, uint64_t offset)
{
    uint32_t number = UINT32_MAX;
    if (offset < size_of(part) && size_of(part) - offset >= sizeof(number))
        memcpy(&number, file->image + part.start + offset, sizeof(number));
    return number;
}

/* An offset into the middle of a text is a sign of damage, or of a layout that has changed. */
static const char *text_at(const struct elf_file *file, struct range part, uint32_t offset)
{
    if (offset >= size_of(part))
        return NULL;
    const char *text = file->image + part.start + offset;
    size_t rest = size_of(part) - offset;
    bool is_whole = (!offset || !text[-1]) && memchr(text, 0, rest < MAX_NAME_BYTES ? rest : MAX_NAME_BYTES);
    return is_whole && *text ? text : NULL;
}

static struct range table_at(const struct elf_file *file, const uint64_t *words, size_t item_bytes)
{
    return loaded_part(file, words[0], words[1] * item_bytes);
}

static bool read_module(struct go_table *table, const struct elf_file *file, const uint64_t *words)
{
    if (words[WORD_NAMES] - words[WORD_HEADER] - 1 >= MAX_HEADER_BYTES ||
        words[WORD_NAMES + 1] != words[WORD_NAMES + 2])
        return false;
    uint32_t magic = number_at(file, loaded_part(file, words[WORD_HEADER], sizeof(magic)), 0);
    struct range index = table_at(file, words + WORD_INDEX, INDEX_ENTRY_BYTES);
    /* The linker may move the parts of a huge program apart, and offsets from the code's start are then wrong. */
    if (words[WORD_TEXT] + number_at(file, index, size_of(index) - INDEX_ENTRY_BYTES) != words[WORD_CODE_END])
        return false;
    for (const struct go_layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
        if (layout->magic == magic)
            *table = (struct go_table){true,
                                       layout,
                                       table_at(file, words + WORD_NAMES, 1),
                                       table_at(file, words + WORD_UNITS, sizeof(uint32_t)),
                                       table_at(file, words + WORD_FILES, 1),
                                       table_at(file, words + WORD_VALUES, 1),
                                       table_at(file, words + WORD_FUNCTIONS, 1),
                                       index,
                                       loaded_part(file, words[layout->function_data_word], UINT32_MAX),
                                       words[WORD_TEXT]};
    return table->layout;
}

/* Before Go 1.26, the moduledata lies among other variables, and only a symbol would say where. */
static void find_module(struct go_table *table, const struct elf_file *file)
{
    GElf_Shdr header;
    uint64_t words[MODULE_WORDS];
    table->is_read = true;
    if (!elf_file_find_section(file, ".go.module", &header) && !elf_file_find_section(file, ".noptrdata", &header))
        return;
    struct range part =
        loaded_part(file, header.sh_addr, header.sh_size < MAX_SEARCHED_BYTES ? header.sh_size : MAX_SEARCHED_BYTES);
    for (uint64_t at = part.start; at + sizeof(words) <= part.end; at += sizeof(*words)) {
        memcpy(words, file->image + at, sizeof(words));
        if (read_module(table, file, words))
            return;
    }
}

static struct go_values values_at(const struct go_function *function, uint32_t offset)
{
    struct range part = function->table->values;
    struct go_values values = {.range = {function->code.start, function->code.start}, .value = -1};
    if (offset && offset < size_of(part)) {
        size_t rest = size_of(part) - offset;
        values.at = (const uint8_t *)function->file->image + part.start + offset;
        values.end = values.at + (rest < MAX_VALUES_BYTES ? rest : MAX_VALUES_BYTES);
    }
    return values;
}

static void read_record(struct go_function *function, uint64_t record)
{
    const struct go_table *table = function->table;
    const struct elf_file *file = function->file;
    struct range part = table->functions;
    uint64_t lists = record + table->layout->record_bytes;
    uint32_t last = number_at(file, part, lists - sizeof(last)), flags = last >> 8, data_count = last >> 24;
    uint64_t values_count = number_at(file, part, record + RECORD_VALUES_COUNT);
    function->name = text_at(file, table->names, number_at(file, part, record + RECORD_NAME));
    function->is_outermost = flags & FLAG_TOP_FRAME;
    function->switches_stacks = flags & FLAG_WRITES_SP;
    function->frame_sizes = values_at(function, number_at(file, part, record + RECORD_FRAME_SIZES));
    function->files = values_at(function, number_at(file, part, record + RECORD_FILES));
    function->lines = values_at(function, number_at(file, part, record + RECORD_LINES));
    function->unit = number_at(file, part, record + RECORD_UNIT);
    if (values_count > VALUES_OF_INLINING && data_count > DATA_OF_INLINING) {
        function->inlined_calls =
            values_at(function, number_at(file, part, lists + VALUES_OF_INLINING * sizeof(uint32_t)));
        function->inlining_tree = number_at(file, part, lists + (values_count + DATA_OF_INLINING) * sizeof(uint32_t));
    }
}

bool go_table_find(struct go_table *table, const struct elf_file *file, uint64_t address, struct go_function *function)
{
    if (!table->is_read)
        find_module(table, file);
    if (!table->layout)
        return false;
    /* The index's last entry has only the end of the code. */
    uint64_t low = 0, high = size_of(table->index) / INDEX_ENTRY_BYTES - 1;
    while (low + 1 < high) {
        uint64_t middle = (low + high) / 2;
        *(table->text + number_at(file, table->index, middle * INDEX_ENTRY_BYTES) <= address ? &low : &high) = middle;
    }
    uint32_t entry = number_at(file, table->index, low * INDEX_ENTRY_BYTES),
             record = number_at(file, table->index, low * INDEX_ENTRY_BYTES + sizeof(entry)),
             end = number_at(file, table->index, high * INDEX_ENTRY_BYTES);
    *function = (struct go_function){table, file, {table->text + entry, table->text + end}};
    if (!range_has(function->code, address) || number_at(file, table->functions, record + RECORD_ENTRY) != entry)
        return false;
    read_record(function, record);
    return function->name && function->frame_sizes.at;
}

bool go_values_seek(struct go_values *values, uint64_t address)
{
    while (values->range.end <= address) {
        uint64_t change, length;
        bool is_first = values->range.start == values->range.end && values->value == -1;
        if (!values->at || !varint_read(&values->at, values->end, &change) || (!change && !is_first) ||
            !varint_read(&values->at, values->end, &length) || length > UINT32_MAX) {
            values->at = NULL;
            return false;
        }
        values->value = (int32_t)((uint32_t)values->value + (uint32_t)zigzag_decode(change));
        values->range = (struct range){values->range.end, values->range.end + length * INSTRUCTION_ALIGNMENT};
    }
    return true;
}

const char *go_function_file(const struct go_function *function, uint32_t number)
{
    uint64_t offset = ((uint64_t)function->unit + number) * sizeof(uint32_t);
    return text_at(function->file, function->table->files, number_at(function->file, function->table->units, offset));
}

struct go_inlined_call go_function_inlined_call(const struct go_function *function, uint32_t number)
{
    const struct go_table *table = function->table;
    uint64_t name = function->inlining_tree + (uint64_t)number * table->layout->call_bytes + table->layout->call_name;
    return (struct go_inlined_call){
        text_at(function->file, table->names, number_at(function->file, table->function_data, name)),
        function->code.start + number_at(function->file, table->function_data, name + sizeof(uint32_t))};
}
