#include "libexec/profile/function_lines.h"

#include "base/sort.h"
#include "base/text.h"
#include "libexec/profile/demangle.h"
#include "libexec/profile/line_program.h"

#include <dwarf.h>

#define MAX_ROWS 16384
#define MAX_CALLS 4096
#define MAX_DEPTH 128
#define NO_FILE UINT64_MAX

struct inlined_range {
    struct range range;
    uint32_t call;
};

struct reading {
    struct range code;
    struct name_table *names;
    enum code_language language;
    struct line_program program;
    struct range_table lines; /* Its items are the program's rows for this function. */
    ARRAY(struct line_row) rows;
    ARRAY(struct source_line) calls;
    ARRAY(const char *) functions;      /* The function itself comes first, and then what each call has inlined. */
    ARRAY(struct inlined_range) ranges; /* A call comes before those within it. */
};

static enum code_language language_of(Dwarf_Die *unit, enum code_language fallback)
{
    /* The last numbers in each row are newer than some versions of dwarf.h. */
    static const struct {
        enum code_language language;
        int codes[8];
    } languages[] = {
        {LANGUAGE_C, {DW_LANG_C89, DW_LANG_C, DW_LANG_C99, DW_LANG_C11, 0x2c, 0x3e}},
        {LANGUAGE_CPP, {DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14, 0x19, 0x2a, 0x2b, 0x3a}},
        {LANGUAGE_FORTRAN,
         {DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08, 0x2d, 0x3f}},
        {LANGUAGE_RUST, {DW_LANG_Rust}},
    };
    int code = dwarf_srclang(unit);
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        for (const int *known = languages[i].codes; *known; known++)
            if (*known == code)
                return languages[i].language;
    return fallback;
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint64_t number_attribute(Dwarf_Die *entry, unsigned name, uint64_t fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : fallback;
}

static struct source_line line_in(struct reading *reading, uint32_t call, uint64_t file, uint64_t line)
{
    char *path = line_program_path(&reading->program, file);
    struct source_line source = {
        name_table_add(reading->names, reading->functions.items[call], path, reading->language),
        path ? (uint32_t)line : 0, call};
    free(path);
    return source;
}

static const char *name_of_inlined(struct reading *reading, Dwarf_Die *entry)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const char *symbol = text_attribute(entry, attributes[i]);
        if (!symbol)
            continue;
        char *name = demangle(symbol, &(enum code_language){0});
        const char *kept = name_table_add(reading->names, name, NULL, reading->language)->function;
        free(name);
        return kept;
    }
    return NULL;
}

static void add_row(struct reading *reading, uint64_t address)
{
    if (range_has(reading->code, address) && reading->rows.count <= MAX_ROWS)
        *ARRAY_PUSH(reading->rows) = (struct line_row){address};
}

/* Returns the call's number, or 0 if none of its code is in this part of the function. */
static uint32_t add_call(struct reading *reading, Dwarf_Die *entry, uint32_t caller)
{
    struct inlined_range item = {.call = (uint32_t)reading->calls.count + 1};
    size_t ranges_before = reading->ranges.count;
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &item.range.start, &item.range.end)) > 0;) {
        if (item.range.start >= item.range.end || !range_has(reading->code, item.range.start))
            continue;
        *ARRAY_PUSH(reading->ranges) = item;
        add_row(reading, item.range.start);
        add_row(reading, item.range.end);
    }
    if (reading->ranges.count == ranges_before)
        return 0;
    *ARRAY_PUSH(reading->calls) = line_in(reading, caller, number_attribute(entry, DW_AT_call_file, NO_FILE),
                                          number_attribute(entry, DW_AT_call_line, 0));
    *ARRAY_PUSH(reading->functions) = name_of_inlined(reading, entry);
    return item.call;
}

static void add_calls(struct reading *reading, Dwarf_Die *parent, uint32_t caller, int depth)
{
    Dwarf_Die entry;
    if (depth > MAX_DEPTH || dwarf_child(parent, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        uint32_t call = tag == DW_TAG_inlined_subroutine ? add_call(reading, &entry, caller) : 0;
        if (call || tag == DW_TAG_lexical_block)
            add_calls(reading, &entry, call ? call : caller, depth + 1);
    } while (reading->calls.count <= MAX_CALLS && dwarf_siblingof(&entry, &entry) == 0);
}

/* Most functions lie directly in the unit or in a namespace. Looking into every entry takes much longer. */
static bool find_function(Dwarf_Die *parent, uint64_t address, bool looks_everywhere, int depth, Dwarf_Die *found)
{
    Dwarf_Die entry;
    if (depth > MAX_DEPTH || dwarf_child(parent, &entry) != 0)
        return false;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram && dwarf_haspc(&entry, address) == 1) {
            *found = entry;
            return true;
        }
        if ((looks_everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module) &&
            find_function(&entry, address, looks_everywhere, depth + 1, found))
            return true;
    } while (dwarf_siblingof(&entry, &entry) == 0);
    return false;
}

