#include "store/profile_definitions.h"

#include "base/text.h"
#include "base/varint.h"

#include <string.h>

#define MAX_GENERATION_TEXT_BYTES (16 << 20)

union item {
    uint32_t fields[MAX_ITEM_FIELDS];
    uint32_t text_offset;
    struct profile_frame frame;
    struct profile_stack stack;
    struct profile_thread thread;
    struct profile_activity activity;
    struct idle_thread idle;
};
_Static_assert(sizeof(union item) == MAX_ITEM_FIELDS * sizeof(uint32_t), "A new member needs a column in the file.");

struct definition {
    union item item;
    uint32_t depth; /* Only a stack has one. */
    uint32_t generation_stamp, copy_stamp;
    profile_id copy;
};

/* A field holds a number of this table, or with SECTION_NONE a plain value. An item holds true without an optional one.
 */
static const struct {
    enum profile_section table;
    bool is_optional;
} references[SECTION_SLICE][MAX_ITEM_FIELDS] = {
    [SECTION_FRAMES] = {{SECTION_TEXTS}, {SECTION_TEXTS}, {SECTION_TEXTS}},
    [SECTION_STACKS] = {{SECTION_STACKS}, {SECTION_FRAMES}},
    [SECTION_THREADS] = {[3] = {SECTION_TEXTS}, {SECTION_TEXTS}},
    [SECTION_ACTIVITIES] = {{SECTION_STACKS}, [2] = {SECTION_TEXTS, true}, {SECTION_THREADS, true}},
};

uint64_t number_read(struct number_reader *reader, uint64_t most)
{
    uint64_t value = 0;
    reader->has_failed = reader->has_failed || !varint_read(&reader->cursor, reader->end, &value) || value > most;
    return reader->has_failed ? 0 : value;
}

int64_t number_read_signed(struct number_reader *reader, uint64_t most)
{
    return zigzag_decode(number_read(reader, 2 * most));
}

void definitions_forget_copies(struct profile_definitions *definitions)
{
    definitions->copy_stamp++;
    definitions->has_missed_item = false;
}

void definitions_forget(struct profile_definitions *definitions)
{
    definitions->generation_stamp++;
    buffer_free(&definitions->texts);
}

static struct definition *find(const struct profile_definitions *definitions, enum profile_section table,
                               uint64_t number)
{
    if (number >= definitions->tables[table].capacity)
        return NULL;
    struct definition *definition = &definitions->tables[table].items[number];
    return definition->generation_stamp == definitions->generation_stamp ? definition : NULL;
}

static void define(struct profile_definitions *definitions, enum profile_section table, uint64_t number,
                   union item item)
{
    uint32_t depth = 0;
    if (!number || number > MAX_PROFILE_NUMBER || find(definitions, table, number))
        return;
    if (table == SECTION_STACKS) {
        /* A caller is defined first and never again, so no stack can contain itself. */
        const struct definition *caller = find(definitions, table, item.stack.caller);
        depth = caller ? caller->depth + 1 : 1;
        if ((item.stack.caller && !caller) || !item.stack.frame || depth > MAX_PROFILE_DEPTH)
            return;
    }
    ARRAY_RESERVE(definitions->tables[table], number + 1);
    definitions->tables[table].items[number] = (struct definition){item, depth, definitions->generation_stamp};
}

static void take_texts(struct profile_definitions *definitions, struct number_reader *section, uint64_t first,
                       uint64_t count)
{
    struct buffer *texts = &definitions->texts;
    for (uint64_t i = 0; i < count && texts->size < MAX_GENERATION_TEXT_BYTES; i++) {
        const uint8_t *end = memchr(section->cursor, 0, (size_t)(section->end - section->cursor));
        if (!end)
            return;
        size_t offset = texts->size;
        text_append_utf8(texts, (const char *)section->cursor);
        if (texts->size - offset > MAX_PROFILE_TEXT)
            buffer_truncate(texts, offset + (size_t)text_fitting_size(texts->data + offset, MAX_PROFILE_TEXT));
        buffer_append(texts, "", 1);
        define(definitions, SECTION_TEXTS, first + i, (union item){.text_offset = (uint32_t)offset});
        section->cursor = end + 1;
    }
}

