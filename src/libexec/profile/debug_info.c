#include "libexec/profile/debug_info.h"

#include "base/text.h"

#include <string.h>

/* libdw decompresses all sections at once, onto the heap. */
#define MAX_DECOMPRESSED_BYTES (1 << 20)
/* It also reads the header of each unit before the wanted one. */
#define MAX_UNITS 2048
#define MAX_UNIT_BYTES (32 << 20)
#define MAX_UNIT_RANGES 32768
#define UNITS_PER_OPENING 256
#define UNITS_PER_RELEASE 32

struct unit_range {
    struct range range;
    size_t number;
};

static uint64_t decompressed_size(const struct elf_file *file)
{
    uint64_t total = 0;
    GElf_Shdr header;
    GElf_Chdr compression;
    Elf_Scn *section = NULL;
    for (const char *name; (name = elf_file_next_section(file, &section, &header));) {
        if (text_starts_with(name, ".zdebug"))
            return UINT64_MAX;
        if ((header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(section, &compression))
            total += compression.ch_size < UINT32_MAX ? compression.ch_size : UINT32_MAX;
    }
    return total;
}

static bool open_dwarf(struct debug_info *info, const struct elf_file *file)
{
    GElf_Shdr header;
    if (info->dwarf || info->state == DEBUG_ABSENT || info->state == DEBUG_TOO_LARGE)
        return info->dwarf;
    /* libdw would open the file that an alternative link names by itself, whatever its kind and size. */
    bool is_usable = elf_file_find_section(file, ".debug_info", &header) &&
                     !elf_file_find_section(file, ".gnu_debugaltlink", &header);
    if (is_usable && decompressed_size(file) > MAX_DECOMPRESSED_BYTES)
        info->state = DEBUG_TOO_LARGE;
    else if (!is_usable || !(info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)))
        info->state = DEBUG_ABSENT;
    return info->dwarf;
}

/* Steps from unit `*count`, counted from 1, to unit `wanted`. */
static bool step_to_unit(struct debug_info *info, const struct elf_file *file, size_t *count, size_t wanted,
                         Dwarf_Die *unit)
{
    Dwarf_CU *current = *count ? unit->cu : NULL;
    while (*count < wanted) {
        if (dwarf_get_units(info->dwarf, current, &current, NULL, NULL, NULL, NULL) != 0)
            return false;
        if (++*count % UNITS_PER_RELEASE == 0)
            elf_file_release_pages(file);
    }
    return dwarf_cu_die(current, unit, NULL, NULL, NULL, NULL, NULL, NULL);
}

static void index_unit(struct debug_info *info, Dwarf_Die *unit, size_t number)
{
    struct unit_range item = {.number = number};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &item.range.start, &item.range.end)) > 0;) {
        /* The linker leaves the functions that it has dropped at 0 or 1. */
        if (item.range.start <= 1 || item.range.end <= item.range.start ||
            range_table_find(&info->units, item.range.start))
            continue;
        /* C++ has a range for each function, with at most some padding in between. */
        struct unit_range *before = range_table_find(&info->units, item.range.start - 16);
        if (before && before->number == number && !range_table_find(&info->units, before->range.end) &&
            !range_table_find(&info->units, item.range.end - 1))
            before->range.end = item.range.end;
        else if (info->units.count < MAX_UNIT_RANGES)
            range_table_add(&info->units, item.range.start, &item);
    }
}

static void index_units(struct debug_info *info, const struct elf_file *file)
{
    Dwarf_Die unit = {0};
    info->state = DEBUG_INDEXED;
    info->units.item_size = sizeof(struct unit_range);
    for (size_t number = 1, count = 0; open_dwarf(info, file) && step_to_unit(info, file, &count, number, &unit);
         number++) {
        if (number > MAX_UNITS) {
            debug_info_free(info);
            info->state = DEBUG_TOO_LARGE;
            return;
        }
        index_unit(info, &unit, number);
        /* Only closing frees the abbreviations that libdw has read for each unit. */
        if (number % UNITS_PER_OPENING == 0) {
            debug_info_close(info);
            count = 0;
        }
    }
}

static bool is_small_enough(Dwarf *dwarf, Dwarf_Die *unit)
{
    Dwarf_Off start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit), next;
    return dwarf_nextcu(dwarf, start, &next, NULL, NULL, NULL, NULL) == 0 && next - start <= MAX_UNIT_BYTES;
}

bool debug_info_find_unit(struct debug_info *info, const struct elf_file *file, uint64_t address, Dwarf_Die *unit)
{
    if (info->state == DEBUG_UNREAD && open_dwarf(info, file))
        index_units(info, file);
    const struct unit_range *found = range_table_find(&info->units, address);

    if (!found || !open_dwarf(info, file) || !step_to_unit(info, file, &(size_t){0}, found->number, unit))
        return false;
    if (!is_small_enough(info->dwarf, unit)) {
        info->has_oversized_unit = true;
        return false;
    }
    return true;
}

Dwarf_CFI *debug_info_frames(struct debug_info *info, const struct elf_file *file)
{
    GElf_Shdr header;
    /* Go switches stacks in ways that its rules do not describe. */
    bool has_rules =
        elf_file_find_section(file, ".debug_frame", &header) && !elf_file_find_section(file, ".go.buildinfo", &header);
    return has_rules && open_dwarf(info, file) ? dwarf_getcfi(info->dwarf) : NULL;
}

void debug_info_close(struct debug_info *info)
{
    dwarf_end(info->dwarf);
    info->dwarf = NULL;
}

void debug_info_free(struct debug_info *info)
{
    debug_info_close(info);
    range_table_clear(&info->units);
    *info = (struct debug_info){0};
}
