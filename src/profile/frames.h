/* The frames that a layer has found for one sample, and their way into the dictionary. */
#pragma once

#include "model/profile.h"

/* A deeper stack loses its outermost frames. */
#define MAX_SEEN_FRAMES 256

/* A layer keeps one of these for each function that it has met. Its texts may be any bytes, or NULL. */
struct code_names {
    char *function, *file, *module;
    enum code_language language;

    /* The sampler notes here what the texts are called in its dictionary. The layer only zeroes these. */
    uint32_t generation;
    profile_id function_id, file_id, module_id;
};

/* It is valid until the next call to the layer that gave it. */
struct seen_frame {
    struct code_names *names;
    uint32_t line;
};

/* The innermost frame comes first. */
struct seen_stack {
    struct seen_frame frames[MAX_SEEN_FRAMES + 1]; /* The one more is for a built-in that Python has called. */
    size_t count;
    bool is_cut;
    /* This is a checksum of the registers and the stack of the code that has called MPI, or 0. It stays the same for
     * as long as one call lasts, and mostly differs for the next. It is not recorded. */
    uint64_t mpi_caller;
};

/* The dictionary is emptied now and then, which bounds it. Each time begins a new generation. */
struct sampler_dictionary {
    struct profile_dictionary items;
    uint32_t generation; /* It starts at 1. */
    /* Masking is slow, so the texts that it has changed are remembered, with the numbers of their masked forms. */
    struct item_set unmasked;
    ARRAY(profile_id) masked_ids;
};

void frames_begin_generation(struct sampler_dictionary *dictionary);
/* Adds a file's name or a peer's address, with its secrets masked as a command's are. */
profile_id frames_add_masked_text(struct sampler_dictionary *dictionary, const char *text);
/* Returns the stack of `seen` under `caller`. `similar` is an earlier stack or 0: what they share is not looked up. */
profile_id frames_add_stack(struct sampler_dictionary *dictionary, profile_id caller, const struct seen_stack *seen,
                            profile_id similar);
