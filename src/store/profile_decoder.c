#include "store/profile_decoder.h"

#include "base/varint.h"
#include "store/reader.h"

#include <string.h>

struct profile_decoder {
    struct profile *profile;
    double origin;
    slice_visitor *visit;
    void *context;
    uint32_t generation;
    ARRAY(profile_id) ids[5];
    const uint8_t *cursor, *end;
};

struct profile_decoder *profile_decoder_new(struct profile *profile, double origin, slice_visitor *visit, void *context)
{
    return xmemdup(&(struct profile_decoder){profile, origin, visit, context}, sizeof(struct profile_decoder));
}

static uint64_t wide(struct profile_decoder *decoder)
{
    uint64_t value = 0;
    varint_read(&decoder->cursor, decoder->end, &value);
    return value;
}

static uint32_t number(struct profile_decoder *decoder)
{
    return (uint32_t)wide(decoder);
}

static profile_id id(struct profile_decoder *decoder, size_t table)
{
    uint32_t n = number(decoder);
    return n && n <= decoder->ids[table].count ? decoder->ids[table].items[n - 1] : 0;
}

static profile_id item(struct profile_decoder *d, size_t table)
{
    struct profile_dictionary *to = &d->profile->dictionary;
    if (table == 0) {
        const char *text = (const char *)d->cursor;
        d->cursor += strlen(text) + 1;
        return profile_add_text(to, text);
    }
    static const int refers[5][5] = {{0}, {0, 0, 0, -1, -1}, {2, 1, -2, -2, -2}, {-1, -1, -1, 0, 0}, {2, -1, 0, 3, -1}};
    uint32_t w[5];
    for (size_t i = 0; i < 5 && refers[table][i] != -2; i++)
        w[i] = refers[table][i] < 0 ? number(d) : id(d, (size_t)refers[table][i]);
    return table == 1   ? profile_add_frame(to, (struct profile_frame){w[0], w[1], w[2], w[3], w[4]})
           : table == 2 ? profile_add_stack(to, (struct profile_stack){w[0], w[1]})
           : table == 3 ? profile_add_thread(to, (struct profile_thread){w[0], w[1], w[2], w[3], w[4]})
                        : profile_add_activity(to, (struct profile_activity){w[0], w[1], w[2], w[3], w[4]});
}

void profile_decoder_take(struct profile_decoder *d, const uint8_t *payload, size_t size)
{
    d->cursor = payload;
    d->end = payload + size;
    uint32_t generation = number(d);
    for (size_t table = 0; table < 5; table++) {
        if (generation != d->generation)
            d->ids[table].count = 0;
        for (uint32_t left = number(d); left; left--) {
            profile_id made = item(d, table);
            *ARRAY_PUSH(d->ids[table]) = made;
        }
    }
    d->generation = generation;
    struct profile_slice slice = {0};
    slice.start = (double)wide(d) / 1e6;
    slice.end = (double)wide(d) / 1e6;
    slice.ticks = number(d);
    while (d->cursor < d->end) {
        struct slice_thread *thread = ARRAY_PUSH(slice.threads);
        thread->thread = id(d, 3);
        thread->last_activity = id(d, 4);
        thread->has_ended = number(d);
        thread->last_ran = (double)wide(d) / 1e6;
        thread->queued_share = (double)wide(d) / 1e6;
        thread->first_count = slice.counts.count;
        thread->count_count = number(d);
        for (size_t i = 0; i < thread->count_count; i++) {
            struct slice_count *count = ARRAY_PUSH(slice.counts);
            count->activity = id(d, 4);
            count->samples = number(d);
            count->seconds = (double)wide(d) / 1e6;
        }
    }
    profile_add_slice(d->profile, &slice, d->origin);
    if (d->visit)
        d->visit(d->context, d->profile, &slice);
    free(slice.threads.items);
    free(slice.counts.items);
}

void profile_decoder_free(struct profile_decoder *decoder)
{
    for (size_t table = 0; table < 5; table++)
        free(decoder->ids[table].items);
    free(decoder);
}

static void take(void *context, const uint8_t *payload, size_t size)
{
    profile_decoder_take(context, payload, size);
}

int profile_replay(const char *path, slice_visitor *visit, void *context, struct error *err)
{
    struct recording recording;
    struct profile profile = {0};
    if (recording_open(&recording, path, NULL, err) < 0)
        return -1;
    struct profile_decoder *decoder = profile_decoder_new(&profile, 0, visit, context);
    struct block_scanner scanner = {.source = recording.source};
    struct block_header header;
    for (const uint8_t *payload; scanner_next(&scanner, &header, &payload);)
        if (header.type == BLOCK_PROFILE)
            take(decoder, payload, header.size);
    scanner_free(&scanner);
    profile_decoder_free(decoder);
    profile_free(&profile);
    recording_close(&recording);
    return 0;
}