static void take_line(void *context, struct program_row row)
{
    struct reading *reading = context;
    if (reading->rows.count > MAX_ROWS || range_table_find(&reading->lines, row.range.start))
        return;
    /* Rows often differ only in their columns. */
    struct program_row *before = range_table_find(&reading->lines, row.range.start - 1);
    if (before && before == range_table_at(&reading->lines, reading->lines.count - 1) && before->file == row.file &&
        before->line == row.line) {
        before->range.end = row.range.end;
        return;
    }
    range_table_add(&reading->lines, row.range.start, &row);
    add_row(reading, row.range.start);
}

static int compare_rows(const void *a, const void *b)
{
    uint64_t first = ((const struct line_row *)a)->address, second = ((const struct line_row *)b)->address;
    return (first > second) - (first < second);
}

static size_t count_rows_before(const struct line_row *rows, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (rows[middle].address < address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Gives each row its innermost call and its line, and drops those that say the same as the one before. */
static void fill_rows(struct reading *reading)
{
    ARRAY_SORT(reading->rows, compare_rows);
    struct line_row *rows = reading->rows.items;
    size_t count = reading->rows.count, kept = 0;
    ARRAY_EACH (inlined, reading->ranges)
        for (size_t i = count_rows_before(rows, count, inlined->range.start);
             i < count && rows[i].address < inlined->range.end; i++)
            rows[i].source.caller = inlined->call;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && rows[i + 1].address == rows[i].address)
            continue;
        const struct program_row *found = range_table_find(&reading->lines, rows[i].address);
        struct source_line source =
            line_in(reading, rows[i].source.caller, found ? found->file : NO_FILE, found ? found->line : 0);
        const struct source_line *last = kept ? &rows[kept - 1].source : NULL;
        if (!last || last->names != source.names || last->line != source.line || last->caller != source.caller)
            rows[kept++] = (struct line_row){rows[i].address, source};
    }
    reading->rows.count = kept;
}

struct function_lines function_lines_read(const struct elf_file *file, Dwarf_Die *unit, struct range code,
                                          const struct code_names *function, struct name_table *names)
{
    struct reading reading = {code, names, language_of(unit, function->language),
                              .lines.item_size = sizeof(struct program_row)};
    struct function_lines lines = {0};
    Dwarf_Die entry;
    *ARRAY_PUSH(reading.functions) = function->function;
    add_row(&reading, code.start);
    if (line_program_open(&reading.program, file, unit))
        line_program_run(&reading.program, code, take_line, &reading);
    if (find_function(unit, code.start, false, 0, &entry) || find_function(unit, code.start, true, 0, &entry))
        add_calls(&reading, &entry, 0, 0);
    if (reading.rows.count <= MAX_ROWS && reading.calls.count <= MAX_CALLS) {
        fill_rows(&reading);
        lines = (struct function_lines){
            xmemdup(reading.rows.items, reading.rows.count * sizeof(*lines.rows)),
            reading.calls.count ? xmemdup(reading.calls.items, reading.calls.count * sizeof(*lines.calls)) : NULL,
            reading.rows.count, reading.calls.count};
    }
    line_program_free(&reading.program);
    range_table_clear(&reading.lines);
    free(reading.rows.items);
    free(reading.calls.items);
    free((void *)reading.functions.items);
    free(reading.ranges.items);
    return lines;
}

const struct source_line *function_lines_find(const struct function_lines *lines, uint64_t address)
{
    size_t count = count_rows_before(lines->rows, lines->row_count, address + 1);
    return count ? &lines->rows[count - 1].source : NULL;
}

size_t function_lines_bytes(const struct function_lines *lines)
{
    return lines->row_count * sizeof(*lines->rows) + lines->call_count * sizeof(*lines->calls);
}

void function_lines_free(struct function_lines *lines)
{
    free(lines->rows);
    free(lines->calls);
    *lines = (struct function_lines){0};
}