static void take_columns(struct profile_definitions *definitions, enum profile_section table,
                         struct number_reader *section, uint64_t first, uint64_t count)
{
    union item *items = xcalloc(count + 1, sizeof(*items));
    section->has_failed |= number_read(section, UINT32_MAX) < profile_field_count(table);
    for (size_t field = 0; field < profile_field_count(table); field++) {
        int64_t value = 0;
        for (size_t i = 0; i < count && !section->has_failed; i++) {
            value += number_read_signed(section, UINT32_MAX);
            section->has_failed |= value < 0 || value > UINT32_MAX;
            items[i].fields[field] = (uint32_t)value;
        }
    }
    for (size_t i = 0; i < count && !section->has_failed; i++)
        define(definitions, table, first + i, items[i]);
    free(items);
}

void definitions_take(struct profile_definitions *definitions, enum profile_section table,
                      struct number_reader *section)
{
    uint64_t first = number_read(section, UINT32_MAX);
    uint64_t count = number_read(section, (uint64_t)(section->end - section->cursor));
    if (definitions->has_missed_item)
        definitions_forget_copies(definitions);
    if (table == SECTION_TEXTS)
        take_texts(definitions, section, first, count);
    else
        take_columns(definitions, table, section, first, count);
}

static profile_id add_item(const struct profile_definitions *definitions, enum profile_section table, union item item,
                           struct profile_dictionary *dictionary)
{
    switch (table) {
    case SECTION_TEXTS:
        return profile_add_text(dictionary, definitions->texts.data + item.text_offset);
    case SECTION_FRAMES:
        if ((uint32_t)item.frame.language > LAST_CODE_LANGUAGE)
            item.frame.language = LANGUAGE_UNKNOWN;
        return profile_add_frame(dictionary, item.frame);
    case SECTION_STACKS:
        return profile_add_stack(dictionary, item.stack);
    case SECTION_THREADS:
        return profile_add_thread(dictionary, item.thread);
    default:
        if ((uint32_t)item.activity.wait > LAST_WAIT_KIND)
            item.activity.wait = WAIT_OTHER;
        item.activity.flags &= KNOWN_ACTIVITY_FLAGS;
        return profile_add_activity(dictionary, item.activity);
    }
}

static profile_id copy_item(struct profile_definitions *definitions, enum profile_section table, union item item,
                            struct profile_dictionary *dictionary)
{
    for (size_t field = 0; field < profile_field_count(table); field++) {
        enum profile_section other = references[table][field].table;
        uint32_t number = item.fields[field];
        if (other == SECTION_NONE || !number)
            continue;
        item.fields[field] = definitions_copy(definitions, other, number, dictionary);
        bool is_empty_text = !item.fields[field] && other == SECTION_TEXTS && find(definitions, other, number);
        if (!item.fields[field] && !is_empty_text && !references[table][field].is_optional)
            return 0;
    }
    return add_item(definitions, table, item, dictionary);
}

profile_id definitions_copy(struct profile_definitions *definitions, enum profile_section table, uint64_t number,
                            struct profile_dictionary *dictionary)
{
    struct definition *definition = find(definitions, table, number);
    definitions->has_missed_item |= !definition;
    if (!definition)
        return 0;
    if (definition->copy_stamp != definitions->copy_stamp + 1) {
        definition->copy = copy_item(definitions, table, definition->item, dictionary);
        definition->copy_stamp = definitions->copy_stamp + 1;
    }
    return definition->copy;
}

struct idle_thread definitions_idle_thread(const struct profile_definitions *definitions, uint64_t number)
{
    const struct definition *definition = find(definitions, SECTION_IDLE, number);
    return definition ? definition->item.idle : (struct idle_thread){0};
}

void definitions_free(struct profile_definitions *definitions)
{
    for (size_t table = 0; table < SECTION_SLICE; table++)
        free(definitions->tables[table].items);
    buffer_free(&definitions->texts);
}
