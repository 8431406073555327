/* Packs an encoder's sections into payloads, and writes the sections of the dictionary. */
#pragma once

#include "store/profile_encoder.h"

/* A section takes no further text, run or row once it is this large. */
#define FULL_SECTION_BYTES 24576

/* Frees `section`. A payload that lacks room for it is emitted first. */
void sections_add(struct profile_encoder *encoder, enum profile_section kind, struct buffer *section);
/* Adds the sections that define what the dictionary has gained, and the new idle threads. */
void sections_define(struct profile_encoder *encoder, const struct profile_dictionary *dictionary,
                     const struct idle_thread *idle, size_t idle_count);
void sections_emit(struct profile_encoder *encoder);
