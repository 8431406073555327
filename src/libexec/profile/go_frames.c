#include "libexec/profile/go_frames.h"

#include "base/text.h"

#define MAX_GO_ROWS 4096
#define MAX_GO_CALLS 1024
#define MAX_FRAME_BYTES (1 << 30)

static enum rule_kind kind_of(const struct go_function *function)
{
    static const struct {
        const char *name;
        enum rule_kind kind;
    } exceptions[] = {
        /* A goroutine has handed its thread to the scheduler, which never returns to it. */
        {"runtime.mcall", RULE_OUTERMOST},
        /* A signal's handler has faked the calls to these, so they have no ordinary return address. */
        {"runtime.asyncPreempt", RULE_NONE},
        {"runtime.sigpanic", RULE_NONE},
        {"runtime.sigpanic0", RULE_NONE},
        {"runtime.debugCallV2", RULE_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (text_equal(function->name, exceptions[i].name))
            return exceptions[i].kind;
    /* After a switch to the system's stack, the callers lie on the goroutine's, which a sample has not copied. */
    return function->is_outermost ? RULE_OUTERMOST : function->switches_stacks ? RULE_NONE : RULE_CALL;
}

struct unwind_rule go_rule_read(struct go_function function, uint64_t address)
{
    struct go_values *size = &function.frame_sizes;
    if (!go_values_seek(size, address) || size->value < 0 || size->value > MAX_FRAME_BYTES)
        return (struct unwind_rule){{address, address + 1}};
    struct unwind_rule rule = {size->range, kind_of(&function)};
    machine_set_go_frame(&rule, size->value);
    /* Go preserves no register for a caller. */
    for (size_t i = 0; i < SAVED_REGISTER_COUNT; i++)
        rule.saved[i].base = BASE_UNKNOWN;
    return rule;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A row ends where its file, its line or its inlined call does. What follows the last line is padding. */
static bool read_rows(struct go_function function, struct name_table *names, struct function_lines *lines)
{
    size_t capacity = 0;
    struct go_values *file = &function.files, *line = &function.lines, *call = &function.inlined_calls;
    for (uint64_t address = function.code.start; address < function.code.end && go_values_seek(line, address);) {
        bool has_call = go_values_seek(call, address), is_inlined = has_call && call->value >= 0;
        const char *name = is_inlined ? go_function_inlined_call(&function, (uint32_t)call->value).name : function.name;
        if (!name || !go_values_seek(file, address) || lines->row_count == MAX_GO_ROWS || call->value >= MAX_GO_CALLS)
            return false;
        struct source_line source = {
            name_table_add(names, name, go_function_file(&function, (uint32_t)file->value), LANGUAGE_NATIVE),
            line->value > 0 ? (uint32_t)line->value : 0, is_inlined ? (uint32_t)call->value + 1 : 0};
        lines->rows = xgrow(lines->rows, &capacity, lines->row_count + 1, sizeof(*lines->rows));
        lines->rows[lines->row_count++] = (struct line_row){address, source};
        lines->call_count = source.caller > lines->call_count ? source.caller : lines->call_count;
        address = earlier(earlier(file->range.end, line->range.end), has_call ? call->range.end : UINT64_MAX);
    }
    return true;
}

static bool read_calls(const struct go_function *function, struct function_lines *lines)
{
    lines->calls = lines->call_count ? xcalloc(lines->call_count, sizeof(*lines->calls)) : NULL;
    for (uint32_t i = 0; i < lines->call_count; i++) {
        uint64_t address = go_function_inlined_call(function, i).address;
        const struct source_line *source = function_lines_find(lines, address);
        /* A call comes after the one that it was inlined into, so no chain of them is a circle. */
        if (!range_has(function->code, address) || !source || source->caller > i)
            return false;
        lines->calls[i] = *source;
    }
    return true;
}

struct function_lines go_lines_read(struct go_function function, struct name_table *names)
{
    struct function_lines lines = {0};
    if (!read_rows(function, names, &lines) || !read_calls(&function, &lines))
        function_lines_free(&lines);
    return lines;
}
