#include "libexec/profile/module_set.h"

#include "base/secrets.h"
#include "base/sort.h"
#include "base/text.h"
#include "libexec/profile/file_search.h"

#include <malloc.h>
#include <string.h>

/* Above the first figure, the tables that have gone unused for longest make way until the second is reached. */
#define MAX_TABLE_BYTES (4 << 20)
#define KEPT_TABLE_BYTES (3 << 20)
#define MAX_LIBDW_BYTES (1 << 20)
#define MAX_OPEN_MODULES 24
/* Generated code comes and goes without a new version of the mappings. */
#define MAX_MAPPED_MODULES 1024

/* Only the first file with each problem is named. */
static void note_problem(struct module_set *set, bool *is_noted, const struct module *module, const char *problem,
                         const char *fix)
{
    if (*is_noted)
        return;
    *is_noted = true;
    char *path = secrets_mask_text(module->path);
    char *reason = xformat("the code in %s %s", text_basename(path), problem);
    text_make_printable(reason);
    layers_note_problem(set->layers, LAYER_NATIVE, reason, fix);
    free(reason);
    free(path);
}

/* A rebuilt program often gets the inode of the last, so the file's size and time must match too. */
static struct module *find_module(const struct module_set *set, const struct mapping *mapping,
                                  const struct elf_file *file)
{
    struct module *found = NULL;
    char *path = mapping_file_path(mapping);
    ARRAY_EACH (item, set->modules) {
        struct module *module = *item;
        if (module->inode == mapping->inode && module->device == mapping->device && text_equal(module->path, path) &&
            (file ? !module->is_unreadable && file_versions_are_equal(&file->status, &module->status)
                  : module->is_unreadable))
            found = module;
    }
    free(path);
    return found;
}

static struct mapped_module map_module(struct process_modules *process, struct mapping mapping)
{
    struct module_set *set = process->set;
    struct mapped_module mapped = {{mapping.start, mapping.end}, .space = process->space, .offset = mapping.offset};
    bool has_file = mapping.is_ordinary && (mapping.inode || text_equal(mapping.path, "[vdso]"));
    char *path = xstrdup(has_file || mapping.inode ? mapping.path : "");
    mapping.path = path;
    struct elf_file *file = has_file ? open_mapped_file(process->space, &mapping) : NULL;
    if (file && !mapping_find_bias(&mapping, file, &mapped.bias))
        elf_file_close(&file);
    if (!(mapped.module = find_module(set, &mapping, file))) {
        mapped.module = *ARRAY_PUSH(set->modules) = module_new(&mapping, file);
    } else if (file && !mapped.module->file) {
        mapped.module->file = file;
        mapped.module->was_read = true;
    } else {
        elf_file_close(&file);
    }
    if (mapped.module->is_unreadable && !text_equal(path, mapped.module->path) && strstr(path, ".so"))
        note_problem(set, &set->has_noted_names, mapped.module,
                     "has no names, since that file was deleted or replaced while in use", NULL);
    mapped.module->users++;
    set->may_have_grown = true;
    free(path);
    return mapped;
}

static const struct mapped_module *add_mapped(struct process_modules *process, uint64_t address)
{
    const struct mapping *mapping = address_space_find_code(process->space, address);
    if (!mapping)
        return NULL;
    struct mapped_module mapped = map_module(process, *mapping);
    return range_table_add(&process->mapped, address, &mapped);
}

bool process_modules_find(struct process_modules *process, uint64_t address, struct mapped_module *found)
{
    struct module_set *set = process->set;
    const struct mapped_module *mapped = range_table_find(&process->mapped, address);
    if (!mapped && !(mapped = add_mapped(process, address)))
        return false;
    if (mapped->module->last_sample != set->sample) {
        mapped->module->last_sample = set->sample;
        *ARRAY_PUSH(set->used) = mapped->module;
    }
    *found = *mapped;
    return true;
}

static int compare_by_last_use(const void *a, const void *b)
{
    const struct module *first = *(struct module *const *)a, *second = *(struct module *const *)b;
    return (first->last_sample > second->last_sample) - (first->last_sample < second->last_sample);
}

static void evict_tables(struct module_set *set, size_t bytes)
{
    size_t kept = 0;
    ARRAY_EACH (item, set->modules) {
        struct module *module = *item;
        if (bytes > KEPT_TABLE_BYTES) {
            bytes -= module_table_bytes(module);
            if (!module->users) {
                module_free(module);
                continue;
            }
            /* The indexes are the costliest to make again, so they stay while the module is in use. */
            module_clear_tables(module, module->last_sample != set->sample);
            bytes += module_table_bytes(module);
        }
        set->modules.items[kept++] = module;
    }
    set->modules.count = kept;
}

static void bound_tables(struct module_set *set)
{
    size_t bytes = 0;
    ARRAY_EACH (module, set->modules)
        bytes += module_table_bytes(*module);
    if (bytes <= MAX_TABLE_BYTES)
        return;
    ARRAY_SORT(set->modules, compare_by_last_use);
    evict_tables(set, bytes);
    malloc_trim(0);
}

/* Opening a file again costs less than keeping many open. */
static void bound_open_files(struct module_set *set)
{
    size_t bytes = 0, count = 0;
    ARRAY_EACH (module, set->modules) {
        bytes += (*module)->libdw_bytes;
        count += (*module)->file != NULL;
    }
    if (bytes <= MAX_LIBDW_BYTES && count <= MAX_OPEN_MODULES)
        return;
    ARRAY_EACH (module, set->modules)
        module_close_files(*module);
    malloc_trim(0);
}

struct process_modules process_modules_new(struct module_set *set, struct address_space *space)
{
    return (struct process_modules){set, space, {sizeof(struct mapped_module)}, space->code_version};
}

void process_modules_begin_sample(struct process_modules *process)
{
    struct module_set *set = process->set;
    if (process->code_version != process->space->code_version || process->mapped.count > MAX_MAPPED_MODULES)
        process_modules_clear(process);
    if (set->may_have_grown)
        bound_tables(set);
    set->may_have_grown = false;
    set->sample++;
}

static void put_files_aside(struct module_set *set, struct module *module)
{
    /* A distribution compresses all its debug information, and nobody need hear of that in every report. */
    if ((module->debug.state == DEBUG_TOO_LARGE || module->debug.has_oversized_unit) && !module->is_system)
        note_problem(set, &set->has_noted_lines, module,
                     "lacks lines, since its debug information is too large to read during a job",
                     "build it with -g1, and without compressing the debug information");
    module->was_read = false;
    set->may_have_grown = true;
    if (!module->file->may_stay_open || (module->debug_file && !module->debug_file->may_stay_open)) {
        module_close_files(module);
        return;
    }
    elf_file_release_pages(module->file);
    elf_file_release_pages(module->debug_file);
}

void process_modules_end_sample(struct process_modules *process)
{
    struct module_set *set = process->set;
    ARRAY_EACH (module, set->used)
        if ((*module)->was_read)
            put_files_aside(set, *module);
    set->used.count = 0;
    if (set->may_have_grown)
        bound_open_files(set);
}

void process_modules_clear(struct process_modules *process)
{
    for (size_t i = 0; i < process->mapped.count; i++) {
        struct module *module = ((struct mapped_module *)range_table_at(&process->mapped, i))->module;
        if (!--module->users)
            module_close_files(module);
    }
    range_table_clear(&process->mapped);
    process->code_version = process->space->code_version;
}
