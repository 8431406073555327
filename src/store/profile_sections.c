#include "store/profile_sections.h"

#include "base/text.h"
#include "base/varint.h"
#include "store/block.h"
#include "store/compression.h"

#include <string.h>

/* So many fit a payload, even if every number has its longest form. */
#define MAX_ITEMS_A_SECTION 2048
#define MAX_SECTION_HEAD_BYTES 8
#define LARGEST_PLAIN_BODY 192

void sections_emit(struct sections *sections)
{
    struct buffer *body = &sections->body, packed = {0}, payload = {0};
    bool pays = body->size > LARGEST_PLAIN_BODY && compression_pack(body, &packed) && packed.size < body->size;
    varint_append(&payload, pays ? PROFILE_DEFLATED : PROFILE_PLAIN);
    buffer_append(&payload, pays ? packed.data : body->data, pays ? packed.size : body->size);
    sections->emit(sections->context, &payload);
    sections->emitted_bytes += BLOCK_HEADER_SIZE + payload.size;
    buffer_free(&payload);
    buffer_free(&packed);
    buffer_free(body);
}

void sections_add(struct sections *sections, enum profile_section kind, struct buffer *section)
{
    if (sections->body.size + MAX_SECTION_HEAD_BYTES + section->size > MAX_PROFILE_PAYLOAD)
        sections_emit(sections);
    if (!sections->body.size)
        varint_append(&sections->body, sections->generation_time);
    varint_append(&sections->body, kind);
    varint_append(&sections->body, section->size);
    buffer_append(&sections->body, section->data, section->size);
    buffer_free(section);
}

static void add_definitions(struct sections *sections, enum profile_section table, uint32_t count, struct buffer *items)
{
    struct buffer section = {0};
    varint_append(&section, sections->written[table] + 1);
    varint_append(&section, count);
    buffer_append(&section, items->data, items->size);
    buffer_free(items);
    sections_add(sections, table, &section);
    sections->written[table] += count;
}

static void define_texts(struct sections *sections, const struct item_set *set)
{
    while (sections->written[SECTION_TEXTS] < item_set_size(set)) {
        struct buffer texts = {0};
        uint32_t last = sections->written[SECTION_TEXTS];
        while (last < item_set_size(set) && texts.size < FULL_SECTION_BYTES) {
            const char *text = item_set_at(set, ++last);
            buffer_append(&texts, text, (size_t)text_fitting_size(text, MAX_PROFILE_TEXT));
            buffer_append(&texts, "", 1);
        }
        add_definitions(sections, SECTION_TEXTS, last - sections->written[SECTION_TEXTS], &texts);
    }
}

/* The new items are the last of `set`, or without one those of `idle`. Columns deflate far better than rows. */
static void define_items(struct sections *sections, enum profile_section table, const struct item_set *set,
                         const struct idle_thread *idle, size_t idle_count)
{
    uint32_t known = sections->written[table];
    size_t total = set ? item_set_size(set) - known : idle_count;
    for (uint32_t first = 0, end; first < total; first = end) {
        struct buffer columns = {0};
        end = total - first > MAX_ITEMS_A_SECTION ? first + MAX_ITEMS_A_SECTION : (uint32_t)total;
        varint_append(&columns, profile_field_count(table));
        for (size_t field = 0; field < profile_field_count(table); field++) {
            for (uint32_t i = first, before = 0, value; i < end; i++, before = value) {
                const char *item = set ? item_set_at(set, known + i + 1) : (const void *)&idle[i];
                memcpy(&value, item + field * sizeof(value), sizeof(value));
                varint_append(&columns, zigzag_encode((int64_t)value - before));
            }
        }
        add_definitions(sections, table, end - first, &columns);
    }
}

void sections_define(struct sections *sections, const struct profile_dictionary *dictionary,
                     const struct idle_thread *idle, size_t idle_count)
{
    const struct item_set *sets[SECTION_SLICE] = {[SECTION_FRAMES] = &dictionary->frames,
                                                  [SECTION_STACKS] = &dictionary->stacks,
                                                  [SECTION_THREADS] = &dictionary->threads,
                                                  [SECTION_ACTIVITIES] = &dictionary->activities};
    define_texts(sections, &dictionary->texts);
    for (enum profile_section table = SECTION_FRAMES; table < SECTION_SLICE; table++)
        define_items(sections, table, sets[table], idle, idle_count);
}
