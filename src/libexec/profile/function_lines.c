#include "libexec/profile/function_lines.h"

#include "base/sort.h"
#include "base/text.h"
#include "libexec/profile/demangle.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

#define MAX_ROWS 16384
#define MAX_CALLS 4096
#define MAX_DEPTH 128

struct inlined_range {
    struct range range;
    uint32_t call;
};

struct reading {
    Dwarf_Die *unit;
    struct range code;
    struct name_table *names;
    Dwarf_Files *files;
    const char *folder;
    enum code_language language;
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

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

static struct source_line line_in(struct reading *reading, uint32_t call, const char *file, uint64_t line)
{
    char path[PATH_MAX];
    if (file && *file != '/' && reading->folder && *reading->folder == '/') {
        snprintf(path, sizeof(path), "%s/%s", reading->folder, text_or(text_after_prefix(file, "./"), file));
        file = path;
    }
    return (struct source_line){name_table_add(reading->names, reading->functions.items[call], file, reading->language),
                                file ? (uint32_t)line : 0, call};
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
    Dwarf_Word file, line = 0;
    bool has_file = read_number(entry, DW_AT_call_file, &file) && read_number(entry, DW_AT_call_line, &line);
    const char *path = has_file ? dwarf_filesrc(reading->files, file, NULL, NULL) : NULL;
    *ARRAY_PUSH(reading->calls) = line_in(reading, caller, path, line);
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

static void add_line_rows(struct reading *reading)
{
    Dwarf_Lines *lines;
    size_t count;
    Dwarf_Addr address;
    add_row(reading, reading->code.start);
    if (dwarf_getsrclines(reading->unit, &lines, &count) == 0)
        for (size_t i = 0; i < count; i++)
            if (dwarf_lineaddr(dwarf_onesrcline(lines, i), &address) == 0)
                add_row(reading, address);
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
        Dwarf_Line *found = dwarf_getsrc_die(reading->unit, rows[i].address);
        int line = 0;
        dwarf_lineno(found, &line);
        struct source_line source =
            line_in(reading, rows[i].source.caller, found ? dwarf_linesrc(found, NULL, NULL) : NULL, (uint64_t)line);
        const struct source_line *last = kept ? &rows[kept - 1].source : NULL;
        if (!last || last->names != source.names || last->line != source.line || last->caller != source.caller)
            rows[kept++] = (struct line_row){rows[i].address, source};
    }
    reading->rows.count = kept;
}

struct function_lines function_lines_read(Dwarf_Die *unit, struct range code, const struct code_names *function,
                                          struct name_table *names)
{
    struct reading reading = {
        unit, code, names, NULL, text_attribute(unit, DW_AT_comp_dir), language_of(unit, function->language)};
    struct function_lines lines = {0};
    Dwarf_Die entry;
    dwarf_getsrcfiles(unit, &reading.files, NULL);
    *ARRAY_PUSH(reading.functions) = function->function;
    if (find_function(unit, code.start, false, 0, &entry) || find_function(unit, code.start, true, 0, &entry))
        add_calls(&reading, &entry, 0, 0);
    add_line_rows(&reading);
    if (reading.rows.count <= MAX_ROWS && reading.calls.count <= MAX_CALLS) {
        fill_rows(&reading);
        lines = (struct function_lines){
            xmemdup(reading.rows.items, reading.rows.count * sizeof(*lines.rows)),
            reading.calls.count ? xmemdup(reading.calls.items, reading.calls.count * sizeof(*lines.calls)) : NULL,
            reading.rows.count, reading.calls.count};
    }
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
