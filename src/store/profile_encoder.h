/* Turns the slices of a profile into the payloads of profile blocks. docs/file-format.md is the specification. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

/* A payload has to fit in one message between processes. */
#define MAX_PROFILE_PAYLOAD 65536

/* Zero all but the first two members. */
struct profile_encoder {
    void (*emit)(void *context, const struct buffer *payload);
    void *context;
    uint32_t generation;
    uint32_t written[5];
};

/* Emits the items that the dictionary has gained, and the slice. `generation` changes whenever the dictionary has been
 * emptied. Returns how many bytes the recording grows by. */
size_t profile_encode_slice(struct profile_encoder *encoder, const struct profile_dictionary *dictionary,
                            uint32_t generation, const struct profile_slice *slice);
