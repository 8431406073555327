#include "libexec/profile/module.h"

#include "base/text.h"
#include "libexec/profile/demangle.h"
#include "libexec/profile/file_search.h"
#include "libexec/profile/go_frames.h"

#include <malloc.h>
#include <string.h>

/* A file that is out of reach is tried again after this many look-ups. */
#define OPENS_TO_SKIP 256

struct function {
    struct range range;
    struct code_names *names;
    struct function_lines lines;
};

struct known_call {
    struct range range;
    struct call_site site;
};

struct known_frame {
    struct range range;
    struct frame_layout layout;
};

static size_t heap_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    return (size_t)heap.uordblks + (size_t)heap.hblkhd;
}

static void count_libdw_bytes(struct module *module, size_t heap_before)
{
    size_t heap = heap_bytes();
    module->libdw_bytes += heap > heap_before ? heap - heap_before : 0;
}

static bool is_system_library(const char *path)
{
    static const char *const prefixes[] = {"libc.so",  "libc-2.",  "libm.so",  "libm-2.",  "libpthread",
                                           "libdl.so", "libdl-2.", "librt.so", "librt-2.", "ld-linux",
                                           "ld-2.",    "ld-musl",  "[vdso]"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(text_basename(path), prefixes[i]))
            return true;
    return false;
}

struct module *module_new(const struct mapping *mapping, struct elf_file *file)
{
    char *path = mapping_file_path(mapping);
    struct module module = {
        .path = path,
        .device = mapping->device,
        .inode = mapping->inode,
        .is_system = is_system_library(path),
        .is_unreadable = !file,
        .file = file,
        .was_read = file,
        .rules.item_size = sizeof(struct unwind_rule),
        .functions.item_size = sizeof(struct function),
        .calls.item_size = sizeof(struct known_call),
        .frames.item_size = sizeof(struct known_frame),
        .names.module = *path ? path : NULL,
    };
    if (file) {
        module.status = file->status;
        module.build_id = file->build_id;
    }
    return xmemdup(&module, sizeof(module));
}

static bool is_own_file(const struct module *module, const struct elf_file *file)
{
    return file_versions_are_equal(&file->status, &module->status) ||
           (build_ids_are_equal(&file->build_id, &module->build_id) && file->status.st_size == module->status.st_size);
}

static bool has_changed(const struct module *module)
{
    return elf_file_has_changed(module->file) || (module->debug_file && elf_file_has_changed(module->debug_file));
}

static bool open_file(const struct mapped_module *mapped)
{
    struct module *module = mapped->module;
    if (module->file && !module->was_read && has_changed(module))
        module_close_files(module);
    if (!module->file && module->opens_to_skip) {
        module->opens_to_skip--;
    } else if (!module->file && !module->is_unreadable) {
        struct mapping mapping = {mapped->range.start, mapped->range.end, mapped->offset,
                                  module->device,      module->inode,     module->path};
        module->file = open_mapped_file(mapped->space, &mapping);
        if (module->file && !is_own_file(module, module->file))
            elf_file_close(&module->file);
        module->opens_to_skip = module->file ? 0 : OPENS_TO_SKIP;
    }
    module->was_read = module->was_read || module->file;
    return module->file;
}

/* Returns the file that has the symbols and the debug information, with the symbols indexed. */
static const struct elf_file *open_symbols(const struct mapped_module *mapped)
{
    struct module *module = mapped->module;
    GElf_Shdr header;
    if (!open_file(mapped))
        return NULL;
    bool is_first = !module->symbols.is_built;
    if (!module->debug_file &&
        (is_first ? !elf_file_find_section(module->file, ".debug_info", &header) : module->has_debug_file))
        module->debug_file = open_debug_file(mapped->space->pid, module->path, module->file);
    const struct elf_file *file = module->debug_file ? module->debug_file : module->file;
    if (is_first || !file_versions_are_equal(&file->status, &module->symbols_status)) {
        module->has_debug_file = module->debug_file;
        module->symbols_status = file->status;
        debug_info_free(&module->debug);
        symbol_index_free(&module->symbols);
        symbol_index_build(&module->symbols, file);
    }
    return file;
}

const struct unwind_rule *module_rule(const struct mapped_module *mapped, uint64_t address)
{
    static const struct unwind_rule none;
    struct module *module = mapped->module;
    const struct unwind_rule *known = range_table_find(&module->rules, address);
    if (known || !open_file(mapped))
        return known ? known : &none;
    struct go_function go;
    if (go_table_find(&module->go, module->file, address, &go)) {
        struct unwind_rule rule = go_rule_read(go, address);
        return has_changed(module) ? &none : range_table_add(&module->rules, address, &rule);
    }
    size_t heap_before = heap_bytes();
    if (!module->cfi)
        module->cfi = dwarf_getcfi_elf(module->file->elf);

    struct unwind_rule rule;
    if (!machine_read_signal_rule(module->file, address, &rule))
        rule = unwind_rule_read(module->cfi, address);
    count_libdw_bytes(module, heap_before);
    const struct elf_file *symbols = rule.kind == RULE_NONE ? open_symbols(mapped) : NULL;
    if (symbols) {
        heap_before = heap_bytes();
        rule = unwind_rule_read(debug_info_frames(&module->debug, symbols), address);
        count_libdw_bytes(module, heap_before);
    }
    return has_changed(module) ? &none : range_table_add(&module->rules, address, &rule);
}

