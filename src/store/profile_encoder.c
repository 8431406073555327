#include "store/profile_encoder.h"

#include "base/varint.h"
#include "store/block.h"

#include <math.h>
#include <string.h>

static void append_time(struct buffer *out, double seconds)
{
    varint_append(out, (uint64_t)llround(seconds * 1e6));
}

size_t profile_encode_slice(struct profile_encoder *encoder, const struct profile_dictionary *dictionary,
                            uint32_t generation, const struct profile_slice *slice)
{
    const struct item_set *sets[] = {&dictionary->texts, &dictionary->frames, &dictionary->stacks, &dictionary->threads,
                                     &dictionary->activities};
    static const size_t words[] = {0, 5, 2, 5, 5};
    struct buffer out = {0};
    if (generation != encoder->generation)
        memset(encoder->written, 0, sizeof(encoder->written));
    varint_append(&out, encoder->generation = generation);
    for (size_t table = 0; table < COUNT_OF(sets); table++) {
        varint_append(&out, item_set_size(sets[table]) - encoder->written[table]);
        while (encoder->written[table] < item_set_size(sets[table])) {
            const void *item = item_set_at(sets[table], ++encoder->written[table]);
            if (!table)
                buffer_append(&out, item, strlen(item) + 1);
            for (size_t i = 0; i < words[table]; i++)
                varint_append(&out, ((const uint32_t *)item)[i]);
        }
    }
    append_time(&out, slice->start);
    append_time(&out, slice->end);
    varint_append(&out, slice->ticks);
    ARRAY_EACH (thread, slice->threads) {
        varint_append(&out, thread->thread);
        varint_append(&out, thread->last_activity);
        varint_append(&out, thread->has_ended);
        append_time(&out, thread->last_ran);
        append_time(&out, thread->queued_share);
        varint_append(&out, thread->count_count);
        for (size_t i = 0; i < thread->count_count; i++) {
            const struct slice_count *count = &slice->counts.items[thread->first_count + i];
            varint_append(&out, count->activity);
            varint_append(&out, count->samples);
            append_time(&out, count->seconds);
        }
    }
    encoder->emit(encoder->context, &out);
    size_t size = out.size + BLOCK_HEADER_SIZE;
    buffer_free(&out);
    return size;
}
