#include "libexec/profile/line_program.h"

#include "base/text.h"
#include "base/varint.h"

#include <dwarf.h>
#include <string.h>

#define MAX_PATHS 16384
#define MARK_OF_64_BITS 0xffffffff

struct header_reader {
    struct byte_cursor bytes, texts, line_texts;
    size_t offset_size;
};

static void skip(struct byte_cursor *bytes, uint64_t size)
{
    bytes->at = size < (size_t)(bytes->end - bytes->at) ? bytes->at + size : bytes->end;
}

/* Both processors are little-endian. */
static uint64_t read_fixed(struct byte_cursor *bytes, size_t size)
{
    uint64_t value = 0;
    if (size <= sizeof(value) && size <= (size_t)(bytes->end - bytes->at))
        memcpy(&value, bytes->at, size);
    skip(bytes, size);
    return value;
}

static uint64_t read_unsigned(struct byte_cursor *bytes)
{
    uint64_t value;
    return varint_read(&bytes->at, bytes->end, &value) ? value : 0;
}

static uint64_t read_signed(struct byte_cursor *bytes)
{
    const uint8_t *start = bytes->at;
    uint64_t value = read_unsigned(bytes);
    size_t bits = 7 * (size_t)(bytes->at - start);
    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static const char *read_text(struct byte_cursor *bytes)
{
    const uint8_t *text = bytes->at, *end = text < bytes->end ? memchr(text, 0, (size_t)(bytes->end - text)) : NULL;
    bytes->at = end ? end + 1 : bytes->end;
    return end ? (const char *)text : "";
}

static struct byte_cursor read_part(struct byte_cursor *bytes, uint64_t size)
{
    const uint8_t *start = bytes->at;
    skip(bytes, size);
    return (struct byte_cursor){start, bytes->at};
}

static struct byte_cursor section_bytes(const struct elf_file *file, const char *wanted)
{
    static const uint8_t nothing[1];
    Elf_Scn *section = elf_file_find_section(file, wanted, &(GElf_Shdr){0});
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    const uint8_t *start = data && data->d_buf ? data->d_buf : nothing;
    return (struct byte_cursor){start, start + (start == nothing ? 0 : data->d_size)};
}

static bool read_form(struct header_reader *reader, uint64_t form, struct source_path *value)
{
    static const uint8_t sizes[] = {
        [DW_FORM_data1] = 1, [DW_FORM_data2] = 2, [DW_FORM_data4] = 4, [DW_FORM_data8] = 8, [DW_FORM_data16] = 16};
    if (form == DW_FORM_string) {
        value->name = read_text(&reader->bytes);
    } else if (form == DW_FORM_strp || form == DW_FORM_line_strp) {
        struct byte_cursor texts = form == DW_FORM_strp ? reader->texts : reader->line_texts;
        skip(&texts, read_fixed(&reader->bytes, reader->offset_size));
        value->name = read_text(&texts);
    } else if (form == DW_FORM_udata) {
        value->folder = read_unsigned(&reader->bytes);
    } else if (form < COUNT_OF(sizes) && sizes[form]) {
        value->folder = read_fixed(&reader->bytes, sizes[form]);
    } else {
        return false;
    }
    return true;
}

/* From DWARF 5 on, each of the two lists starts with the fields that its entries have. */
static bool read_described_list(struct header_reader *reader, struct line_program *program, bool is_of_files)
{
    uint64_t field_count = read_fixed(&reader->bytes, 1);
    struct byte_cursor first_field = reader->bytes;
    for (size_t i = 0; i < 2 * field_count; i++)
        read_unsigned(&reader->bytes);
    uint64_t count = read_unsigned(&reader->bytes);
    for (size_t i = 0; i < count && count <= MAX_PATHS; i++) {
        struct source_path path = {""};
        struct byte_cursor fields = first_field;
        for (size_t k = 0; k < field_count; k++) {
            struct source_path value = {""};
            uint64_t meaning = read_unsigned(&fields);
            if (!read_form(reader, read_unsigned(&fields), &value))
                return false;
            path.name = meaning == DW_LNCT_path ? value.name : path.name;
            path.folder = meaning == DW_LNCT_directory_index ? value.folder : path.folder;
        }
        *(is_of_files ? ARRAY_PUSH(program->files) : ARRAY_PUSH(program->folders)) = path;
    }
    return count <= MAX_PATHS;
}

/* Before that, the lists count from 1 and end with an empty name. */
static bool read_plain_lists(struct byte_cursor *bytes, struct line_program *program)
{
    *ARRAY_PUSH(program->folders) = (struct source_path){""};
    *ARRAY_PUSH(program->files) = (struct source_path){""};
    for (const char *name; program->folders.count <= MAX_PATHS && *(name = read_text(bytes));)
        *ARRAY_PUSH(program->folders) = (struct source_path){name};
    for (const char *name; program->files.count <= MAX_PATHS && *(name = read_text(bytes));) {
        *ARRAY_PUSH(program->files) = (struct source_path){name, read_unsigned(bytes)};
        read_unsigned(bytes);
        read_unsigned(bytes);
    }
    return program->folders.count <= MAX_PATHS;
}

bool line_program_open(struct line_program *program, const struct elf_file *file, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    *program = (struct line_program){.unit_folder =
                                         text_or(dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)), "")};
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return false;
    struct byte_cursor section = section_bytes(file, ".debug_line");
    skip(&section, offset);
    uint64_t size = read_fixed(&section, 4);
    size_t offset_size = size == MARK_OF_64_BITS ? 8 : 4;
    program->code = read_part(&section, size == MARK_OF_64_BITS ? read_fixed(&section, 8) : size);
    uint64_t version = read_fixed(&program->code, 2);
    skip(&program->code, version >= 5 ? 2 : 0);
    struct header_reader reader = {read_part(&program->code, read_fixed(&program->code, offset_size)),
                                   section_bytes(file, ".debug_str"), section_bytes(file, ".debug_line_str"),
                                   offset_size};
    struct byte_cursor *header = &reader.bytes;
    program->instruction_size = (uint8_t)read_fixed(header, 1);
    skip(header, version >= 4 ? 2 : 1);
    program->line_base = (int)(read_fixed(header, 1) ^ 0x80) - 0x80;
    program->line_range = (uint8_t)read_fixed(header, 1);
    program->first_special = (uint8_t)read_fixed(header, 1);
    program->operand_counts = read_part(header, program->first_special - 1U).at;
    if (version < 2 || version > 5 || !program->line_range || header->at == header->end)
        return false;
    return version == 5 ? read_described_list(&reader, program, false) && read_described_list(&reader, program, true)
                        : read_plain_lists(header, program);
}

