/* Holds the dictionary of one generation, as a recording defines it. An item is copied into a profile when it is first
 * used.
 */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"
#include "store/profile_format.h"

/* Once a number is broken or too large, `has_failed` stays set and all numbers read as 0. */
struct number_reader {
    const uint8_t *cursor, *end;
    bool has_failed;
};

uint64_t number_read(struct number_reader *reader, uint64_t most);
/* The result is from about -most to `most`. */
int64_t number_read_signed(struct number_reader *reader, uint64_t most);

struct definition;

/* Zero it, and call definitions_forget(). */
struct profile_definitions {
    ARRAY(struct definition) tables[SECTION_SLICE];
    struct buffer texts;
    /* Items carry these stamps, so that nothing has to be cleared. */
    uint32_t generation_stamp, copy_stamp;
    bool has_missed_item; /* A copy lacks an item, which a later section may yet define. */
};

/* Begins a new generation. */
void definitions_forget(struct profile_definitions *definitions);
/* Call this when the profile's numbers have changed. */
void definitions_forget_copies(struct profile_definitions *definitions);
/* A broken section defines nothing from where it breaks. */
void definitions_take(struct profile_definitions *definitions, enum profile_section table,
                      struct number_reader *section);
/* Returns the item's number in `dictionary`, or 0 if it, or anything that it needs, is not defined. */
profile_id definitions_copy(struct profile_definitions *definitions, enum profile_section table, uint64_t number,
                            struct profile_dictionary *dictionary);
/* It is all 0 if it is not defined. */
struct idle_thread definitions_idle_thread(const struct profile_definitions *definitions, uint64_t number);
void definitions_free(struct profile_definitions *definitions);
