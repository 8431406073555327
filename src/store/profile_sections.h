/* Packs a generation's sections into payloads, and writes the sections of the dictionary. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"
#include "store/profile_format.h"

/* A section takes no further text, run or row once it is this large. */
#define FULL_SECTION_BYTES 24576

struct sections {
    void (*emit)(void *context, const struct buffer *payload);
    void *context;
    uint64_t generation_time;        /* In µs. It names the generation in the file. */
    uint32_t written[SECTION_SLICE]; /* So many of each table's items are defined. */
    struct buffer body;
    size_t emitted_bytes;
};

/* Frees `section`. A payload that lacks room for it is emitted first. */
void sections_add(struct sections *sections, enum profile_section kind, struct buffer *section);
/* Adds the sections that define what the dictionary has gained, and the new idle threads. */
void sections_define(struct sections *sections, const struct profile_dictionary *dictionary,
                     const struct idle_thread *idle, size_t idle_count);
void sections_emit(struct sections *sections);