struct line_state {
    uint64_t address, file, line;
};

enum step_effect {
    ADDS_NO_ROW,
    ADDS_ROW,
    ENDS_SEQUENCE
};

static enum step_effect step(const struct line_program *program, struct byte_cursor *code, struct line_state *state)
{
    unsigned opcode = *code->at++;
    if (opcode >= program->first_special) {
        opcode -= program->first_special;
        state->address += (uint64_t)(opcode / program->line_range) * program->instruction_size;
        state->line += (uint64_t)(program->line_base + (int)(opcode % program->line_range));
        return ADDS_ROW;
    }
    switch (opcode) {
    case 0: {
        struct byte_cursor extended = read_part(code, read_unsigned(code));
        uint64_t kind = read_fixed(&extended, 1);
        if (kind == DW_LNE_set_address)
            state->address = read_fixed(&extended, sizeof(uint64_t));
        return kind == DW_LNE_end_sequence ? ENDS_SEQUENCE : ADDS_NO_ROW;
    }
    case DW_LNS_copy:
        return ADDS_ROW;
    case DW_LNS_advance_pc:
        state->address += read_unsigned(code) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += read_signed(code);
        break;
    case DW_LNS_set_file:
        state->file = read_unsigned(code);
        break;
    case DW_LNS_const_add_pc:
        state->address += (uint64_t)((255U - program->first_special) / program->line_range) * program->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += read_fixed(code, 2);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            read_unsigned(code);
    }
    return ADDS_NO_ROW;
}

void line_program_run(const struct line_program *program, struct range code,
                      void (*take)(void *context, struct program_row row), void *context)
{
    for (struct byte_cursor bytes = program->code; bytes.at < bytes.end;) {
        struct line_state state = {0, 1, 1}, last = {0};
        bool has_row = false, is_dropped = false;
        for (enum step_effect effect = ADDS_NO_ROW; effect != ENDS_SEQUENCE && bytes.at < bytes.end;) {
            if ((effect = step(program, &bytes, &state)) == ADDS_NO_ROW)
                continue;
            /* The linker leaves the sequence of a function that it has dropped at the very start or end. */
            if (!has_row)
                is_dropped = state.address + 2 <= 3;
            else if (!is_dropped && last.address < state.address && last.address < code.end &&
                     state.address > code.start)
                take(context, (struct program_row){{last.address, state.address}, last.file, last.line});
            has_row = true;
            last = state;
        }
    }
}

static void prepend_folder(char **path, const char *folder)
{
    if (**path == '/' || !*folder || text_equal(folder, "."))
        return;
    char *longer = xformat("%s/%s", folder, text_or(text_after_prefix(*path, "./"), *path));
    free(*path);
    *path = longer;
}

char *line_program_path(const struct line_program *program, uint64_t file)
{
    if (file >= program->files.count || !*program->files.items[file].name)
        return NULL;
    const struct source_path *source = &program->files.items[file];
    char *path = xstrdup(source->name);
    /* The first folder is the unit's own. */
    if (source->folder && source->folder < program->folders.count)
        prepend_folder(&path, program->folders.items[source->folder].name);
    prepend_folder(&path, program->unit_folder);
    return path;
}

void line_program_free(struct line_program *program)
{
    free(program->folders.items);
    free(program->files.items);
}