struct call_site module_call_before(const struct mapped_module *mapped, uint64_t return_address)
{
    struct module *module = mapped->module;
    const struct known_call *known = range_table_find(&module->calls, return_address);
    if (!known && open_file(mapped))
        known = range_table_add(&module->calls, return_address,
                                &(struct known_call){{return_address, return_address + 1},
                                                     machine_read_call(module->file, return_address)});
    return known ? known->site : (struct call_site){0};
}

static struct function read_function(const struct mapped_module *mapped, uint64_t address)
{
    struct module *module = mapped->module;
    struct go_function go;
    if (go_table_find(&module->go, module->file, address, &go))
        return (struct function){go.code, name_table_add(&module->names, go.name, NULL, LANGUAGE_NATIVE),
                                 go_lines_read(go, &module->names)};
    struct function function = {0};
    const struct elf_file *file = open_symbols(mapped);
    if (!file)
        return function;
    enum code_language language = LANGUAGE_NATIVE;
    char *symbol = symbol_index_find(&module->symbols, file, address, &function.range);
    char *name = symbol ? demangle(symbol, &language) : NULL;
    function.names = name_table_add(&module->names, name, NULL, language);
    Dwarf_Die unit;
    size_t heap_before = heap_bytes();
    if (symbol && !module->omits_lines && debug_info_find_unit(&module->debug, file, address, &unit))
        function.lines = function_lines_read(file, &unit, function.range, function.names, &module->names);
    count_libdw_bytes(module, heap_before);
    free(symbol);
    free(name);
    return function;
}

static const struct function *find_function(const struct mapped_module *mapped, uint64_t address)
{
    struct module *module = mapped->module;
    const struct function *known = range_table_find(&module->functions, address);
    if (known || !open_file(mapped))
        return known;
    struct function function = read_function(mapped, address);
    if (has_changed(module) || !range_has(function.range, address)) {
        function_lines_free(&function.lines);
        return NULL;
    }
    module->line_bytes += function_lines_bytes(&function.lines);
    return range_table_add(&module->functions, address, &function);
}

struct frame_layout module_frame_layout(const struct mapped_module *mapped, uint64_t address, uint64_t pc,
                                        const struct unwind_rule *rule)
{
    struct module *module = mapped->module;
    const struct known_frame *known = range_table_find(&module->frames, address);
    if (known || !open_file(mapped))
        return known ? known->layout : (struct frame_layout){0};
    struct known_frame frame = {{address, address + 1}};
    struct range code;
    if (!unwind_index_find_function(module->file, address, &code)) {
        const struct function *function = find_function(mapped, address);
        code = function && function->names->function ? function->range : (struct range){0};
    }
    if (code.start)
        frame.layout = (struct frame_layout){code.start, machine_read_frame_size(module->file, code, pc, rule)};
    range_table_add(&module->frames, address, &frame);
    return frame.layout;
}

static void add_frame(struct seen_stack *stack, struct code_names *names, uint32_t line)
{
    if (stack->count < MAX_SEEN_FRAMES)
        stack->frames[stack->count++] = (struct seen_frame){names, line};
    else
        stack->is_cut = true;
}

void module_add_frames(const struct mapped_module *mapped, uint64_t address, struct seen_stack *stack)
{
    const struct function *function = find_function(mapped, address);
    const struct source_line *source = function ? function_lines_find(&function->lines, address) : NULL;
    if (!source)
        add_frame(stack,
                  function ? function->names : name_table_add(&mapped->module->names, NULL, NULL, LANGUAGE_NATIVE), 0);
    for (; source; source = source->caller ? &function->lines.calls[source->caller - 1] : NULL)
        add_frame(stack, source->names, source->line);
}

size_t module_table_bytes(const struct module *module)
{
    return sizeof(*module) + range_table_bytes(&module->rules) + range_table_bytes(&module->functions) +
           range_table_bytes(&module->calls) + range_table_bytes(&module->frames) +
           range_table_bytes(&module->debug.units) + symbol_index_bytes(&module->symbols) + module->names.bytes +
           module->line_bytes;
}

void module_close_files(struct module *module)
{
    debug_info_close(&module->debug);
    dwarf_cfi_end(module->cfi);
    module->cfi = NULL;
    module->libdw_bytes = 0;
    module->was_read = false;
    elf_file_close(&module->debug_file);
    elf_file_close(&module->file);
}

void module_clear_tables(struct module *module, bool with_indexes)
{
    for (size_t i = 0; i < module->functions.count; i++)
        function_lines_free(&((struct function *)range_table_at(&module->functions, i))->lines);
    module->line_bytes = 0;
    range_table_clear(&module->functions);
    range_table_clear(&module->rules);
    range_table_clear(&module->calls);
    range_table_clear(&module->frames);
    name_table_clear(&module->names);
    if (with_indexes) {
        symbol_index_free(&module->symbols);
        debug_info_free(&module->debug);
    }
}

void module_free(struct module *module)
{
    module_close_files(module);
    module_clear_tables(module, true);
    free(module->path);
    free(module);
}
