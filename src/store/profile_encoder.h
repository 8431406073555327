/* Turns the slices of a profile into the payloads of profile blocks. docs/file-format.md is the specification. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"
#include "store/profile_sections.h"

struct latest_idle;

/* Zero all but the first two members. */
struct profile_encoder {
    void (*emit)(void *context, const struct buffer *payload);
    void *context;
    uint32_t generation;
    ARRAY(struct latest_idle) idle; /* Thread n has item n. */
    uint64_t slices;                /* So many are of this generation. */
    uint64_t earlier_microseconds;
    struct sections sections;
};

/* Emits the items that the dictionary has gained, and the slice. `generation` starts at 1, and changes whenever the
 * dictionary has been emptied. Returns how many bytes the recording grows by. */
size_t profile_encode_slice(struct profile_encoder *encoder, const struct profile_dictionary *dictionary,
                            uint32_t generation, const struct profile_slice *slice);
void profile_encoder_free(struct profile_encoder *encoder);
